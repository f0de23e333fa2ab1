"""Max-rule-product decoding (Petrov and Klein 2007) over a product of grammars (Petrov 2010).

The edges of each node share a probability of 1 (Matsuzaki, Miyao and Tsujii 2005). That makes a tree's
score its probability given the sentence, and so puts better trees into k-best lists.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastpcfg.arrays import offsets_of
from fastpcfg.errors import LimitError
from fastpcfg.forest.coarse import CoarsePass, Pruning, Words
from fastpcfg.forest.decoder import ForestDecoder, ForestOptions, widening
from fastpcfg.forest.forest import Forest
from fastpcfg.forest.hypergraph import Hypergraph
from fastpcfg.forest.walks import thin
from fastpcfg.kernels.vector.latent_sums import inside_outside
from fastpcfg.models.latent.grammar import StateBlocks
from fastpcfg.parsing.answers import Abilities
from fastpcfg.parsing.sentence import Sentence


@dataclass(eq=False, repr=False)
class LatentOptions(ForestOptions):
    """If `generative`, the first grammar alone ranks the trees, and the network only prunes."""

    generative: bool = False


class LatentDecoder(ForestDecoder):
    def __init__(
        self,
        coarse: CoarsePass,
        grammars: Sequence[StateBlocks],
        abilities: Abilities,
        options: LatentOptions,
    ) -> None:
        super().__init__(coarse, abilities, options)
        self.generative, self.grammars = options.generative, grammars[:1] if options.generative else grammars

    def weigh(self, sentences: Sequence[Sentence], pruning: Pruning) -> Forest:
        graph, words = self.coarse.run(sentences, pruning, self.generative)
        return self.by_product(sentences, graph, words, pruning.fine)

    def by_product(
        self, sentences: Sequence[Sentence], graph: Hypergraph, words: Words, threshold: float
    ) -> Forest:
        """The later grammars see only the edges whose posterior under the first passes the threshold."""
        product = np.ones(len(graph.weight))
        for number, blocks in enumerate(self.grammars):
            _, posterior = inside_outside(graph, blocks, threshold / 100)
            product *= np.maximum(posterior, 1e-18)
            if not number and len(self.grammars) > 1:
                graph = replace(graph, weight=thin(graph, posterior, threshold))
        shares = product ** (1 / len(self.grammars)) * (graph.weight > 0)
        with np.errstate(divide="ignore"):
            scores = np.log(shares / np.maximum(np.bincount(graph.head, shares), 1e-300)[graph.head])
        return Forest(sentences, graph, self.coarse.skeleton, scores, words.chosen())

    def logprobs(self, sentences: Sequence[Sentence]) -> list[float]:
        """Under the first grammar alone."""
        totals = []
        for total in widening(sentences, self.chart_breadth, self._totals):
            if isinstance(total, LimitError):
                raise total
            totals.append(-math.inf if total is None else total)
        return totals

    def _totals(self, sentences: Sequence[Sentence], pruning: Pruning) -> list[float | None]:
        graph, words = self.coarse.run(sentences, pruning, generative=True)
        totals, _ = inside_outside(graph, self.grammars[0], math.inf)
        totals += np.add.reduceat(words.logscale, offsets_of([len(each.tokens) for each in sentences])[:-1])
        totals += [self.coarse.lexicon.word_classes.spelling_logprob(each.tokens) for each in sentences]
        return [total if total > -math.inf else None for total in totals.tolist()]
