"""The trees of one sentence that a lexicalized model's pruning leaves."""

from collections.abc import Hashable, Iterator
from functools import cached_property

import numpy as np

from fastpcfg.arrays import Floats, ranges
from fastpcfg.forest.hypergraph import WORD
from fastpcfg.models.lexicalized.model import LexicalizedModel
from fastpcfg.models.loglinear.feature_sums import inside_outside
from fastpcfg.parsing.chart import Chart
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence


class LexicalizedChart(Chart):
    """Sums are over the derivations that the search keeps, so `logprob` is a lower bound."""

    def __init__(self, model: LexicalizedModel, sentence: Sentence, breadth: float = 1.0) -> None:
        self._model, self._sentence, self.tokens = model, sentence, sentence.tokens
        self.labels = list(dict.fromkeys(model.skeleton.labels))
        self._derivations = model.derive(sentence, model.kernel(len(self.tokens)), breadth)
        self.error = None if self._derivations else self._best.error

    @cached_property
    def _best(self) -> Parse:
        return next(self._model.parses(self._sentence, self._derivations))

    def kbest(self) -> Iterator[Parse]:
        return iter(()) if self.error else self._model.parses(self._sentence, self._derivations)

    @cached_property
    def _sums(self) -> tuple[float, Floats]:
        assert self._derivations is not None
        totals, posterior = inside_outside(self._derivations.forest, self._derivations.scores)
        return float(totals[0]) + self._model.guide.word_classes.spelling_logprob(self.tokens), posterior

    @property
    def logprob(self) -> float:  # type: ignore[override]
        return self._sums[0] if self._derivations else self._best.logprob

    @cached_property
    def _marginals(self) -> tuple[Floats, Floats]:
        """Of all nodes by start, end and label, and of tags by token and label."""
        table, tags = self._blank(len(self.labels)), np.zeros((len(self.tokens), len(self.labels)))
        if self._derivations:
            forest, skeleton, posterior = self._derivations.forest, self._model.skeleton, self._sums[1]
            column = np.array([self._label_ids[label] for label in skeleton.labels])
            chain, start, end = forest.edges[:, 0], forest.start[forest.head], forest.end[forest.head]
            words, opening = np.flatnonzero(chain == WORD), np.flatnonzero(chain >= 0)
            np.add.at(tags, (start[words], column[forest.symbol[forest.head[words]]]), posterior[words])
            first, last = skeleton.chain_offsets[chain[opening]], skeleton.chain_offsets[chain[opening] + 1]
            edge, label = opening.repeat(last - first), skeleton.chains[ranges(first, last)]
            np.add.at(table, (start[edge], end[edge], column[label]), posterior[edge])
            table[np.arange(len(tags)), np.arange(len(tags)) + 1] += tags
        elif self._best.tree is not None and {span[0] for span in self._best.tree.spans()} <= {*self.labels}:
            for name, *span in self._best.tree.spans():
                table[span[0], span[1], self._label_ids[name]] += 1
            for position, (_, tag) in enumerate(self._best.tree.pos()):
                tags[position, self._label_ids[tag]] = 1
        table.flags.writeable = False
        return table, tags

    def marginals(self) -> Floats:
        return self._marginals[0]

    def tag_posteriors(self) -> list[dict[Hashable, float]]:
        rows = self._marginals[1].tolist()
        return [{label: share for label, share in zip(self.labels, row) if share} for row in rows]
