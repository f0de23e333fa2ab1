"""The trees of one sentence that pruning leaves."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import WORD, Labelling
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Label


def chart_labels(labelling: Labelling) -> list[Label]:
    return [label for label in dict.fromkeys(labelling.labels) if label is not None]


class ForestChart(Chart):
    """For a forest of one sentence, with a tree.

    `total` gives the sentence's log probability, if the forest's scores are not shares of that.
    """

    def __init__(
        self, forest: Forest, abilities: Abilities, total: Callable[[], float] | None = None
    ) -> None:
        super().__init__(forest.sentences[0].tokens, abilities)
        self._forest, self._total, self._labels = forest, total, chart_labels(forest.labelling)

    @property
    def labels(self) -> Sequence[Label]:
        return self._labels

    def total(self) -> float:
        return self._total() if self._total else float(self._forest.totals[0])

    def _error(self) -> None:
        return None

    def _kbest(self) -> Iterator[Parse]:
        return (parse for parse, _ in self._forest.ranked())

    @cached_property
    def _column_of_symbol(self) -> Ints:
        return ints([self._label_ids.get(label, 0) for label in self._forest.labelling.labels])

    def _tag_marginals(self) -> Floats:
        graph, table = self._forest.graph, np.zeros((len(self.tokens), len(self.labels)))
        words = graph.rule == WORD
        nodes = graph.head[words]
        places = graph.start[nodes], self._column_of_symbol[graph.symbol[nodes]]
        np.add.at(table, places, self._forest.posteriors[words])
        return table

    def _marginals(self) -> Floats:
        table, tokens, found = (
            self._blank(len(self.labels)),
            np.arange(len(self.tokens)),
            self._forest.brackets,
        )
        table[tokens, tokens + 1] = self._tag_marginals()
        places = found.start, found.end, self._column_of_symbol[found.symbol]
        np.add.at(table, places, self._forest.posteriors[found.edge])
        return table

    def _span_posteriors(self) -> Floats:
        graph, table = self._forest.graph, self._blank(1)[:, :, 0]
        np.add.at(table, (graph.start, graph.end), self._forest.labelled_visits())
        return np.clip(table, 0, 1)

    def _count(self) -> int:
        return self._forest.count()

    def _sample(self, count: int, seed: int) -> list[Parse]:
        return self._forest.sample(count, seed)

    def _entropy(self) -> float:
        return self._forest.entropy()
