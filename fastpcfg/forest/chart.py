"""The trees of one sentence that a latent model's pruning leaves."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fastpcfg.arrays import Floats
from fastpcfg.forest.coarse import Pruning
from fastpcfg.forest.forest import Weighed
from fastpcfg.forest.hypergraph import WORD
from fastpcfg.forest.model import BEST, SUMS, PrunedModel, why_no_chart
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence


class LatentChart(Chart):
    """Marginals are the mean over the model's grammars, and `logprob` is the first grammar's."""

    def __init__(self, model: PrunedModel, sentence: Sentence) -> None:
        self._model, self._sentence, self.tokens = model, sentence, sentence.tokens
        self.labels = [label for label in dict.fromkeys(model.labels) if label is not None]

    @cached_property
    def _weighed(self) -> Weighed | None:
        def attempt(batch: Sequence[Sentence], pruning: Pruning) -> list[Weighed | None]:
            weighed = self._model.weigh(batch, pruning._replace(fine=0))
            return [weighed if weighed.posterior.any() else None]

        return self._model.widening([self._sentence], SUMS, attempt)[0]

    @cached_property
    def logprob(self) -> float:  # type: ignore[override]
        return self._model.logprobs([self._sentence])[0]

    @property
    def error(self) -> str | None:  # type: ignore[override]
        return None if self._weighed else why_no_chart(self._sentence)

    @cached_property
    def _tags(self) -> Floats:
        """Posteriors by token and label."""
        posteriors = np.zeros((len(self.tokens), len(self.labels)))
        if self._weighed:
            forest = self._weighed.forest
            words = forest.edges[:, 0] == WORD
            nodes = forest.head[words]
            # Tags come first among both the symbols and the labels.
            np.add.at(posteriors, (forest.start[nodes], forest.symbol[nodes]), self._weighed.posterior[words])
            posteriors /= posteriors.sum(1, keepdims=True)
        return posteriors

    @cached_property
    def _marginals(self) -> Floats:
        table, tokens = self._blank(len(self.labels)), np.arange(len(self.tokens))
        table[tokens, tokens + 1] = self._tags
        if self._weighed:
            _, start, end, symbol, edge = self._weighed.brackets
            column = np.array([self._label_ids.get(label, 0) for label in self._model.labels])
            np.add.at(table, (start, end, column[symbol]), self._weighed.posterior[edge])
        table.flags.writeable = False
        return table

    def marginals(self) -> Floats:
        return self._marginals

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        return [
            {label: share for label, share in zip(self.labels, row) if share} for row in self._tags.tolist()
        ]

    def kbest(self) -> Iterator[Parse]:
        """The parser's own tree comes first, though this wider search may score a close rival higher."""
        if not self._weighed:
            return
        best = self._model.kbest([self._sentence], 1, BEST)[0][0]
        yield best
        for parse in self._weighed.parses(0):
            if parse.tree != best.tree:
                yield replace(parse, logprob=min(parse.logprob, best.logprob))
