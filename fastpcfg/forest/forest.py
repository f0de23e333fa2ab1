"""Max-rule-product decoding (Petrov and Klein 2007) over a product of grammars (Petrov 2010).

The edges of each node share a probability of 1 (Matsuzaki, Miyao and Tsujii 2005). That makes a tree's
score its probability given the sentence, and so puts better trees into k-best lists.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.arrays import Floats, Ints, Singles, owners, ranges
from fastpcfg.forest.coarse import Words
from fastpcfg.forest.hypergraph import WORD, Hypergraph
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.forest.walks import Decoder, thin
from fastpcfg.kernels.vector.latent_sums import inside_outside
from fastpcfg.models.latent.grammar import Blocks
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.trees.tree import from_codes


class Brackets(NamedTuple):
    """The phrases that edges print, one for each edge and label. `symbol` indexes the model's labels."""

    sentence: Ints
    start: Ints
    end: Ints
    symbol: Ints
    edge: Ints


# Gives each bracket that pruning has left a log score, which is added to that of every tree with it.
SpanScores = Callable[[Sequence[Sentence], Brackets], ArrayLike]


@dataclass(frozen=True)
class Weighed:
    """A batch's forest, with each edge's mean posterior, and its log probability given its node."""

    sentences: Sequence[Sentence]
    skeleton: Skeleton
    forest: Hypergraph
    words: Words
    posterior: Singles
    scores: Floats

    @classmethod
    def by_product(
        cls,
        sentences: Sequence[Sentence],
        skeleton: Skeleton,
        forest: Hypergraph,
        words: Words,
        grammars: Sequence[Blocks],
        threshold: float,
    ) -> Self:
        total, product = np.zeros(len(forest.weight), np.float32), np.ones(len(forest.weight))
        for number, blocks in enumerate(grammars):
            posterior = inside_outside(forest, blocks, threshold / 100)[1]
            total += posterior
            product *= np.maximum(posterior, 1e-18)
            if not number and len(grammars) > 1:
                forest = replace(forest, weight=thin(forest, posterior, threshold))
        shares = product ** (1 / len(grammars)) * (forest.weight > 0)
        with np.errstate(divide="ignore"):
            scores = np.log(shares / np.maximum(np.bincount(forest.head, shares), 1e-300)[forest.head])
        return cls(sentences, skeleton, forest, words, total / np.float32(len(grammars)), scores)

    @cached_property
    def brackets(self) -> Brackets:
        forest, skeleton = self.forest, self.skeleton
        edge = np.flatnonzero((forest.edges[:, 0] >= 0) & (forest.weight > 0)).astype(np.int32)
        firsts, stops = (skeleton.chain_offsets[forest.edges[edge, 0] + step] for step in (0, 1))
        symbol, edge = skeleton.chains[ranges(firsts, stops)], np.repeat(edge, stops - firsts)
        shown = np.array([label is not None for label in skeleton.labels])[symbol]
        node = forest.head[edge[shown]]
        return Brackets(
            owners(forest.roots)[node], forest.start[node], forest.end[node], symbol[shown], edge[shown]
        )

    def with_span_scores(self, span_scores: SpanScores) -> Self:
        more = np.asarray(span_scores(self.sentences, self.brackets), np.float64)
        return replace(self, scores=self.scores + np.bincount(self.brackets.edge, more, len(self.scores)))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.forest, self.skeleton, self.scores)

    def parses(self, index: int) -> Iterator[Parse]:
        """One sentence's distinct trees, the best first."""
        tokens, items = (
            self.sentences[index].tokens,
            int(self.forest.roots[index + 1] - self.forest.roots[index]),
        )
        for score, edges, codes in self._decoder.ranked(index):
            if self.words.has_alternatives:
                rule, _, word = self.forest.edges[edges].T
                tokens = [self.words.readings[reading] for reading in self.words.reading[word[rule == WORD]]]
            yield Parse(tokens, from_codes(codes, self.skeleton.labels, tokens), score, items=items)
