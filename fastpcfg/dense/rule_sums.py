"""Scaled sums under a rule tensor. kernels/vector/dense_rules.pxi describes the tables."""

from collections.abc import Sequence

import numpy as np

from fastpcfg.dense.charts import band
from fastpcfg.dense.scaling import ScaledGrammar, ScaledSums, product, zeros
from fastpcfg.kernels.vector import dense_sums
from fastpcfg.kernels.vector.dense_sums import aligned, padded


class ScaledRules(ScaledGrammar):
    def __init__(self, rules: np.ndarray, greatest: float, dtype: type) -> None:
        self.size, symbols, _ = rules.shape
        self.dtype, self.log_scale, self.products = dtype, greatest, 8 * symbols**2
        size, tags = self.size, symbols - self.size
        self.row = row = padded(size, dtype)
        self.phrases = aligned((size, size, row), dtype)
        self.word_rules = aligned((tags, size * (2 * row + padded(tags, dtype))), dtype)
        dense_sums.pack_rules(np.ascontiguousarray(rules, dtype), greatest, self.phrases, self.word_rules)
        self.by_pair = zeros((size * row, row), dtype)
        self.by_pair[:, :size] = self.phrases.reshape(size, -1).T

    def sums(self, terms: list[np.ndarray], roots: np.ndarray, upper: bool) -> ScaledSums:
        return RuleSums(self, terms, roots, upper)


class RuleSums(ScaledSums):
    def __init__(self, rules: ScaledRules, terms: list[np.ndarray], roots: np.ndarray, upper: bool) -> None:
        self.rules = rules
        super().__init__(rules, terms, roots, upper)

    def _inside(self, faint: float, upper: bool) -> tuple[np.ndarray, np.ndarray, bool]:
        rules = self.rules
        self.folded = product(self.terms[:, : len(rules.word_rules)], rules.word_rules)
        self.cells = [zeros((ends, ends, rules.row), self.dtype) for ends in self.lengths + 1]
        self.exponents = [np.zeros(cells.shape[:2], np.intc) for cells in self.cells]
        bounded = False
        for words, cells, exponents in zip(self.words, self.cells, self.exponents):
            terms, folded = self.terms[words], self.folded[words]
            bounded |= dense_sums.rules_inside(rules.by_pair, terms, folded, cells, exponents, faint, upper)
        tops = np.array([cells[0, -1, : rules.size] for cells in self.cells])
        return tops, np.array([exponents[0, -1] for exponents in self.exponents]), bounded

    def _outside(
        self, tops: np.ndarray, weight: float, factors: Sequence[np.ndarray], spans: Sequence[np.ndarray]
    ) -> np.ndarray:
        rules, size, tags = self.rules, self.rules.size, len(self.rules.word_rules)
        phrases, terms, folded = (
            zeros(table.shape, self.dtype) for table in (rules.phrases, self.terms, self.folded)
        )
        for place, (words, cells) in enumerate(zip(self.words, self.cells)):
            outside = zeros(cells.shape, self.dtype)
            outside[0, -1, :size] = tops[place]
            dense_sums.rules_outside(
                rules.phrases, phrases,
                self.terms[words], terms[words],
                self.folded[words], folded[words],
                cells, outside, self.exponents[place],
            )  # fmt: skip
            if spans:
                outside *= cells
                for width in range(2, len(cells)):
                    spans[place][width - 2, : len(cells) - width] += weight * band(outside, width)[:, :size]
        terms += product(folded, rules.word_rules.T)
        word_rules = product(self.terms[:, :tags].T, folded)
        (target,) = factors
        counts = target if target.dtype == self.dtype else np.zeros(target.shape, self.dtype)
        dense_sums.add_rule_counts(counts, weight, rules.phrases, phrases, rules.word_rules, word_rules)
        if counts is not target:
            target += counts
        return terms
