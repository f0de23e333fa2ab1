"""A conditional random field over trees, after Hall, Durrett and Klein (2014)."""

from collections.abc import Mapping
from typing import Self

from fastpcfg.arrays import Singles
from fastpcfg.forest.coarse import CoarsePass
from fastpcfg.forest.decoder import ForestOptions
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.model import PrunedModel
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.models.loglinear.decoder import LogLinearDecoder
from fastpcfg.models.loglinear.pruner import Pruner, SurfaceScorer
from fastpcfg.models.loglinear.tables import put_table, read_table
from fastpcfg.parsing.archive import Archive
from fastpcfg.parsing.options import Options


class LogLinearModel(PrunedModel):
    """A parse's `logprob` is that of its tree given the sentence, among the trees that pruning leaves."""

    kind = "loglinear"
    searches: Mapping[str, type[Options]] = {"coarse-to-fine": ForestOptions}

    def __init__(self, skeleton: Skeleton, lexicon: TagLexicon, pruner: Pruner, weights: Singles) -> None:
        self.coarse = CoarsePass(skeleton, lexicon, SurfaceScorer(pruner, skeleton.tags))
        self.pruner, self.weights = pruner, weights

    def _decoder(self, options: Options) -> LogLinearDecoder:
        assert isinstance(options, ForestOptions)
        return LogLinearDecoder(self.coarse, self.pruner, self.weights, self.abilities, options)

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
