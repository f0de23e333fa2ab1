"""Inside and outside for one sentence under low-rank rules, in any semiring."""

from collections.abc import Iterator

import numpy as np

from fastpcfg.dense.charts import SemiringChart, band, halves
from fastpcfg.dense.semirings import Semiring
from fastpcfg.dense.trees import Chooser, Draws, Node


class LowRankChart(SemiringChart):
    """`sides[start, end]` holds a span's score as the left child of each rank, and then as the right."""

    def __init__(
        self,
        semiring: Semiring,
        terms: np.ndarray,
        parents: np.ndarray,
        lefts: np.ndarray,
        rights: np.ndarray,
        spans: np.ndarray | None = None,
    ) -> None:
        super().__init__(semiring, terms, len(parents), spans)
        self.parents, self.rank = parents.astype(terms.dtype), parents.shape[1]
        self.factors = np.concatenate((lefts, rights), 1, dtype=terms.dtype)
        self.sides = np.full((*self.cells.shape[:2], 2 * self.rank), -np.inf, terms.dtype)
        band(self.sides, 1)[:] = semiring.matmul(terms, self.factors[self.size :])
        to_parents, to_sides = map(semiring.multiplier, (self.parents.T, self.factors[: self.size]))
        self.pairs = []
        for width in range(2, self.length + 1):
            left, right = self._halves(self.sides, width)
            self.pairs.append(semiring.total(left + right, 1))
            self._set(width, to_parents(self.pairs[-1]))
            band(self.sides, width)[:] = to_sides(band(self.cells, width))

    def _halves(self, sides: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        left, right = halves(sides, width, 1)
        return left[..., : self.rank], right[..., self.rank :]

    def _outside(self, cells: np.ndarray) -> list[np.ndarray]:
        add, matmul, over_spans = self.semiring.add, self.semiring.matmul, self.semiring.over_spans
        to_pairs, to_cells = map(self.semiring.multiplier, (self.parents, self.factors[: self.size].T))
        sides = np.full_like(self.sides, -np.inf)
        for width in range(self.length, 1, -1):
            add(band(cells, width), to_cells(band(sides, width)))
            pairs = to_pairs(self._parents(cells, width))[:, None]
            left, right = self._halves(self.sides, width)
            left_outside, right_outside = self._halves(sides, width)
            add(left_outside, pairs + right)
            add(right_outside, pairs + left)

        def phrases(chart: np.ndarray) -> np.ndarray:
            return np.concatenate([band(chart, width) for width in range(2, self.length + 1)])

        words = band(sides, 1)
        terms = self.terms + matmul(words, self.factors[self.size :].T)
        parents = self.parents + over_spans(phrases(cells).T, np.concatenate(self.pairs))
        factors = np.concatenate(
            (over_spans(phrases(self.cells).T, phrases(sides)), over_spans(self.terms.T, words))
        )
        return [terms, parents, *np.hsplit(self.factors + factors, 2)]

    def children(self, parent: Node, draws: Draws, choose: Chooser) -> Iterator[tuple[Node, Node, Draws]]:
        label, start, end = parent
        lefts, rights = (
            self.sides[start, start + 1 : end, : self.rank],
            self.sides[start + 1 : end, end, self.rank :],
        )
        for place, some in choose((self.parents[label] + lefts + rights).ravel(), draws):
            split, rank = divmod(place + (start + 1) * self.rank, self.rank)
            for left, fewer in self._labels(start, split, rank, some, choose):
                for right, alike in self._labels(split, end, self.rank + rank, fewer, choose):
                    yield left, right, alike

    def _labels(
        self, start: int, end: int, column: int, draws: Draws, choose: Chooser
    ) -> list[tuple[Node, Draws]]:
        base, scores = self._item(start, end)
        chosen = choose(scores + self.factors[base : base + len(scores), column], draws)
        return [((base + label, start, end), alike) for label, alike in chosen]
