"""The chart of a right- or left-linear grammar, whose answers need no table of all spans."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.errors import LimitError
from fastpcfg.exact.chart import SMALL_TABLE, GrammarChart
from fastpcfg.kernels.inputs import Batch, Probes
from fastpcfg.parsing.sentence import Sentence

if TYPE_CHECKING:
    from fastpcfg.exact.model import GrammarModel


class LinearChart(GrammarChart):
    def __init__(self, model: "GrammarModel", sentence: Sentence) -> None:
        super().__init__(model, sentence)
        self._by_labels: dict[range, Floats] = {}

    @cached_property
    def _counted(self) -> tuple[Batch, Ints]:
        return super()._counted if self._special else (self._batch, self.model.lexicon.origin)

    def _by_position(self, probes: Probes) -> Floats:
        if 8 * len(self.tokens) * probes.columns > limits.CHART_BYTES:
            raise LimitError(
                f"a table of {probes.columns:,} labels on {len(self.tokens):,} tokens is past the limit "
                f"of {limits.CHART_BYTES >> 20:,} MB"
            )
        self._total, table = self.model.sums.by_position(self._batch, probes)
        return table

    def _marginal(self, label: int, start: int, end: int) -> float:
        if start == end:
            return super()._marginal(label, start, end) if self.model.network.empties else 0.0
        word_first = self.model.sums.linear == "right"
        if end - start > 1 and (end < len(self.tokens) if word_first else start > 0):
            return 0.0
        few = len(self.tokens) * len(self.labels) <= SMALL_TABLE
        labels = range(len(self.labels)) if few else range(label, label + 1)
        if labels not in self._by_labels:
            self._by_labels[labels] = self._by_position(self.model.expectations.label_probes(ints(labels)))
        word = start if word_first else end - 1
        return float(self._by_labels[labels][int(end - start > 1), word, label - labels.start])

    def tag_marginals(self) -> Floats:
        return self._by_position(self.model.expectations.tag_probes)[0]

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        table = self.tag_marginals()
        used = np.flatnonzero(table.any(axis=0)).tolist()
        labels = [self.labels[column] for column in used]
        return [{label: p for label, p in zip(labels, row.tolist()) if p} for row in table[:, used]]
