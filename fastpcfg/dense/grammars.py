"""What grammars given as arrays of log scores share, whether their rules are one tensor or its factors."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.dense import batches
from fastpcfg.dense.charts import SemiringChart
from fastpcfg.dense.grammar_sums import Part, sum_group
from fastpcfg.dense.scaling import ScaledGrammar
from fastpcfg.dense.scores import DenseScores, Directions, InsidePass, Job, entropy_of, picked
from fastpcfg.dense.semirings import LOG, MAX, Semiring, sloped, weight_slopes
from fastpcfg.dense.spans import likeliest_tree
from fastpcfg.dense.trees import Chooser, NodeTable, TreeBatch, Values, choose_best, walk_down

# Sentences that share their rules are summed in groups of about this many words.
_GROUP_WORDS = 160


class GrammarScores(DenseScores):
    """The arrays are `terms`, those of the rules, and `roots`. All but `terms` may lack the batch axis."""

    _NAMES: ClassVar[tuple[str, ...]]

    def __init__(self, values: Sequence[ArrayLike], lengths: ArrayLike | None, threads: int) -> None:
        terms, *factors, roots = arrays = list(map(batches.score_array, self._NAMES, values))
        if terms.ndim != 3 or terms.shape[2] == 0:
            raise batches.wrong_shape("terms", terms, "(batch, words, preterminals)")
        batch, words, self._tags = terms.shape
        if roots.shape[:-1] not in ((), (batch,)) or roots.shape[-1:] in ((), (0,)):
            raise batches.wrong_shape("roots", roots, f"({batch}, nonterminals) or (nonterminals,)")
        self._size = roots.shape[-1]
        self._shapes = [(words, self._tags), *self._factor_shapes(factors), (self._size,)]
        for name, array, shape in zip(self._NAMES, arrays, self._shapes):
            if array.shape not in (shape, (batch, *shape)):
                raise batches.wrong_shape(
                    name, array, f"{(batch, *shape)} or {shape}, to fit the other arrays"
                )
        self._shared = [array.ndim == len(shape) for array, shape in zip(arrays, self._shapes)]
        self._shares_rules = all(self._shared[1:-1])
        super().__init__(arrays, lengths, threads, self._span_bytes())

    @abstractmethod
    def _factor_shapes(self, factors: list[np.ndarray]) -> list[tuple[int, ...]]:
        """The shapes that one sentence's arrays of rules must have."""

    @abstractmethod
    def _span_bytes(self) -> int: ...

    @abstractmethod
    def _scaled(self, factors: list[np.ndarray], greatest: list[float], dtype: type) -> ScaledGrammar: ...

    @abstractmethod
    def _chart(
        self, index: int, semiring: Semiring, arrays: list[np.ndarray], spans: np.ndarray | None = None
    ) -> SemiringChart:
        """The chart of one sentence, from its terms and rules."""

    @abstractmethod
    def _rule_scores(
        self, factors: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        """The score of the rule at each node, or 0 at a word."""

    def log_partition(self) -> np.ndarray:
        totals, summer = self._no_totals(), self._summer()
        list(self._map(lambda group: bool(summer(group, totals)), self._groups()))
        return totals

    def inside(self) -> InsidePass:
        if not self._shares_rules:
            return self._counted_inside()
        totals, summer = self._no_totals(), self._summer()
        groups = list(self._map(lambda group: summer(group, totals), self._groups()))

        def gradients(weights: np.ndarray) -> list[np.ndarray]:
            weights = self._checked_weights(weights)
            return self._gather(lambda parts, counts: self._count(parts, weights, counts), groups)

        return InsidePass(totals, gradients)

    def covariances(self, directions: Directions, weights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        means = self._zeros((self._batch,))
        *moves, spans = directions if len(directions) > len(self._arrays) else (*directions, None)

        def differentiate(index: int, slopes: Sequence[np.ndarray]) -> None:
            arrays = self._checked_sentence(index)
            for which, (scores, move) in enumerate(zip(arrays, moves)):
                own = 0 if move is None else self._part(move, which, index)
                arrays[which] = sloped(scores, np.where(scores > -np.inf, own, 0))
            gains = None if spans is None else sloped(np.zeros(spans.shape[1:]), spans[index])
            chart = self._chart(index, LOG, arrays[:-1], gains)
            total = LOG.total(arrays[-1] + chart.cells[0, -1], 0)
            if total.real > -np.inf:
                means[index] = total.imag
                for slope, marginals in zip(self._parts(slopes, index), chart.marginals(arrays[-1] - total)):
                    slope += weights[index] * weight_slopes(marginals)

        return means, self._gather(differentiate, self._parsed())

    def best(self) -> TreeBatch[np.ndarray]:
        """The tree with the greatest score. A preterminal t has the label NT + t."""
        totals, nodes = self._no_totals(), self._no_trees()

        def decode(index: int) -> None:
            totals[index] = self._walk(index, MAX, nodes[None, index], choose_best).max()

        list(self._map(decode, self._parsed()))
        return TreeBatch(totals, nodes)

    def mbr(self) -> TreeBatch[np.ndarray]:
        """The tree with the most correct spans in expectation, and the likeliest label on each.

        The rules need not allow that tree: its score is then -inf.
        """
        nodes, totals, summer = self._no_trees(), self._no_totals(), self._summer()
        terms = self._zeros(self._arrays[0].shape)

        def decode(group: list[int]) -> None:
            spans = {index: self._zeros((self._words, self._words, self._size)) for index in group}
            counts = [terms, *map(self._zeros, self._shapes[1:])]
            self._count(summer(group, totals), np.ones(self._batch), counts, spans)
            for index in group:
                if totals[index] > -np.inf:
                    length = self._lengths[index]
                    nodes[index, : 2 * length - 1] = likeliest_tree(terms[index, :length], spans[index])

        list(self._map(decode, self._groups()))
        return TreeBatch(self.score(nodes), nodes)

    def _marginals(self, with_spans: bool = True) -> list[np.ndarray]:
        """The log partitions, each sentence's counts for every array, and those of its spans."""
        totals, summer, weights = self._no_totals(), self._summer(), np.ones(self._batch)
        counts = [self._zeros((self._batch, *shape)) for shape in self._shapes]
        spans = [self._zeros((self._batch, self._words, self._words, self._size))] if with_spans else []
        list(
            self._map(
                lambda index: self._count(summer([index], totals), weights, counts, *spans), self._parsed()
            )
        )
        return [totals, *counts, *spans]

    def _counted_inside(self) -> InsidePass:
        """Counts each sentence at once, while its rules are in the cache, and keeps only the counts."""
        totals, *counts = self._marginals(with_spans=False)

        def gradients(weights: np.ndarray) -> list[np.ndarray]:
            factors: np.ndarray = self._checked_weights(weights).astype(self._dtype)
            weighted = [array * factors.reshape(-1, *[1] * (array.ndim - 1)) for array in counts]
            return [array.sum(0) if shared else array for array, shared in zip(weighted, self._shared)]

        return InsidePass(totals, gradients)

    def _no_totals(self) -> np.ndarray:
        return np.full(self._batch, -np.inf, self._dtype)

    def _parsed(self) -> list[int]:
        """The sentences that are long enough for a tree."""
        return [index for index, length in enumerate(self._lengths) if length > 1]

    def _groups(self) -> Iterator[list[int]]:
        room = _GROUP_WORDS if self._shares_rules else 0
        group: list[int] = []
        words = 0
        for index in self._parsed():
            group.append(index)
            words += self._lengths[index]
            if words >= room:
                yield group
                group, words = [], 0
        if group:
            yield group

    def _part(self, array: np.ndarray, which: int, index: int) -> np.ndarray:
        """One sentence's part of an array that is laid out like the scores `which`."""
        part = array if array.ndim == len(self._shapes[which]) else array[index]
        return part if which else part[: self._lengths[index]]

    def _parts(self, arrays: Sequence[np.ndarray], index: int) -> list[np.ndarray]:
        return [self._part(array, which, index) for which, array in enumerate(arrays)]

    def _greatest(self, which: int, index: int) -> float:
        """Checks one sentence's part of an array. Returns its greatest score, or 0 if that is -inf."""
        place = () if self._shared[which] else (index,)
        greatest = batches.check_scores(
            self._NAMES[which], self._part(self._arrays[which], which, index), *place
        )
        return greatest if greatest > -np.inf else 0

    def _checked_sentence(self, index: int) -> list[np.ndarray]:
        for which in range(len(self._arrays)):
            self._greatest(which, index)
        terms, *factors, roots = self._parts(self._arrays, index)
        return [terms.astype(float), *factors, roots.astype(float)]

    def _summer(self) -> Callable[[list[int], np.ndarray], list[Part]]:
        """A function that sums a group in the quickest arithmetic that is certain, and stores the totals."""
        factors = range(1, len(self._arrays) - 1)

        def scaled(index: int, dtype: type) -> ScaledGrammar:
            greatest = [self._greatest(which, index) for which in factors]
            return self._scaled(self._parts(self._arrays, index)[1:-1], greatest, dtype)

        shared = cache(lambda dtype: scaled(0, dtype)) if self._shares_rules else None

        def log_chart(index: int) -> SemiringChart:
            return self._chart(index, LOG, self._checked_sentence(index)[:-1])

        def summed(group: list[int], totals: np.ndarray) -> list[Part]:
            terms, roots = {}, {}
            for index in group:
                self._greatest(0, index), self._greatest(-1, index)
                terms[index], *_, roots[index] = self._parts(self._arrays, index)
            precisions = dict.fromkeys((self._dtype, np.float64))
            grammars = (shared(dtype) if shared else scaled(group[0], dtype) for dtype in precisions)
            parts = list(sum_group(terms, roots, grammars, log_chart))
            for part in parts:
                totals[part.sentences] = part.totals
            return parts

        return summed

    def _count(
        self,
        parts: list[Part],
        weights: np.ndarray,
        counts: Sequence[np.ndarray],
        spans: np.ndarray | dict[int, np.ndarray] | None = None,
    ) -> None:
        """Adds the weighted marginals of a group to `counts`, and to `spans` if given."""
        for part in parts:
            targets = [self._parts(counts, index) for index in part.sentences]
            span_targets = [] if spans is None else [spans[index] for index in part.sentences]
            part.add_counts(weights[part.sentences], targets, span_targets)

    def _gather(
        self, add: Callable[[Job, Sequence[np.ndarray]], None], jobs: Sequence[Job]
    ) -> list[np.ndarray]:
        """Arrays like the scores, to which each job adds: in the jobs' order, where one is shared."""
        totals = [self._zeros(array.shape) for array in self._arrays]

        def run(job: Job) -> list[np.ndarray]:
            own = [np.zeros_like(total) if shared else total for total, shared in zip(totals, self._shared)]
            add(job, own)
            return own

        for own in self._map(run, jobs):
            for total, part in zip(totals, own):
                if part is not total:
                    total += part
        return totals

    def _walk(self, index: int, semiring: Semiring, nodes: np.ndarray, choose: Chooser) -> np.ndarray:
        """Fills `nodes[draw]` from a chart, and returns the score of each root."""
        *arrays, roots = self._checked_sentence(index)
        chart = self._chart(index, semiring, arrays)
        roots += chart.cells[0, -1]
        walk_down(nodes, roots, chart.length, chart.children, choose)
        return roots

    def _draw(self, index: int, nodes: np.ndarray, choose: Chooser) -> None:
        if self._lengths[index] > 1:
            self._walk(index, LOG, nodes, choose)

    def _entropy(self, index: int) -> float:
        if self._lengths[index] < 2:
            return 0
        terms, *others = arrays = self._checked_sentence(index)
        return entropy_of(arrays, type(self)(terms[None], *others).marginals())  # type: ignore[call-arg, arg-type]

    def _label_ranges(self) -> tuple[range, range]:
        return range(self._size), range(self._size, self._size + self._tags)

    def _node_scores(
        self, arrays: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        words, tops = table.used & ~table.branches, table.branches & (np.arange(table.used.shape[-1]) == 0)
        return (
            self._picked(arrays[0], 0, table, (table.starts, table.labels - self._size), words)
            + self._rule_scores(arrays[1:-1], table, sum_ranks)
            + self._picked(arrays[-1], -1, table, (table.labels,), tops)
        )

    def _picked(
        self, array: Values, which: int, table: NodeTable, places: tuple[np.ndarray, ...], used: np.ndarray
    ) -> Values:
        return picked(array, places if self._shared[which] else (table.sentences, *places), used)
