"""From what a kernel finds to a `Parse`."""

import math
from collections.abc import Sequence

from fastpcfg.exact.engine import Engine
from fastpcfg.exact.failures import failed_parse
from fastpcfg.exact.lexicon import Encoded
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Token
from fastpcfg.trees.tree import from_codes


class Readout:
    """A kind whose grammar derives a transform of the treebank's trees undoes it in a subclass."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def parse(
        self,
        sentence: Sentence,
        found: Derivation,
        encoded: Encoded | None = None,
        finder: Engine | None = None,
    ) -> Parse:
        """`finder` is the engine that found the derivation, if the sentence's spans needed another."""
        if found.logprob == -math.inf:
            return self.failure(sentence, found.items)
        tokens = encoded.words(found.entries) if encoded else sentence.tokens
        parse = self.read(finder or self.engine, found, tokens)
        classes = self.engine.word_classes
        return parse if classes is None else parse.add_when_read(classes.spelling_logprob, sentence.tokens)

    def read(self, finder: Engine, found: Derivation, tokens: Sequence[Token]) -> Parse:
        tree = from_codes(found.codes, finder.labels, tokens)
        return self.restore(Parse(tokens, tree, found.logprob, None, found.items))

    def failure(self, sentence: Sentence, items: int) -> Parse:
        return self.restore(failed_parse(self.engine, sentence, items))

    def restore(self, parse: Parse) -> Parse:
        """From a tree of the grammar's labels, the user's."""
        return parse
