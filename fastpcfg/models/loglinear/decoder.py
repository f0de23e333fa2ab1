"""Weighing a forest's edges by their features."""

from collections.abc import Sequence

from fastpcfg.arrays import Singles
from fastpcfg.forest.coarse import CoarsePass, Pruning, Words
from fastpcfg.forest.decoder import ForestDecoder, ForestOptions
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import Hypergraph
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.models.loglinear.features import EdgeFeatures
from fastpcfg.models.loglinear.pruner import Pruner, SurfaceScorer
from fastpcfg.models.loglinear.surface import Surface
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.sentence import Sentence

# Each edge has dozens of features, and so the forest is thinner than a latent model's.
EDGE_BREADTH = 0.9


def prune(
    skeleton: Skeleton, lexicon: TagLexicon, pruner: Pruner, sentences: Sequence[Sentence], pruning: Pruning
) -> tuple[Hypergraph, Words, Surface]:
    scorer, thinner = (
        SurfaceScorer(pruner, skeleton.tags),
        pruning._replace(coarse=pruning.coarse**EDGE_BREADTH),
    )
    return *CoarsePass(skeleton, lexicon, scorer).run(sentences, thinner), scorer.surface


class LogLinearDecoder(ForestDecoder):
    def __init__(
        self,
        coarse: CoarsePass,
        pruner: Pruner,
        weights: Singles,
        abilities: Abilities,
        options: ForestOptions,
    ) -> None:
        super().__init__(coarse, abilities, options)
        self.pruner, self.weights = pruner, weights

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        skeleton = self.coarse.skeleton
        graph, words, surface = prune(skeleton, self.coarse.lexicon, self.pruner, sentences, pruning)
        scores = EdgeFeatures(graph, surface, skeleton, len(self.weights)).scores(self.weights)
        return Forest(sentences, graph, skeleton, scores, words.chosen()).normalized()
