"""Sums in ordinary arithmetic, which is fast, with a proof that its limited range lost nothing.

All weights are scaled to at most 1, so an underflow takes less than the least normal number from a product. A
cell's weight that is far above all that its products could have lost is accurate. One that is not is faint,
and becomes 0. If that ever happens, a second chart raises faint weights instead. The true sum lies between
the two, so where they agree it is known.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from fastpcfg.dense.semirings import LOG
from fastpcfg.kernels.vector import dense_sums

# How closely the lower and upper bounds on a log partition must agree.
_AGREEMENT: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-12}


def zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    return dense_sums.aligned(shape, dtype, zeroed=True)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, padded like `padded_weights`."""
    dtype = left.dtype.type
    out = dense_sums.aligned((len(left), dense_sums.padded(right.shape[1], dtype)), dtype)
    dense_sums.matmul(out, left, right)
    return out


def padded_weights(scores: np.ndarray, greatest: np.ndarray | float, dtype: type) -> np.ndarray:
    """exp(scores - greatest), with zeros that fill the last axis to whole vectors."""
    *shape, size = scores.shape
    weights = dense_sums.aligned((*shape, dense_sums.padded(size, dtype)), dtype)
    np.subtract(scores, greatest, out=weights[..., :size], dtype=dtype)
    weights[..., size:] = -np.inf
    dense_sums.to_weights(weights.reshape(-1))
    return weights


class ScaledGrammar(ABC):
    """The rules' weights over exp(`log_scale`), laid out for a kernel."""

    dtype: type
    log_scale: float
    # A bound on how many products, each weighed by its other factors, make one split of a cell.
    products: int

    @abstractmethod
    def sums(self, terms: list[np.ndarray], roots: np.ndarray, upper: bool) -> "ScaledSums": ...

    def certain_sums(self, terms: list[np.ndarray], roots: np.ndarray) -> tuple["ScaledSums", np.ndarray]:
        """The lower bounds for some sentences, and which of them are known to be the true sums."""
        lower = self.sums(terms, roots, False)
        if not lower.bounded:
            return lower, np.ones(len(terms), bool)
        upper = self.sums(terms, roots, True)
        high = upper.scaled_totals + (upper.top_exponents - lower.top_exponents) * math.log(2)
        return lower, np.isclose(lower.scaled_totals, high, rtol=0, atol=_AGREEMENT[self.dtype])


class ScaledSums(ABC):
    """The charts of some sentences under one grammar. `terms` has all their words, one after another."""

    def __init__(
        self, grammar: ScaledGrammar, terms: list[np.ndarray], roots: np.ndarray, upper: bool
    ) -> None:
        self.dtype = grammar.dtype
        self.lengths = np.array([len(words) for words in terms], np.intp)
        self.offsets = np.append(0, self.lengths.cumsum())
        self.words = [slice(*bounds) for bounds in zip(self.offsets, self.offsets[1:])]
        scores = np.concatenate(terms)
        greatest = np.maximum(scores.max(1, keepdims=True), np.finfo(self.dtype).min, dtype=float)
        self.terms = padded_weights(scores, greatest, self.dtype)
        limits = np.finfo(self.dtype)
        faint = float(limits.tiny) * grammar.products * int(self.lengths.max()) / float(limits.eps)
        tops, self.top_exponents, self.bounded = self._inside(faint, upper)
        self._roots = np.where(tops > 0, roots, -np.inf)
        self._log_tops = np.log(tops, dtype=float)
        self.scaled_totals = LOG.total(self._roots + self._log_tops, 1)
        # Every tree has each word once, and one rule fewer than words.
        word_scales = np.add.reduceat(greatest[:, 0], self.offsets[:-1])
        scales = word_scales + (self.lengths - 1) * grammar.log_scale + self.top_exponents * math.log(2)
        self.totals = self.scaled_totals + scales

    @abstractmethod
    def _inside(self, faint: float, upper: bool) -> tuple[np.ndarray, np.ndarray, bool]:
        """Each sentence's top cell and its exponent, and whether any weight was faint."""

    @abstractmethod
    def _outside(
        self, tops: np.ndarray, weight: float, factors: Sequence[np.ndarray], spans: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Adds weighted counts to `factors` and to any `spans`. Returns the words' outside weights."""

    def count(
        self, weights: np.ndarray, counts: Sequence[Sequence[np.ndarray]], spans: Sequence[np.ndarray]
    ) -> None:
        """Adds weighted marginals to `counts[sentence]`: its terms, the rules that all share, its roots."""
        # The kernels get weights of at most 1, which keeps them in range.
        weight = float(np.abs(weights).max())
        if weight == 0:
            return
        totals = np.where(self.scaled_totals > -np.inf, self.scaled_totals, 0)
        log_outside = self._roots - totals[:, None]
        tops = (np.exp(log_outside) * (weights / weight)[:, None]).astype(self.dtype)
        words = self._outside(tops, weight, counts[0][1:-1], spans) * self.terms * weight
        roots = np.exp(log_outside + self._log_tops) * weights[:, None]
        for (term_counts, *_, root_counts), place, root in zip(counts, self.words, roots):
            term_counts += words[place, : term_counts.shape[1]]
            root_counts += root
