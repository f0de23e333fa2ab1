"""What the charts of one sentence under a dense grammar share, in any semiring."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from fastpcfg.dense.semirings import Semiring
from fastpcfg.dense.trees import Chooser, Draws, Node


def band(cells: np.ndarray, width: int) -> np.ndarray:
    """A view `[start, symbol]` of the spans of one width in `cells[start, end, symbol]`."""
    by_start, by_end, by_symbol = cells.strides
    shape = (len(cells) - width, cells.shape[2])
    return np.ndarray(shape, cells.dtype, cells, width * by_end, (by_start + by_end, by_symbol))


def halves(cells: np.ndarray, width: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Views `[start, split, symbol]` of the two children, where both have `least` words or more."""
    by_start, by_end, by_symbol = cells.strides
    shape, diagonal = (len(cells) - width, width + 1 - 2 * least, cells.shape[2]), by_start + by_end
    return (
        np.ndarray(shape, cells.dtype, cells, least * by_end, (diagonal, by_end, by_symbol)),
        np.ndarray(
            shape, cells.dtype, cells, least * by_start + width * by_end, (diagonal, by_start, by_symbol)
        ),
    )


class SemiringChart(ABC):
    """The inside scores of a sentence of two or more words, as `cells[start, end, nonterminal]`.

    `spans[width - 2, start, nonterminal]`, if given, are finite scores that phrases gain.
    """

    def __init__(self, semiring: Semiring, terms: np.ndarray, size: int, spans: np.ndarray | None) -> None:
        self.semiring, self.terms, self.spans = semiring, terms, spans
        self.length, self.size = len(terms), size
        self.cells = np.full((self.length + 1, self.length + 1, size), -np.inf, terms.dtype)

    @abstractmethod
    def children(self, parent: Node, draws: Draws, choose: Chooser) -> Iterator[tuple[Node, Node, Draws]]:
        """The children that each draw gives to a node. Preterminals are numbered after nonterminals."""

    @abstractmethod
    def _outside(self, cells: np.ndarray) -> list[np.ndarray]:
        """Fills the outside scores from the top cell. Returns inside plus outside for words and rules."""

    def marginals(self, roots: np.ndarray) -> list[np.ndarray]:
        """The log marginals of the words, rules, roots and spans, given the roots' scores less the total."""
        outside = np.full_like(self.cells, -np.inf)
        outside[0, -1] = roots
        marginals = self._outside(outside)
        spans = np.full_like(self.cells[1:, 1:], -np.inf)
        for width in range(2, self.length + 1):
            scores = band(self.cells, width) + band(outside, width)
            spans[width - 2, : len(scores)] = scores - self._gains(width)
        return [*marginals, spans[self.length - 2, 0], spans]

    def _gains(self, width: int) -> np.ndarray | float:
        return 0 if self.spans is None else self.spans[width - 2, : self.length - width + 1]

    def _set(self, width: int, scores: np.ndarray) -> None:
        band(self.cells, width)[:] = scores + self._gains(width)

    def _parents(self, outside: np.ndarray, width: int) -> np.ndarray:
        """The outside scores of one width, as its spans hand them to their children."""
        parents = band(outside, width)
        parents += self._gains(width)
        return parents

    def _item(self, start: int, end: int) -> tuple[int, np.ndarray]:
        """The first label that can cover a span, and the scores of it and those after it."""
        return (self.size, self.terms[start]) if end - start == 1 else (0, self.cells[start, end])
