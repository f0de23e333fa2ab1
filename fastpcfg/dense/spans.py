"""Binary trees that score the sum of their labelled spans, as in neural chart parsers."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.dense import batches
from fastpcfg.dense.scores import DenseScores, Directions, InsidePass, entropy_of, picked
from fastpcfg.dense.trees import Chooser, Draws, Node, NodeTable, TreeBatch, Values, walk_down
from fastpcfg.kernels import span_chart
from fastpcfg.kernels.vector import dense_sums

# One call to the kernel takes about this many spans, in whole sentences.
_GROUP_SPANS = 1 << 15
_HUGE_PAGE = 1 << 21


class SpanMarginals(NamedTuple, Generic[Values]):
    log_partition: Values
    spans: Values


class _SpanSums(NamedTuple):
    sentences: slice
    scores: np.ndarray
    lengths: np.ndarray
    totals: np.ndarray
    labels: np.ndarray
    tables: np.ndarray


class SpanScores(DenseScores):
    """`scores[b, i, j, label]` is the log score of words i to j of sentence b, both included."""

    def __init__(self, scores: ArrayLike, lengths: ArrayLike | None = None, threads: int = 1) -> None:
        self._scores = array = batches.score_array("scores", scores)
        if array.ndim != 4 or array.shape[1] != array.shape[2] or array.shape[3] == 0:
            raise batches.wrong_shape("scores", array, "(batch, words, words, labels)")
        super().__init__([array], lengths, threads, 56)

    def log_partition(self) -> np.ndarray:
        return self._totals(list(self._map(lambda group: self._sums(group).totals, self._groups())))

    def inside(self) -> InsidePass:
        groups = list(self._map(partial(self._sums, counted=True), self._groups()))

        def gradients(weights: np.ndarray) -> list[np.ndarray]:
            counts = _on_huge_pages(self._scores.shape, self._dtype)
            list(self._map(partial(_count, self._checked_weights(weights), counts), groups))
            return [counts]

        return InsidePass(self._totals([sums.totals for sums in groups]), gradients)

    def marginals(self) -> SpanMarginals[np.ndarray]:
        """The log partition, and its gradient: the probability of each labelled span."""
        totals, gradients = self.inside()
        return SpanMarginals(totals, *gradients(np.ones(self._batch)))

    def covariances(self, directions: Directions, weights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        slopes = self._zeros(self._scores.shape)
        (direction,) = directions

        def differentiate(index: int) -> float:
            sums, length = self._sums(slice(index, index + 1)), self._lengths[index]
            if direction is None or sums.totals[0] == -np.inf:
                return 0
            first, last = spans = np.triu_indices(length)
            in_table = last - first + 1, first
            shares = _label_shares(self._scores[index][spans])
            moves = np.where(shares > 0, direction[index][spans], 0)
            span_moves = np.zeros(sums.tables.shape[1:])
            span_moves[in_table] = means = (shares * moves).sum(1)
            mean, posteriors, gains = dense_sums.span_slopes(sums.tables, length, span_moves)
            gains = gains[in_table][:, None] + posteriors[in_table][:, None] * (moves - means[:, None])
            slopes[index][spans] = weights[index] * shares * gains
            return mean

        return np.array(list(self._map(differentiate, range(self._batch))), self._dtype), [slopes]

    def best(self) -> TreeBatch[np.ndarray]:
        """The tree with the greatest score."""
        nodes = self._no_trees()

        def decode(index: int) -> float:
            if not self._lengths[index]:
                return -np.inf
            scores = self._sentence(index)
            labels = scores.argmax(2)
            greatest = np.triu(np.take_along_axis(scores, labels[..., None], 2)[..., 0]).astype(float)
            if not greatest.max() <= batches.GREATEST_SCORE:
                self._check(index)
            total, splits = span_chart.best_splits(greatest)
            if total > -np.inf:
                nodes[index, : 2 * len(scores) - 1] = list(_preorder(labels, splits))
            return self._dtype(total)

        return TreeBatch(np.array(list(self._map(decode, range(self._batch))), self._dtype), nodes)

    def _sentence(self, index: int) -> np.ndarray:
        return self._scores[index, : self._lengths[index], : self._lengths[index]]

    def _check(self, index: int) -> None:
        scores = self._sentence(index)
        batches.check_scores(
            "scores", np.where(np.tri(len(scores), dtype=bool).T[..., None], scores, 0), index
        )

    def _groups(self) -> list[slice]:
        size = max(1, _GROUP_SPANS // (self._words + 1) ** 2)
        return [slice(start, start + size) for start in range(0, self._batch, size)]

    def _sums(self, group: slice, counted: bool = False) -> _SpanSums:
        scores: np.ndarray = np.ascontiguousarray(self._scores[group], self._dtype)
        lengths = np.array(self._lengths[group], np.intp)
        totals, labels, tables = dense_sums.sum_spans(scores, lengths, batches.GREATEST_SCORE, counted)
        for place in np.isnan(totals).nonzero()[0].tolist():
            self._check(group.start + place)
        return _SpanSums(group, scores, lengths, totals, labels, tables)

    def _totals(self, parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.empty(0, self._dtype), *parts])

    def _entropy(self, index: int) -> float:
        if not self._lengths[index]:
            return 0
        self._check(index)
        scores = self._sentence(index).astype(float)
        return entropy_of([scores], SpanScores(scores[None]).marginals())

    def _draw(self, index: int, nodes: np.ndarray, choose: Chooser) -> None:
        sums, scores = self._sums(slice(index, index + 1)), self._sentence(index)
        if sums.totals[0] == -np.inf:
            return
        inside = dense_sums.span_scores(sums.tables, len(scores))

        def children(parent: Node, draws: Draws, choose: Chooser) -> Iterator[tuple[Node, Node, Draws]]:
            _, start, end = parent
            splits = np.arange(start + 1, end)
            for place, some in choose(inside[splits - start, start] + inside[end - splits, splits], draws):
                split = start + 1 + place
                for left, fewer in choose(scores[start, split - 1].astype(float), some):
                    for right, alike in choose(scores[split, end - 1].astype(float), fewer):
                        yield (left, start, split), (right, split, end), alike

        walk_down(nodes, scores[0, -1].astype(float), len(scores), children, choose)

    def _label_ranges(self) -> tuple[range, range]:
        return range(self._scores.shape[3]), range(self._scores.shape[3])

    def _node_scores(
        self, arrays: Sequence[Values], table: NodeTable, sum_ranks: Callable[[Values], Values]
    ) -> Values:
        return picked(arrays[0], (table.sentences, table.starts, table.ends - 1, table.labels), table.used)


def likeliest_tree(terms: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The nodes of the minimum-risk tree, from a grammar's marginals of one sentence's words and spans."""
    length, size = len(terms), spans.shape[2]
    first, last = np.triu_indices(length, 1)
    gains = np.zeros((1, length, length, 1))
    gains[0, first, last, 0] = spans.sum(2)[last - first - 1, first]
    nodes = SpanScores(gains).best().nodes[0]
    _, starts, ends = nodes.T
    phrases = spans[np.maximum(ends - starts - 2, 0), starts].argmax(1)
    nodes[:, 0] = np.where(ends - starts > 1, phrases, size + terms[starts].argmax(1))
    return nodes


def _on_huge_pages(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An empty array. Fresh small pages cost more than the sums; NumPy asks for huge ones from 4 MB."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _HUGE_PAGE // 4:
        return np.empty(shape, dtype)
    block = np.empty((size // _HUGE_PAGE + 2) * _HUGE_PAGE, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % _HUGE_PAGE)


def _count(weights: np.ndarray, counts: np.ndarray, sums: _SpanSums) -> None:
    group = sums.sentences
    dense_sums.set_span_counts(counts[group], weights[group], sums.scores, sums.lengths, sums.labels)


def _label_shares(scores: np.ndarray) -> np.ndarray:
    """The probability of each label in a row, or zeros if all are forbidden."""
    greatest = scores.max(1, keepdims=True).astype(float)
    weights = np.exp(scores - np.where(greatest > -np.inf, greatest, 0))
    return weights / np.maximum(weights.sum(1, keepdims=True), 1)


def _preorder(labels: np.ndarray, splits: np.ndarray) -> Iterator[Node]:
    pending = [(0, len(labels) - 1)]
    while pending:
        first, last = pending.pop()
        yield labels[first, last], first, last + 1
        if first < last:
            split = int(splits[first, last])
            pending += [(split + 1, last), (first, split)]
