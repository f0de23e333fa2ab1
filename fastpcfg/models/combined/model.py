"""A latent model whose forest a log-linear model first weighs, and may prune."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg.arrays import Floats, Integers, Ints, ints
from fastpcfg.forest.coarse import Pruning
from fastpcfg.forest.forest import Brackets, Weighed
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.models.loglinear.model import LogLinearModel
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.sentence import Sentence

# A bracket's odds under the log-linear model, with this much added to both sides, are raised to this power.
DOUBT = 0.02
POWER = 0.2


class CombinedModel(LatentModel):
    """The probabilities of sentences and of given trees are still those of the first latent grammar."""

    kind = "combined"
    weighing_options = ("generative", "prune")

    def __init__(self, latent: LatentModel, loglinear: LogLinearModel) -> None:
        super().__init__(latent.coarse, latent.grammars)
        self.loglinear = loglinear

    @cached_property
    def _own_symbols(self) -> Ints:
        """For each log-linear symbol, the phrase here with its label, or one past the last."""
        numbers = {label: symbol for symbol, label in enumerate(self.labels)}
        return ints([numbers.get(label, len(self.labels)) for label in self.loglinear.labels])

    def weigh(
        self, sentences: Sequence[Sentence], pruning: Pruning, generative: bool = False, prune: bool = False
    ) -> Weighed:
        """With `prune`, a bracket that the log-linear model all but rules out is closed."""
        if generative:
            return super().weigh(sentences, pruning, generative)
        skeleton, (forest, words) = self.coarse.skeleton, self.coarse.run(sentences, pruning)
        brackets = Weighed(sentences, skeleton, forest, words, forest.weight, np.zeros(0)).brackets
        posterior = self._posteriors(sentences, pruning, brackets)
        scores = POWER * np.log((posterior + DOUBT) / (1 - posterior + DOUBT))
        if prune:
            scores[posterior < pruning.coarse] = -np.inf
        boost = np.exp(np.bincount(brackets.edge, scores, len(forest.weight)))
        forest = replace(forest, weight=(forest.weight * boost).astype(np.float32))
        return Weighed.by_product(sentences, skeleton, forest, words, self._blocks, pruning.fine)

    def _posteriors(self, sentences: Sequence[Sentence], pruning: Pruning, wanted: Brackets) -> Floats:
        def keys(brackets: Brackets, symbol: Integers) -> Integers:
            spans = brackets.sentence.astype(np.int64) << 24 | brackets.start << 12 | brackets.end
            return spans * (len(self.labels) + 1) + symbol

        opinion = self.loglinear.weigh(sentences, pruning)
        found = opinion.brackets
        both = np.append(keys(wanted, wanted.symbol), keys(found, self._own_symbols[found.symbol]))
        number, size = np.unique(both, return_inverse=True)[1], len(wanted.edge)
        return np.minimum(
            np.bincount(number[size:], opinion.posterior[found.edge], len(both))[number[:size]], 1
        )

    def to_archive(self) -> Archive:
        archive = super().to_archive()
        archive.put("loglinear", self.loglinear.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        return cls(LatentModel.from_archive(archive), LogLinearModel.from_archive(archive.part("loglinear")))
