"""A grammar compiled for the chart kernels, with its lexicon."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fastpcfg import earley, limits
from fastpcfg.arrays import Flags, Ints, ints
from fastpcfg.exact.expectations import Expectations
from fastpcfg.exact.left_to_right import LeftToRight
from fastpcfg.exact.lexicon import Lexicon
from fastpcfg.exact.semirings import SemiringTables, Sums, Viterbi
from fastpcfg.exact.tree_counts import TreeCounter
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import best_costs, summed_costs
from fastpcfg.grammar.compile.network import Network, build_network
from fastpcfg.grammar.table import RuleTable
from fastpcfg.parsing.memory_limit import MemoryLimited
from fastpcfg.parsing.sentence import Label, Lattice, Sentence
from fastpcfg.parsing.word_classes import WordClasses


class Engine(MemoryLimited):
    """All that parsing with one grammar needs. Each table is built on first use, and is not pickled.

    `labels[s]` is what symbol s is called in trees, or None to hand its children to its parent. With
    `word_classes` any token has a terminal. The `visible` symbols are constituents: by default, those
    with labels.
    """

    def __init__(
        self,
        grammar: RuleTable,
        labels: Sequence[Label] | None = None,
        word_classes: WordClasses | None = None,
        visible: Ints | None = None,
        chart_bytes: int | None = None,
    ) -> None:
        self._chart_bytes = chart_bytes
        self.grammar, self.word_classes = grammar, word_classes
        self.labels = grammar.labels if labels is None else list(labels)
        shown = (symbol for symbol, label in enumerate(self.labels) if label is not None)
        self.visible = ints(list(shown)) if visible is None else visible

    def __reduce__(self) -> tuple[object, ...]:
        labels = None if self.prints_own_symbols else self.labels
        return Engine, (self.grammar, labels, self.word_classes, self.visible, self._chart_bytes)

    @property
    def prints_own_symbols(self) -> bool:
        """Otherwise several derivations may give one tree."""
        return self.labels is self.grammar.symbols and self.grammar.shows_its_rules

    @cached_property
    def network(self) -> Network:
        return build_network(self.grammar, chart_bytes=self.chart_bytes)

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.network, self.labels, self.word_classes)

    @cached_property
    def bars(self) -> Flags:
        """The symbols that a cell may not hold: none, or if it crosses a bracket, the constituents."""
        bars = np.zeros((2, self.network.rules.n_symbols), bool)
        bars[1].put(self.visible, True)
        return bars

    @cached_property
    def left_to_right(self) -> LeftToRight | None:
        """Never for a trained model, which takes almost any words in almost any order."""
        return None if self.word_classes else LeftToRight(self.network)

    def always_left_to_right(self) -> "Engine":
        engine = copy.copy(self)  # without the tables, as in a pickle
        engine.network, engine.left_to_right = self.network, LeftToRight(self.network, always=True)
        return engine

    @cached_property
    def recognizer(self) -> "earley.TokenReader":
        return earley.TokenReader(self.network, self.lexicon)

    @cached_property
    def viterbi(self) -> Viterbi:
        return Viterbi(best_costs(self.network), self.bars, self.left_to_right)

    @cached_property
    def sums(self) -> Sums:
        return Sums(summed_costs(self.network), self.bars, self.left_to_right)

    @cached_property
    def expectations(self) -> Expectations:
        return Expectations(self.sums, self.labels, self.visible)

    @cached_property
    def tree_counter(self) -> TreeCounter:
        return TreeCounter(self.network, self.bars, self.left_to_right)

    @cached_property
    def tags_every_word(self) -> bool:
        """Whether this is a model of a treebank in which each word has a tag of its own."""
        if self.word_classes is None:
            return False
        # Binarizing makes up a tag, past the labels, for a word that stands in a longer rule.
        tags = np.unique(self.network.rules.tag).tolist()
        return all(tag < len(self.labels) and self.labels[tag] is not None for tag in tags)

    @property
    def derives_empty(self) -> bool:
        return bool(self.network.empty[self.grammar.start_id] != NONE)

    @cached_property
    def can_bar_constituents(self) -> bool:
        """Sums close each unary cycle once, so they cannot bar only some of its symbols from a span."""
        return bool(self.bars[1][self.network.terms.parent[self.network.on_cycle]].all())

    def token_limit(self, sentence: Sentence) -> int:
        is_long_chain = len(sentence.tokens) > limits.SENTENCE_TOKENS and _is_chain(sentence)
        return limits.LINEAR_TOKENS if is_long_chain and self.left_to_right else limits.SENTENCE_TOKENS

    def takes_linear_time(self, sentence: Sentence, semiring: SemiringTables) -> bool:
        """Whether the grammar is right- or left-linear, and the sentence long enough to gain by it."""
        return _is_chain(sentence) and semiring.is_linear_from(len(sentence.tokens))

    def spelled(self, sentence: Sentence) -> float:
        """What the tokens' spelling adds to the log weight of each of their trees."""
        return self.word_classes.spelling_logprob(sentence.tokens) if self.word_classes else 0.0


def _is_chain(sentence: Sentence) -> bool:
    return not (sentence.has_spans() or isinstance(sentence.tokens, Lattice))
