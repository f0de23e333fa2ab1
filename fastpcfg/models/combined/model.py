"""A latent model whose forest a log-linear model first weighs, and may prune."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastpcfg.arrays import Floats, Integers, ints
from fastpcfg.forest.coarse import CoarsePass, Pruning
from fastpcfg.forest.decoder import ForestDecoder, ForestOptions
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import Brackets
from fastpcfg.models.latent.decoder import LatentDecoder, LatentOptions
from fastpcfg.models.latent.grammar import StateBlocks
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.models.loglinear.model import LogLinearModel
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.options import Options
from fastpcfg.parsing.sentence import Sentence

# A bracket's odds under the log-linear model, with this much added to both sides, are raised to this power.
DOUBT = 0.02
POWER = 0.2


@dataclass(eq=False, repr=False)
class CombinedOptions(LatentOptions):
    """With `prune`, a bracket that the log-linear model all but rules out is closed."""

    prune: bool = False


class CombinedDecoder(LatentDecoder):
    def __init__(
        self,
        coarse: CoarsePass,
        grammars: Sequence[StateBlocks],
        adviser: ForestDecoder,
        abilities: Abilities,
        options: CombinedOptions,
    ) -> None:
        super().__init__(coarse, grammars, abilities, options)
        self.adviser, self.prunes, labels = adviser, options.prune, coarse.skeleton.labels
        numbers = {label: symbol for symbol, label in enumerate(labels)}
        # For each of the adviser's symbols, the phrase here with its label, or one past the last.
        self._own_symbols = ints(
            [numbers.get(label, len(labels)) for label in adviser.coarse.skeleton.labels]
        )

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        if self.generative:
            return super().weigh(sentences, pruning)
        graph, words = self.coarse.run(sentences, pruning)
        brackets = graph.brackets(self.coarse.skeleton)
        posterior = self._advice(sentences, pruning, brackets)
        scores = POWER * np.log((posterior + DOUBT) / (1 - posterior + DOUBT))
        if self.prunes:
            scores[posterior < pruning.coarse] = -np.inf
        boost = np.exp(np.bincount(brackets.edge, scores, len(graph.weight)))
        graph = replace(graph, weight=(graph.weight * boost).astype(np.float32))
        return self.by_product(sentences, graph, words, pruning.fine)

    def _advice(self, sentences: Sequence[Sentence], pruning: Pruning, wanted: Brackets) -> Floats:
        """The adviser's posterior of each bracket."""

        def keys(brackets: Brackets, symbol: Integers) -> Integers:
            spans = brackets.sentence.astype(np.int64) << 24 | brackets.start << 12 | brackets.end
            return spans * (len(self.coarse.skeleton.labels) + 1) + symbol

        opinion = self.adviser.weigh(sentences, pruning)
        found = opinion.brackets
        both = np.append(keys(wanted, wanted.symbol), keys(found, self._own_symbols[found.symbol]))
        number, size = np.unique(both, return_inverse=True)[1], len(wanted.edge)
        return np.minimum(
            np.bincount(number[size:], opinion.posteriors[found.edge], len(both))[number[:size]], 1
        )


class CombinedModel(LatentModel):
    """The probabilities of sentences and of given trees are still those of the first latent grammar."""

    kind = "combined"
    searches: Mapping[str, type[Options]] = {"coarse-to-fine": CombinedOptions}

    def __init__(self, latent: LatentModel, loglinear: LogLinearModel) -> None:
        super().__init__(latent.skeleton, latent.lexicon, latent.network, latent.grammars)
        self.loglinear = loglinear

    def _decoder(self, options: Options) -> CombinedDecoder:
        assert isinstance(options, CombinedOptions)
        adviser = self.loglinear._decoder(ForestOptions())
        return CombinedDecoder(self.coarse, self.blocks, adviser, self.abilities, options)

    def to_archive(self) -> Archive:
        archive = super().to_archive()
        archive.put("loglinear", self.loglinear.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        return cls(LatentModel.from_archive(archive), LogLinearModel.from_archive(archive.part("loglinear")))
