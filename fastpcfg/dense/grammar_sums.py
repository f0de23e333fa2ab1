"""Sums over sentences that share their rules, each in the quickest arithmetic that is certain for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastpcfg.dense.charts import SemiringChart
from fastpcfg.dense.scaling import ScaledGrammar, ScaledSums
from fastpcfg.dense.semirings import LOG

# For each sentence, the arrays that its counts are added to.
Targets = Sequence[Sequence[np.ndarray]]


class ScaledPart(NamedTuple):
    """Sums over some sentences, of which only those that are `certain` count."""

    sentences: list[int]
    totals: np.ndarray
    certain: np.ndarray
    sums: ScaledSums

    def add_counts(self, weights: np.ndarray, counts: Targets, spans: Sequence[np.ndarray]) -> None:
        self.sums.count(np.where(self.certain, weights, 0).astype(float), counts, spans)


class LogPart(NamedTuple):
    """The sum over one sentence, in log space."""

    sentences: list[int]
    totals: np.ndarray
    roots: np.ndarray
    chart: SemiringChart

    def add_counts(self, weights: np.ndarray, counts: Targets, spans: Sequence[np.ndarray]) -> None:
        if self.totals[0] > -np.inf:
            squares = [target[: self.chart.length, : self.chart.length] for target in spans]
            for target, marginals in zip(
                [*counts[0], *squares], self.chart.marginals(self.roots - self.totals)
            ):
                target += weights[0] * np.exp(marginals)


Part = ScaledPart | LogPart


def sum_group(
    terms: dict[int, np.ndarray],
    roots: dict[int, np.ndarray],
    grammars: Iterable[ScaledGrammar],
    log_chart: Callable[[int], SemiringChart],
) -> Iterator[Part]:
    """Tries each grammar in turn, and then log space. The last part to have a sentence has its total."""
    pending = list(terms)
    for grammar in grammars:
        words, tops = (
            [terms[index] for index in pending],
            np.array([roots[index] for index in pending], float),
        )
        sums, certain = grammar.certain_sums(words, tops)
        if certain.any():
            yield ScaledPart(pending, sums.totals, certain, sums)
        pending = [index for index, known in zip(pending, certain) if not known]
        if not pending:
            return
    for index in pending:
        chart = log_chart(index)
        yield LogPart([index], LOG.total(roots[index] + chart.cells[:1, -1], 1), roots[index], chart)
