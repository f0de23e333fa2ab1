"""A model of several latent grammars over one skeleton, with a network that prunes for them."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import offsets_of
from fastpcfg.errors import LimitError
from fastpcfg.forest.coarse import CoarsePass, Pruning
from fastpcfg.forest.forest import Weighed
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.model import SUMS, PrunedModel, why_no_chart
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector.latent_sums import inside_outside
from fastpcfg.models.latent.grammar import Blocks, LatentGrammar
from fastpcfg.models.latent.network import SpanNetwork
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import Tree

if TYPE_CHECKING:
    from fastpcfg.exact.language_model import LanguageModel
    from fastpcfg.models.latent.given_trees import TreeReader

MAX_GRAMMARS = 16


class LatentModel(PrunedModel):
    """A parse's `logprob` is the decoder's estimate of the tree's probability given the sentence.

    The probabilities of sentences and of given trees are those of the first grammar alone.
    """

    kind = "latent"
    weighing_options: tuple[str, ...] = ("generative",)

    def __init__(self, coarse: CoarsePass, grammars: Sequence[LatentGrammar]) -> None:
        self.coarse, self.grammars = coarse, grammars

    @cached_property
    def _blocks(self) -> list[Blocks]:
        return [grammar.blocks(self.coarse.skeleton, self.coarse.lexicon) for grammar in self.grammars]

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning, generative: bool = False) -> Weighed:
        """If `generative`, the first grammar alone ranks the trees, and the network only prunes."""
        forest, words = self.coarse.run(sentences, pruning, generative)
        grammars = self._blocks[:1] if generative else self._blocks
        return Weighed.by_product(sentences, self.coarse.skeleton, forest, words, grammars, pruning.fine)

    def logprobs(self, sentences: Sequence[Sentence], breadth: float = SUMS) -> list[float]:
        def attempt(batch: Sequence[Sentence], pruning: Pruning) -> list[float | None]:
            forest, words = self.coarse.run(batch, pruning, generative=True)
            scales = np.add.reduceat(words.logscale, offsets_of([len(each.tokens) for each in batch])[:-1])
            logprobs = inside_outside(forest, self._blocks[0], math.inf)[0] + scales
            logprobs += [self.coarse.lexicon.word_classes.spelling_logprob(each.tokens) for each in batch]
            return [logprob if logprob > -math.inf else None for logprob in logprobs.tolist()]

        for sentence in sentences:
            if len(sentence.tokens) > limits.LATENT_CHART_TOKENS:
                raise LimitError(why_no_chart(sentence))
        return [-math.inf if value is None else value for value in self.widening(sentences, breadth, attempt)]

    @cached_property
    def _tree_reader(self) -> "TreeReader":
        from fastpcfg.models.latent.given_trees import TreeReader

        return TreeReader(self.coarse.skeleton, self.coarse.lexicon)

    def tree_logprob(self, tree: Tree) -> float:
        forest = self._tree_reader.forest(tree)
        if forest is None:
            return -math.inf
        spelled = self.coarse.lexicon.word_classes.spelling_logprob(tree.leaves())
        return float(inside_outside(forest, self._blocks[0], math.inf)[0][0]) + spelled

    @cached_property
    def language_model(self) -> "LanguageModel":
        from fastpcfg.models.latent.language_model import LatentLanguageModel

        return LatentLanguageModel(self.coarse.skeleton, self.coarse.lexicon, self._blocks[0])

    def to_archive(self) -> Archive:
        archive = Archive({"grammars": len(self.grammars)})
        for name, part in vars(self.coarse).items():
            archive.put(name, part.to_archive())
        for number, grammar in enumerate(self.grammars):
            archive.put(f"grammar {number}", grammar.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        skeleton = Skeleton.from_archive(archive.part("skeleton"))
        lexicon = TagLexicon.from_archive(archive.part("lexicon"), skeleton.tags)
        network = SpanNetwork.from_archive(archive.part("network"), skeleton, lexicon)
        require(0 < archive.value("grammars", int) <= MAX_GRAMMARS, "it has too few or too many grammars")
        parts = [archive.part(f"grammar {number}") for number in range(archive.meta["grammars"])]
        grammars = [LatentGrammar.from_archive(part, skeleton, lexicon) for part in parts]
        return cls(CoarsePass(skeleton, lexicon, network), grammars)
