"""A conditional random field over trees, after Hall, Durrett and Klein (2014)."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastpcfg.arrays import Singles, owners
from fastpcfg.errors import UnsupportedError
from fastpcfg.forest.chart import LatentChart
from fastpcfg.forest.coarse import CoarsePass, Pruning, Words
from fastpcfg.forest.forest import Weighed
from fastpcfg.forest.hypergraph import Hypergraph
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.model import PrunedModel
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.models.loglinear.feature_sums import inside_outside
from fastpcfg.models.loglinear.features import EdgeFeatures
from fastpcfg.models.loglinear.pruner import Pruner, SurfaceScorer
from fastpcfg.models.loglinear.surface import Surface
from fastpcfg.models.loglinear.tables import put_table, read_table
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.sentence import Sentence

# Each edge has dozens of features, and so the forest is thinner than a latent model's.
EDGE_BREADTH = 0.9


def prune(
    coarse: CoarsePass, pruner: Pruner, sentences: Sequence[Sentence], pruning: Pruning
) -> tuple[Hypergraph, Words, Surface]:
    reading: Any = SurfaceScorer(pruner, coarse.skeleton.tags)
    thinner = pruning._replace(coarse=pruning.coarse**EDGE_BREADTH)
    return *CoarsePass(coarse.skeleton, coarse.lexicon, reading).run(sentences, thinner), reading.surface


class LogLinearChart(LatentChart):
    @cached_property
    def logprob(self) -> float:  # type: ignore[override]
        """The trees' probabilities are given the sentence, and so sum to 1."""
        return -math.inf if self.error else 0.0


class LogLinearModel(PrunedModel):
    """A parse's `logprob` is that of its tree given the sentence, among the trees that pruning leaves."""

    kind = "loglinear"

    def __init__(self, skeleton: Skeleton, lexicon: TagLexicon, pruner: Pruner, weights: Singles) -> None:
        self.coarse = CoarsePass(skeleton, lexicon, SurfaceScorer(pruner, skeleton.tags))  # type: ignore[arg-type]
        self.pruner, self.weights = pruner, weights

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Weighed:
        skeleton = self.coarse.skeleton
        forest, words, surface = prune(self.coarse, self.pruner, sentences, pruning)
        scores = EdgeFeatures(forest, surface, skeleton, len(self.weights)).scores(self.weights)
        totals, posterior = inside_outside(forest, scores)
        sentence = owners(forest.roots)[forest.head]
        at_root = (forest.head == forest.roots[sentence]) & (scores > -math.inf)
        scores[at_root] -= totals[sentence[at_root]]
        return Weighed(sentences, skeleton, forest, words, posterior.astype(np.float32), scores)

    def chart(self, sentence: Sentence) -> LatentChart:
        return LogLinearChart(self, sentence)

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        raise UnsupportedError(
            "a loglinear model gives the probability of a tree given its sentence, and none of the sentence; "
            "a latent or a markov model does"
        )

    def to_archive(self) -> Archive:
        archive = Archive()
        archive.put("skeleton", self.coarse.skeleton.to_archive())
        archive.put("lexicon", self.coarse.lexicon.to_archive())
        archive.put("pruner", self.pruner.to_archive())
        put_table(archive, "weights", self.weights)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        skeleton = Skeleton.from_archive(archive.part("skeleton"))
        lexicon = TagLexicon.from_archive(archive.part("lexicon"), skeleton.tags)
        pruner = Pruner.from_archive(archive.part("pruner"), skeleton)
        return cls(skeleton, lexicon, pruner, read_table(archive, "weights"))
