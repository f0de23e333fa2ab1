"""Subclasses of NLTK's parsers that replace only the parsing."""

from collections.abc import Iterable, Iterator
from itertools import chain, tee
from typing import Any

import nltk
from nltk.parse import chart, earleychart, pchart, viterbi

from fastpcfg.kernels.interrupt import within
from fastpcfg.nltk.compiled import Compiled, compiled
from fastpcfg.nltk.nodes import Converter
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees.tree import Tree, fold


class _Adapter(nltk.ParserI):
    _probabilistic = True

    def _compiled(self) -> Compiled:
        """Of the grammar as it is now: it may have been replaced or changed since the last sentence."""
        return compiled(self._grammar, self._probabilistic)

    def _prepared(self, tokens: Iterable[Any]) -> tuple[Compiled, list[Any]]:
        current, tokens = self._compiled(), list(tokens)
        if not current.covers(tokens):
            self._grammar.check_coverage(tokens)
        return current, tokens

    def _traced(self, tree: Tree) -> Tree:
        """With tracing on, prints the tree's rules, narrowest first, beside the words that they span."""
        if self._trace:
            width = len(tree.leaves())
            steps = list(zip(tree.spans(), tree.subtrees()))[::-1]
            for (label, start, end), node in sorted(steps, key=lambda step: step[0][2] - step[0][1]):
                rhs = [child.label if isinstance(child, Tree) else repr(child) for child in node.children]
                print(f"|{'.' * start}{'=' * (end - start)}{'.' * (width - end)}|", label, "->", *rhs)
        return tree


class ViterbiParser(_Adapter, viterbi.ViterbiParser):
    """The most probable tree. Past `max_time` seconds for one sentence, raises TimeoutError."""

    def __init__(self, grammar: nltk.PCFG, trace: int = 0, max_time: float | None = 5.0) -> None:
        super().__init__(grammar, trace)
        self._max_time = max_time

    def parse(self, tokens: Iterable[Any]) -> Iterator[nltk.ProbabilisticTree]:
        current, tokens = self._prepared(tokens)
        yield from self._answer(current, within(self._max_time, current.best_tree, tokens))

    def parse_sents(
        self, sents: Iterable[Iterable[Any]], *args: Any, **kwargs: Any
    ) -> Iterator[Iterator[nltk.ProbabilisticTree]]:
        """As `parse` on each sentence. Unless that is overridden, it reads ahead and parses in batches."""
        if args or kwargs or getattr(self.parse, "__func__", None) is not _OWN_PARSE:
            return super().parse_sents(sents, *args, **kwargs)
        return self._in_batches(sents)

    def _in_batches(self, sents: Iterable[Iterable[Any]]) -> Iterator[Iterator[nltk.ProbabilisticTree]]:
        current = self._compiled()
        sentences, ahead = tee(map(list, sents))
        covered = (_if_covered(current, tokens) for tokens in ahead)
        # A list's batches are large from the start.
        parses = current.best_parses(list(covered) if type(sents) is list else covered, self._max_time)
        for parse, tokens in zip(parses, sentences):
            yield self._answer_from_batch(current, parse, tokens)

    def _answer_from_batch(
        self, used: Compiled, parse: Parse, tokens: list[Any]
    ) -> Iterator[nltk.ProbabilisticTree]:
        is_usable = not parse.error and self._compiled() is used
        yield from self._answer(used, parse.tree) if is_usable else self.parse(tokens)

    def _answer(self, used: Compiled, tree: Tree | None) -> Iterator[nltk.ProbabilisticTree]:
        if tree is not None:
            yield used.with_probabilities(self._traced(tree))


_OWN_PARSE = ViterbiParser.parse


def _if_covered(grammar: Compiled, tokens: list[Any]) -> list[Any] | None:
    try:
        return tokens if grammar.covers(tokens) else None
    except TypeError:
        return None


class BottomUpProbabilisticChartParser(_Adapter, pchart.BottomUpProbabilisticChartParser):
    """All trees, lazily, the most probable first. There is no queue to order, and no beam loses any."""

    def parse(self, tokens: Iterable[Any]) -> Iterator[nltk.ProbabilisticTree]:
        current, tokens = self._prepared(tokens)
        return map(current.with_probabilities, map(self._traced, current.ranked_trees(tokens)))


class InsideChartParser(BottomUpProbabilisticChartParser, pchart.InsideChartParser):
    pass


class LongestChartParser(BottomUpProbabilisticChartParser, pchart.LongestChartParser):
    pass


class RandomChartParser(BottomUpProbabilisticChartParser, pchart.RandomChartParser):
    pass


class UnsortedChartParser(BottomUpProbabilisticChartParser, pchart.UnsortedChartParser):
    pass


class ChartParser(_Adapter, chart.ChartParser):
    """All trees, lazily, whatever the strategy. `chart_parse` is still NLTK's own."""

    _probabilistic = False
    _max_time = None  # older releases of NLTK have none

    def parse(self, tokens: Iterable[Any], tree_class: type[nltk.Tree] = nltk.Tree) -> Iterator[nltk.Tree]:
        current, tokens = self._prepared(tokens)
        rest = within(self._max_time, current.finite_trees, tokens)
        first = within(self._max_time, next, rest, None)
        trees = map(self._traced, () if first is None else chain([first], rest))
        if tree_class is nltk.Tree:
            return map(Converter(), trees)
        return (fold(tree, lambda node, children: tree_class(node.label, children)) for tree in trees)


class BottomUpChartParser(ChartParser, chart.BottomUpChartParser):
    pass


class BottomUpLeftCornerChartParser(ChartParser, chart.BottomUpLeftCornerChartParser):
    pass


class EarleyChartParser(ChartParser, earleychart.EarleyChartParser):
    pass


class LeftCornerChartParser(ChartParser, chart.LeftCornerChartParser):
    pass


class TopDownChartParser(ChartParser, chart.TopDownChartParser):
    pass
