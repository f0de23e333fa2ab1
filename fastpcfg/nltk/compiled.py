"""An NLTK grammar made ready to parse with, once for all the parsers that share it."""

import math
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import nltk
import numpy as np

from fastpcfg import limits
from fastpcfg.errors import LimitError
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.readout import Readout
from fastpcfg.grammar.grammar import Grammar
from fastpcfg.kernels.interrupt import within
from fastpcfg.nltk.cycle_free import cycle_free_trees
from fastpcfg.nltk.grammars import read_productions
from fastpcfg.nltk.identity import same_objects
from fastpcfg.nltk.nodes import Converter
from fastpcfg.parsing.batches import batches, refusal, run_batch
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree


class _QuietReadout(Readout):
    """Spends no time on why a sentence has no tree, since NLTK's interface cannot say."""

    def failure(self, sentence: Sentence, items: int) -> Parse:
        return Parse(sentence.tokens)


class Compiled:
    """Its methods take tokens that the grammar `covers`."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.model = grammar, GrammarModel(grammar)
        self.model.readout = _QuietReadout(self.model.engine)
        self._decoder = self.model.decoder()
        self.covers = frozenset(grammar.terminals).issuperset

    @cached_property
    def with_probabilities(self) -> Converter:
        return Converter(self.grammar)

    @cached_property
    def _with_zeros(self) -> "Compiled | None":
        """The kernels leave out rules of probability 0, from which NLTK builds trees too."""
        weights = self.grammar.weights
        if weights.all():
            return None
        return Compiled(self.grammar.with_weights(np.where(weights, weights, sys.float_info.min)))

    def _sentence(self, tokens: list[Any]) -> Sentence:
        sentence = Sentence(tokens)
        if tokens and (error := refusal(self.model, sentence)):
            raise error
        return sentence

    def best_tree(self, tokens: list[Any]) -> Tree | None:
        tree = self._decoder.best([self._sentence(tokens)])[0].tree
        return self._with_zeros.best_tree(tokens) if tree is None and self._with_zeros else tree

    def best_parses(self, sentences: Iterable[list[Any] | None], max_time: float | None) -> Iterator[Parse]:
        """In batches. A sentence that `best_tree` must look at again gets an error, as None does."""
        for batch in batches(self.model, sentences):  # type: ignore[arg-type]
            try:
                parses = within(max_time, run_batch, self._decoder.best, batch)
            except TimeoutError as fault:
                parses = [Parse([], error=str(fault))] * len(batch)
            for parse in parses:
                yield Parse([], error="no tree") if parse.tree is None and self._with_zeros else parse

    def ranked_trees(self, tokens: list[Any]) -> Iterator[Tree]:
        """Lazily, best first. An endless list is cut off by an error, before it fills the memory."""
        chart, nodes = self._decoder.chart(self._sentence(tokens)), 0
        for parse in chart.kbest():
            assert parse.tree
            yield parse.tree
            before, nodes = nodes, nodes + len(parse.tree.subtrees())
            if before <= limits.GENERATED_NODES < nodes and self._is_endless(chart):
                raise LimitError(
                    "cycles of unary or empty rules give the sentence infinitely many trees; "
                    "take the best few with itertools.islice"
                )
        if self._with_zeros:
            trees = self._with_zeros.ranked_trees(tokens)
            yield from (tree for tree in trees if self.grammar.logprob(tree) == -math.inf)

    def finite_trees(self, tokens: list[Any]) -> Iterator[Tree]:
        """Lazily, all trees; of infinitely many, those that do not go round a cycle twice."""
        endless = self._is_endless(self._decoder.chart(self._sentence(tokens)))
        return cycle_free_trees(self.model.engine, tokens) if endless else self.ranked_trees(tokens)

    def _is_endless(self, chart: Chart) -> bool:
        network = self.model.engine.network
        return bool(network.empties or network.on_cycle.any()) and chart.count() == math.inf


# By whether probabilities count: each living grammar's start and productions, and what they compiled to.
_CACHES: dict[bool, WeakKeyDictionary] = {False: WeakKeyDictionary(), True: WeakKeyDictionary()}


def compiled(grammar: nltk.CFG, probabilistic: bool) -> Compiled:
    known = _CACHES[probabilistic].get(grammar) if isinstance(grammar, nltk.CFG) else None
    if known and known[0] == grammar.start():
        rules = grammar.productions()
        if (type(rules) is list and same_objects(known[1], rules)) or known[1] == list(rules):
            return known[2]
    result = Compiled(read_productions(grammar, probabilistic))
    _CACHES[probabilistic][grammar] = grammar.start(), list(grammar.productions()), result
    return result
