"""A model of several latent grammars over one skeleton, with a network that prunes for them."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

from fastpcfg.forest.coarse import CoarsePass
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.model import FOREST_ANSWERS, PrunedModel
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector.latent_sums import inside_outside
from fastpcfg.models import latent
from fastpcfg.models.latent.decoder import LatentDecoder, LatentOptions
from fastpcfg.models.latent.grammar import LatentGrammar, StateBlocks
from fastpcfg.models.latent.network import RoundedNetwork, SpanNetwork
from fastpcfg.parsing.answers import Answer
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.options import Options
from fastpcfg.trees.tree import Tree

MAX_GRAMMARS = 16


class LatentModel(PrunedModel):
    """A parse's `logprob` is the decoder's estimate of the tree's probability given the sentence.

    The probabilities of sentences and of given trees are those of the first grammar alone.
    """

    kind = "latent"
    answers = FOREST_ANSWERS | {Answer.SENTENCE_PROBABILITY, Answer.TREE_PROBABILITY, Answer.PREFIXES}
    searches: Mapping[str, type[Options]] = {"coarse-to-fine": LatentOptions}

    def __init__(
        self, skeleton: Skeleton, lexicon: TagLexicon, network: SpanNetwork, grammars: Sequence[LatentGrammar]
    ) -> None:
        self.skeleton, self.lexicon, self.network, self.grammars = skeleton, lexicon, network, grammars
        self.coarse = CoarsePass(skeleton, lexicon, network)

    @cached_property
    def first_blocks(self) -> StateBlocks:
        """Unpacking a grammar takes time and memory, and many calls need only this one."""
        return self.grammars[0].blocks(self.skeleton, self.lexicon)

    @cached_property
    def blocks(self) -> list[StateBlocks]:
        return [self.first_blocks, *(each.blocks(self.skeleton, self.lexicon) for each in self.grammars[1:])]

    def _decoder(self, options: Options) -> LatentDecoder:
        assert isinstance(options, LatentOptions)
        return LatentDecoder(self.coarse, self.blocks, self.abilities, options)

    @cached_property
    def _tree_reader(self) -> "latent.TreeReader":
        return latent.TreeReader(self.skeleton, self.lexicon)

    def _tree_logprob(self, tree: Tree) -> float:
        graph = self._tree_reader.forest(tree)
        if graph is None:
            return -math.inf
        (total,), _ = inside_outside(graph, self.first_blocks, math.inf)
        return float(total) + self.lexicon.word_classes.spelling_logprob(tree.leaves())

    @cached_property
    def _language_model(self) -> LanguageModel:
        return latent.LatentLanguageModel(self.skeleton, self.lexicon, self.first_blocks, self.chart_bytes)

    def to_archive(self) -> Archive:
        archive = Archive({"grammars": len(self.grammars)})
        for name in "skeleton", "lexicon", "network":
            archive.put(name, getattr(self, name).to_archive())
        for number, grammar in enumerate(self.grammars):
            archive.put(f"grammar {number}", grammar.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        skeleton = Skeleton.from_archive(archive.part("skeleton"))
        lexicon = TagLexicon.from_archive(archive.part("lexicon"), skeleton.tags)
        network = RoundedNetwork.from_archive(archive.part("network"), skeleton, lexicon)
        require(0 < archive.value("grammars", int) <= MAX_GRAMMARS, "it has too few or too many grammars")
        parts = [archive.part(f"grammar {number}") for number in range(archive.meta["grammars"])]
        grammars = [LatentGrammar.from_archive(part, skeleton, lexicon) for part in parts]
        return cls(skeleton, lexicon, network, grammars)
