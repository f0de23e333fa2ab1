"""Scaled sums under low-rank rules. All the sentences' spans of one width are multiplied together."""

from collections.abc import Sequence

import numpy as np

from fastpcfg.dense.scaling import ScaledGrammar, ScaledSums, padded_weights, product, zeros
from fastpcfg.kernels.vector import dense_sums
from fastpcfg.kernels.vector.dense_sums import aligned, padded


class ScaledFactors(ScaledGrammar):
    def __init__(self, factors: Sequence[np.ndarray], greatest: Sequence[float], dtype: type) -> None:
        self.parents, *sides = (padded_weights(*pair, dtype) for pair in zip(factors, greatest))
        self.size, self.ranks = self.parents.shape
        self.dtype, self.log_scale = dtype, sum(greatest)
        self.products = 8 * self.ranks * len(sides[0]) ** 2
        # [symbol, rank of a left child and then of a right one]
        both = np.concatenate(sides, 1, out=aligned((len(sides[0]), 2 * self.ranks), dtype))
        self.phrase_sides, self.word_sides = np.vsplit(both, [self.size])

    def sums(self, terms: list[np.ndarray], roots: np.ndarray, upper: bool) -> ScaledSums:
        return LowRankSums(self, terms, roots, upper)


class LowRankSums(ScaledSums):
    """Each span has a row, in the order of width, sentence and start. See kernels/vector/dense_ranks.pxi."""

    def __init__(
        self, factors: ScaledFactors, terms: list[np.ndarray], roots: np.ndarray, upper: bool
    ) -> None:
        self.factors = factors
        super().__init__(factors, terms, roots, upper)

    def _inside(self, faint: float, upper: bool) -> tuple[np.ndarray, np.ndarray, bool]:
        factors, lengths = self.factors, self.lengths
        counts = np.maximum(lengths - np.arange(lengths.max() + 1)[:, None] + 1, 0)
        counts[0] = 0
        ends = counts.cumsum().reshape(counts.shape)
        self.first = np.ascontiguousarray((ends - counts).T, np.intp)
        self.rows = [slice(*bounds) for bounds in zip(self.first[0], ends[:, -1])]
        self.top_rows = self.first[np.arange(len(lengths)), lengths]
        total = ends[-1, -1]
        self.cells = aligned((total, padded(factors.size, self.dtype)), self.dtype)
        self.pairs, self.sides = (aligned((total, times * factors.ranks), self.dtype) for times in (1, 2))
        self.exponents, self.shifts = np.zeros((2, total), np.intc)
        dense_sums.matmul(
            self.sides[self.rows[1]], self.terms[:, : len(factors.word_sides)], factors.word_sides
        )
        bounded = False
        for width, rows in enumerate(self.rows[2:], 2):
            dense_sums.join_ranks(_in_two(self.sides), self.pairs, self.exponents, self.first, lengths, width)
            dense_sums.matmul(self.cells[rows], self.pairs[rows], factors.parents.T)
            cells = self.cells[rows, : factors.size]
            bounded |= dense_sums.settle_rows(cells, self.exponents[rows], self.shifts[rows], faint, upper)
            dense_sums.matmul(self.sides[rows], cells, factors.phrase_sides)
        return self.cells[self.top_rows, : factors.size], self.exponents[self.top_rows], bounded

    def _outside(
        self, tops: np.ndarray, weight: float, factors: Sequence[np.ndarray], spans: Sequence[np.ndarray]
    ) -> np.ndarray:
        scaled, lengths, size = self.factors, self.lengths, self.factors.size
        padded_cells, sides = aligned(self.cells.shape, self.dtype), zeros(self.sides.shape, self.dtype)
        cells, inside = padded_cells[:, :size], self.cells[:, :size]
        pairs = aligned((len(self.terms), scaled.ranks), self.dtype)
        for width in range(lengths.max(), 1, -1):
            rows = self.rows[width]
            dense_sums.matmul(padded_cells[rows], sides[rows], scaled.phrase_sides.T)
            cells[self.top_rows[lengths == width]] = tops[lengths == width]
            for counts, first, length in zip(spans, self.first[:, width], lengths):
                own = slice(first, first + max(length - width + 1, 0))
                counts[width - 2, : own.stop - first] += cells[own] * inside[own] * weight
            dense_sums.unsettle_rows(cells[rows], inside[rows], self.shifts[rows])
            dense_sums.matmul(pairs, cells[rows], scaled.parents)
            charts = _in_two(self.sides), _in_two(sides), pairs, self.exponents
            dense_sums.spread_ranks(*charts, self.first, lengths, width)

        words, phrases, tags = self.rows[1], slice(len(self.terms), None), len(scaled.word_sides)
        parent_counts, left_counts, right_counts = factors
        rank = parent_counts.shape[1]
        parent_counts += _counts(cells[phrases], self.pairs[phrases], scaled.parents, weight)[:, :rank]
        for symbols, counts in [
            (slice(size), _counts(inside[phrases], sides[phrases], scaled.phrase_sides, weight)),
            (slice(size, None), _counts(self.terms[:, :tags], sides[words], scaled.word_sides, weight)),
        ]:
            left_counts[symbols] += _in_two(counts)[:, 0, :rank]
            right_counts[symbols] += _in_two(counts)[:, 1, :rank]
        return product(sides[words], scaled.word_sides.T)


def _in_two(sides: np.ndarray) -> np.ndarray:
    return sides.reshape(len(sides), 2, -1)


def _counts(symbols: np.ndarray, ranks: np.ndarray, factor: np.ndarray, weight: float) -> np.ndarray:
    """The counts of a factor, from the weights that meet it on either side in each row."""
    counts = product(symbols.T, ranks)
    counts *= factor
    counts *= weight
    return counts
