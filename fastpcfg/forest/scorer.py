"""What the coarse pass asks of a model that reads the sentence."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fastpcfg.arrays import Ints, Singles
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.parsing.sentence import Word


class TokenBatch(NamedTuple):
    """A batch's words in a row, with their terminals. Sentence s has `offsets[s]:offsets[s + 1]`."""

    words: Sequence[Word]
    terminals: Ints
    offsets: Ints
    lexicon: TagLexicon


class SpanScorer(Protocol):
    def score(self, text: TokenBatch) -> tuple[Singles, Singles]:
        """Logits by token and tag, and log odds by span and by the skeleton's symbol less its tags.

        Each sentence's spans go by end and then by start. Both arrays may have spare columns.
        """
