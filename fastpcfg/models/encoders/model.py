"""A latent model with an encoder as its second stage."""

from collections.abc import Mapping

from fastpcfg.forest.decoder import ForestDecoder
from fastpcfg.forest.model import PrunedModel
from fastpcfg.models.encoders.decoder import EncoderDecoder, EncoderOptions
from fastpcfg.models.encoders.scorer import EncoderScorer
from fastpcfg.models.latent.model import LatentModel
from fastpcfg.parsing.archive import require
from fastpcfg.parsing.language_model import LanguageModel
from fastpcfg.parsing.options import Options, check_number
from fastpcfg.trees.tree import Tree


class EncoderModel(PrunedModel):
    """A parse's `logprob` is given the sentence. Those of sentences and of given trees are the `base`'s."""

    answers = LatentModel.answers
    searches: Mapping[str, type[Options]] = {"coarse-to-fine": EncoderOptions}
    breadth: float  # of the search for a best tree, by default

    def __init__(self, base: LatentModel, scorer: EncoderScorer) -> None:
        tags = base.labels[: base.skeleton.tags]
        require(scorer.inventory.tag_ids.keys() >= set(tags), "its encoder lacks a tag")
        self.base, self.coarse, self.scorer = base, base.coarse, scorer

    def _decoder(self, options: Options) -> ForestDecoder:
        assert isinstance(options, EncoderOptions)
        if options.k is not None:
            check_number("k", options.k, 1, int)
        if options.k == 1 or options.generative:
            return self.base._decoder(options)
        return self.decoder_with(self.scorer, options)

    def decoder_with(self, scorer: EncoderScorer, options: EncoderOptions) -> EncoderDecoder:
        return EncoderDecoder(
            self.coarse, self.base.first_blocks, scorer, self.abilities, options, self.breadth
        )

    def _tree_logprob(self, tree: Tree) -> float:
        return self.base.tree_logprob(tree)

    @property
    def _language_model(self) -> LanguageModel:
        return self.base.language_model
