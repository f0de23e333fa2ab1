"""The model behind every plain grammar, whether written by hand or estimated from a treebank."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Ints, ints
from fastpcfg.errors import UnsupportedError
from fastpcfg.exact.lexicon import Encoded, Lexicon
from fastpcfg.exact.semirings import Derivation, Semiring, Sums, Viterbi
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import best_costs, summed_costs
from fastpcfg.grammar.compile.network import Network, build_network
from fastpcfg.grammar.compile.regular import linear_side
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.model import SEARCHES, Model, Search, check_search_options
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Lattice, Sentence
from fastpcfg.trees.tree import Tree, from_codes

if TYPE_CHECKING:
    from fastpcfg.exact.constraints import Constrained
    from fastpcfg.exact.expectations import Expectations
    from fastpcfg.exact.language_model import LanguageModel
    from fastpcfg.exact.printed_trees import PrintedTrees
    from fastpcfg.exact.tree_counts import TreeCounter
    from fastpcfg.parsing.archive import Archive
    from fastpcfg.parsing.chart import Chart
    from fastpcfg.parsing.word_classes import WordClasses


class GrammarModel(Model):
    """`labels[s]` is what symbol s is called in trees, or None to hand its children to its parent.

    With `word_classes` it is a trained model: any token has a terminal, and any sentence a tree.
    """

    searches = SEARCHES
    takes_lattices = True

    def __init__(
        self,
        grammar: Grammar,
        kind: str = "grammar",
        labels: Sequence[Hashable] | None = None,
        word_classes: "WordClasses | None" = None,
    ) -> None:
        self.grammar, self.kind, self.word_classes = grammar, kind, word_classes
        self.labels = grammar.symbols if labels is None else list(labels)

    def __getstate__(self) -> dict[str, Any]:
        """All but the cached tables."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    @cached_property
    def network(self) -> Network:
        return build_network(self.grammar)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.network, self.labels, self.word_classes)

    @cached_property
    def visible(self) -> Ints:
        """The symbols that are constituents."""
        return ints([symbol for symbol, label in enumerate(self.labels) if label is not None])

    @cached_property
    def viterbi(self) -> Viterbi:
        return Viterbi(best_costs(self.network), self.visible)

    @cached_property
    def sums(self) -> Sums:
        return Sums(summed_costs(self.network), self.visible)

    @cached_property
    def expectations(self) -> "Expectations":
        from fastpcfg.exact.expectations import Expectations

        return Expectations(self)

    @cached_property
    def tree_counter(self) -> "TreeCounter":
        from fastpcfg.exact.tree_counts import TreeCounter

        return TreeCounter(self.network, self.visible)

    @cached_property
    def constrained(self) -> "Constrained":
        from fastpcfg.exact.constraints import Constrained

        return Constrained(self)

    @property
    def derives_empty(self) -> bool:  # type: ignore[override]
        return bool(self.network.empty[self.grammar.start_id] != NONE)

    def token_limit(self, sentence: Sentence) -> int:
        if len(sentence.tokens) <= self.max_tokens or isinstance(sentence.tokens, Lattice):
            return self.max_tokens
        is_linear = not sentence.has_spans() and linear_side(self.network)
        return limits.LINEAR_TOKENS if is_linear else self.max_tokens

    def takes_linear_time(self, sentence: Sentence, engine: Semiring) -> bool:
        """Whether the grammar is right- or left-linear, and the sentence long enough to gain by it."""
        is_chain = not (sentence.brackets or isinstance(sentence.tokens, Lattice))
        return is_chain and engine.is_linear_from(len(sentence.tokens))

    def search(self, name: str, **options: Any) -> Search:
        if name != "exact":
            from fastpcfg.exact.searches.table import build_search

            return build_search(self, name, options)
        check_search_options(name, options)
        best_trees = self.viterbi.best_trees
        return lambda sentences: self.parse_with(best_trees, sentences)

    def parse_with(
        self, best_trees: Callable[[Batch], Sequence[Derivation]], sentences: Sequence[Sentence]
    ) -> list[Parse]:
        """Runs a search's kernel on the plain sentences, and the exact one on the others."""
        parses: list[Any] = [None] * len(sentences)
        plain = by_length(
            sentences, lambda sentence: len(sentence.tokens) <= self.max_tokens and sentence.is_plain()
        )
        if plain:
            derivations = best_trees(self.lexicon.batch([sentences[index] for index in plain]))
            for index, derivation in zip(plain, derivations):
                parses[index] = self.finish(sentences[index], derivation)
        if len(plain) < len(sentences):
            parses = [parse or self._parse_special(sentence) for parse, sentence in zip(parses, sentences)]
        return parses

    def _parse_special(self, sentence: Sentence) -> Parse:
        if sentence.require or sentence.forbid:
            return self.constrained.parse(sentence)
        if sentence.is_plain():
            return self.finish(sentence, self.viterbi.best_trees(self.lexicon.batch([sentence]))[0])
        encoded = self.lexicon.encode(sentence)
        return self.finish(sentence, self.viterbi.best_trees(encoded.batch)[0], encoded)

    def finish(self, sentence: Sentence, derivation: Derivation, encoded: Encoded | None = None) -> Parse:
        logprob, codes, entries, items = derivation
        if logprob == -math.inf:
            from fastpcfg.exact.failures import failed_parse

            return failed_parse(self, sentence, items)
        tokens = encoded.words(entries) if encoded else sentence.tokens
        tree = from_codes(memoryview(codes).cast("i"), self.labels, tokens)
        return self.restore(self.with_spelling(Parse(tokens, tree, logprob, None, items), sentence))

    def with_spelling(self, parse: Parse, sentence: Sentence) -> Parse:
        classes = self.word_classes
        return parse.add_when_read(classes.spelling_logprob, sentence.tokens) if classes else parse

    def spelled(self, tokens: Sequence[Any]) -> float:
        """What the tokens' spelling adds to the log weight of each of their trees."""
        return self.word_classes.spelling_logprob(tokens) if self.word_classes else 0.0

    def restore(self, parse: Parse) -> Parse:
        """Where a model's trees are a transform of the treebank's, undoes it."""
        return parse

    def recognize(self, sentence: Sentence) -> bool:
        if not sentence.tokens or not sentence.is_plain() or self.word_classes:
            return self.search("exact")([sentence])[0].logprob > -math.inf
        return self.viterbi.recognize(self.lexicon.batch([sentence]))[0]

    def chart(self, sentence: Sentence) -> "Chart":
        from fastpcfg.exact.chart import GrammarChart

        if self.takes_linear_time(sentence, self.sums):
            from fastpcfg.exact.linear_chart import LinearChart

            return LinearChart(self, sentence)
        return GrammarChart(self, sentence)

    def check_brackets_allowed(self) -> None:
        """Sums close each unary cycle once, so they cannot bar only some of its symbols from a span."""
        if not np.isin(self.network.terms.parent[self.network.on_cycle], self.visible).all():
            raise UnsupportedError(
                "sums under brackets need a grammar in which no unary cycle runs through a long rule whose "
                "other children are empty; chomsky_normal_form() makes one"
            )

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        totals = np.full(len(sentences), np.nan)
        if plain := by_length(sentences, lambda sentence: bool(sentence.tokens) and sentence.is_plain()):
            totals[plain] = self.sums.totals(self.lexicon.batch([sentences[index] for index in plain]))
        return [
            total + self.spelled(sentence.tokens) if total < math.inf else self.chart(sentence).logprob
            for total, sentence in zip(totals.tolist(), sentences)
        ]

    def tree_logprob(self, tree: Tree) -> float:
        """The sum over the derivations that print as this tree."""
        if self.labels is self.grammar.symbols and not self.word_classes:
            return self.grammar.logprob(tree)
        return self._printed_trees.logprob(tree) + self.spelled(tree.leaves())

    @cached_property
    def _printed_trees(self) -> "PrintedTrees":
        from fastpcfg.exact.printed_trees import PrintedTrees

        return PrintedTrees(self.grammar, self.labels, self.lexicon)

    @cached_property
    def language_model(self) -> "LanguageModel":
        from fastpcfg.exact.language_model import LanguageModel

        return LanguageModel(self.grammar, self.word_classes)

    def to_archive(self) -> "Archive":
        from fastpcfg.parsing.archive import Archive, grammar_to_archive

        archive = Archive({"kind": self.kind, "trained": self.word_classes is not None})
        archive.put("grammar", grammar_to_archive(self.grammar))
        archive.put_symbols("labels", self.labels)
        if self.word_classes:
            archive.put("word_classes", self.word_classes.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: "Archive") -> Self:
        from fastpcfg.parsing.archive import grammar_from_archive, require
        from fastpcfg.parsing.word_classes import WordClasses

        grammar, labels = grammar_from_archive(archive.part("grammar")), archive.symbols("labels")
        require(len(labels) == len(grammar.symbols), "its labels do not fit its grammar")
        require(labels[grammar.start_id] is not None, "its start symbol has no label")
        word_classes = None
        if archive.value("trained", bool):
            word_classes = WordClasses.from_archive(archive.part("word_classes"))
            require(len(word_classes) == len(grammar.terminals), "its words do not fit its grammar")
        return cls(grammar, archive.value("kind", str), labels, word_classes)


def by_length(sentences: Sequence[Sentence], wanted: Callable[[Sentence], bool]) -> list[int]:
    """The places of the wanted sentences, shortest first, as kernels take them."""
    lengths = [len(sentence.tokens) for sentence in sentences]
    return sorted(
        [index for index, sentence in enumerate(sentences) if wanted(sentence)], key=lengths.__getitem__
    )
