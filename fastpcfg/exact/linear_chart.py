"""The chart of a right- or left-linear grammar, whose answers need no table of all spans."""

from functools import cached_property

from fastpcfg.arrays import Floats, Ints
from fastpcfg.errors import LimitError
from fastpcfg.exact.chart import SMALL_TABLE, GrammarChart
from fastpcfg.kernels.inputs import Batch, Probes
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.sentence import Label


class LinearChart(GrammarChart):
    @cached_property
    def _by_labels(self) -> dict[range, Floats]:
        return {}

    @cached_property
    def _counted(self) -> tuple[Batch, Ints]:
        return super()._counted if self._special else (self._batch, self._engine.lexicon.origin)

    def _by_position(self, probes: Probes) -> Floats:
        if 8 * len(self.tokens) * probes.columns > self._engine.chart_bytes:
            raise LimitError(
                f"a table of {probes.columns:,} labels on {len(self.tokens):,} tokens is past the limit "
                f"of {self._engine.chart_bytes >> 20:,} MB"
            )
        self._sum, table = self._engine.sums.by_position(self._batch, probes)
        return table

    def _marginal(self, label: int, start: int, end: int) -> float:
        if start == end:
            return super()._marginal(label, start, end) if self._engine.network.empties else 0.0
        word_first = self._engine.sums.linear == "right"
        if end - start > 1 and (end < len(self.tokens) if word_first else start > 0):
            return 0.0
        few = len(self.tokens) * len(self.labels) <= SMALL_TABLE
        labels = range(len(self.labels)) if few else range(label, label + 1)
        if labels not in self._by_labels:
            probes = self._engine.expectations.label_probes(self.labels[labels.start : labels.stop])
            self._by_labels[labels] = self._by_position(probes)
        word = start if word_first else end - 1
        return float(self._by_labels[labels][int(end - start > 1), word, label - labels.start])

    def _tag_marginals(self) -> Floats:
        return self._by_position(self._engine.expectations.tag_probes)[0]

    def _tag_posteriors(self) -> list[dict[Label, float]]:
        return Chart._tag_posteriors(self)
