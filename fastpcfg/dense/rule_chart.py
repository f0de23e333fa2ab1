"""Inside and outside for one sentence under a dense rule tensor, as matrix products in any semiring.

Preterminals cover one word, so each word is folded into the rules once. That leaves two small
matrices a word, and keeps the preterminals out of the loop over spans.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastpcfg.dense.charts import SemiringChart, band, halves
from fastpcfg.dense.semirings import Semiring
from fastpcfg.dense.trees import Chooser, Draws, Node


class Blocks(NamedTuple):
    """A rule tensor cut by the kinds of its children, each part laid out as a matrix."""

    phrases: np.ndarray  # [left nonterminal and right nonterminal, parent]
    word_left: np.ndarray  # [left preterminal, right nonterminal and parent]
    word_right: np.ndarray  # [right preterminal, left nonterminal and parent]
    words: np.ndarray  # [left preterminal, right preterminal and parent]


def block_views(rules: np.ndarray) -> list[np.ndarray]:
    """Views of `rules[parent, left, right]` in the order and layout of Blocks."""
    size = len(rules)
    by_left, by_right = rules.transpose(1, 2, 0), rules.transpose(2, 1, 0)
    return [by_left[:size, :size], by_left[size:, :size], by_right[size:, :size], by_left[size:, size:]]


def cut(rules: np.ndarray, dtype: np.dtype) -> Blocks:
    phrases, *others = (np.array(view, dtype, order="C") for view in block_views(rules))
    return Blocks(phrases.reshape(-1, len(rules)), *(block.reshape(len(block), -1) for block in others))


class RuleChart(SemiringChart):
    def __init__(
        self, semiring: Semiring, terms: np.ndarray, rules: np.ndarray, spans: np.ndarray | None = None
    ) -> None:
        super().__init__(semiring, terms, len(rules), spans)
        self.tensor, self.rules = rules, cut(rules, terms.dtype)
        length, size, matmul = self.length, self.size, semiring.matmul
        # [word, sister, parent]: the weight of the parent over this word and a sister on its other side.
        self.word_left = matmul(terms, self.rules.word_left).reshape(length, size, size)
        self.word_right = matmul(terms, self.rules.word_right).reshape(length, size, size)
        self.words = matmul(terms[:-1], self.rules.words).reshape(length - 1, -1, size)
        self._to_parents = semiring.multiplier(self.rules.phrases)
        for width in range(2, length + 1):
            self._set(width, self._fill(width))

    def _pairs(self, width: int) -> np.ndarray:
        left, right = halves(self.cells, width, 2)
        return self.semiring.matmul(left.swapaxes(1, 2), right).reshape(len(left), -1)

    def _fill(self, width: int) -> np.ndarray:
        plus, matmul = self.semiring.plus, self.semiring.matmul
        if width == 2:
            return matmul(self.terms[1:, None], self.words)[:, 0]
        shorter = band(self.cells, width - 1)[:, None]
        cells = plus(
            matmul(shorter[1:], self.word_left[: 1 - width]),
            matmul(shorter[:-1], self.word_right[width - 1 :]),
        )[:, 0]
        return plus(cells, self._to_parents(self._pairs(width))) if width > 3 else cells

    def _outside(self, cells: np.ndarray) -> list[np.ndarray]:
        add, matmul = self.semiring.add, self.semiring.matmul
        to_pairs = self.semiring.multiplier(self.rules.phrases.T)
        phrases = np.full_like(self.rules.phrases, -np.inf)
        for width in range(self.length, 1, -1):
            parents = self._parents(cells, width)
            if width > 2:
                shorter, column = band(cells, width - 1), parents[:, :, None]
                add(shorter[1:], matmul(self.word_left[: 1 - width], column)[..., 0])
                add(shorter[:-1], matmul(self.word_right[width - 1 :], column)[..., 0])
            if width > 3:
                add(phrases, matmul(self._pairs(width).T, parents))
                pairs = to_pairs(parents).reshape(-1, self.size, self.size)
                left, right = halves(self.cells, width, 2)
                left_outside, right_outside = halves(cells, width, 2)
                add(left_outside, matmul(right, pairs.swapaxes(1, 2)))
                add(right_outside, matmul(left, pairs))
        terms, word_rules = self._unfold_words(cells)
        rules = self.tensor.astype(self.terms.dtype)
        for view, outside in zip(block_views(rules), (phrases, *word_rules)):
            view += outside.reshape(view.shape)
        return [self.terms + terms, rules]

    def _unfold_words(self, cells: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The outside weights of the words, and of the three blocks of rules that were folded with them."""
        add, matmul, over_spans = self.semiring.add, self.semiring.matmul, self.semiring.over_spans
        two_words = band(cells, 2)
        terms = np.full_like(self.terms, -np.inf)
        terms[1:] = matmul(self.words, two_words[:, :, None])[..., 0]
        but_last, but_first = slice(None, -1), slice(1, None)
        folded = [
            (but_last, over_spans(self.cells[1:-1].swapaxes(1, 2), cells[:-2])),
            (but_first, over_spans(self.cells[:, 1:-1].transpose(1, 2, 0), cells[:, 2:].swapaxes(0, 1))),
            (but_last, self.terms[1:, :, None] + two_words[:, None]),
        ]
        word_rules = []
        for (words, outside), block in zip(folded, self.rules[1:]):
            outside = outside.reshape(self.length - 1, -1)
            add(terms[words], matmul(outside, block.T))
            word_rules.append(matmul(self.terms[words].T, outside))
        return terms, word_rules

    def children(self, parent: Node, draws: Draws, choose: Chooser) -> Iterator[tuple[Node, Node, Draws]]:
        label, start, end = parent
        for place, some in choose(self._split_scores(label, start, end), draws):
            split = start + 1 + place
            (left_base, left), (right_base, right) = self._item(start, split), self._item(split, end)
            block = self.tensor[label, left_base:, right_base:][: len(left), : len(right)]
            for pair, alike in choose((left[:, None] + right + block).ravel(), some):
                first, second = divmod(pair, len(right))
                yield (left_base + first, start, split), (right_base + second, split, end), alike

    def _split_scores(self, parent: int, start: int, end: int) -> np.ndarray:
        if end - start == 2:
            return np.zeros(1)
        sisters = np.empty((end - start - 1, self.size))
        sisters[0] = self.word_left[start, :, parent] + self.cells[start + 1, end]
        sisters[-1] = self.word_right[end - 1, :, parent] + self.cells[start, end - 1]
        left, right = self.cells[start, start + 2 : end - 1], self.cells[start + 2 : end - 1, end]
        phrases = self.rules.phrases[:, parent].reshape(self.size, self.size)
        sisters[1:-1] = self.semiring.matmul(left, phrases) + right
        return self.semiring.total(sisters, 1)
