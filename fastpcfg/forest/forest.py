"""A hypergraph with scores, and all that can be asked of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.arrays import Floats, Ints
from fastpcfg.forest import listing
from fastpcfg.forest.hypergraph import WORD, Brackets, Hypergraph, Labelling
from fastpcfg.forest.walks import inside_outside
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence, Word
from fastpcfg.trees.tree import from_codes

# Gives each bracket that pruning has left a log score, which is added to that of every tree with it.
SpanScores = Callable[[Sequence[Sentence], Brackets], ArrayLike]


@dataclass(frozen=True)
class Forest:
    """The trees of a batch. A tree's log weight is the sum of its edges' scores and its sentence's `offset`.

    If some token has alternatives, `words` has the word for each number that a WORD edge ends with.
    """

    sentences: Sequence[Sentence]
    graph: Hypergraph
    labelling: Labelling
    scores: Floats
    words: Sequence[Word] | None = None
    offsets: Sequence[float] | None = None

    @cached_property
    def brackets(self) -> Brackets:
        return self.graph.brackets(self.labelling)

    def with_span_scores(self, span_scores: SpanScores) -> Self:
        more = np.asarray(span_scores(self.sentences, self.brackets), np.float64)
        return replace(self, scores=self.scores + np.bincount(self.brackets.edge, more, len(self.scores)))

    def normalized(self) -> Self:
        """With the weights of each sentence's trees summing to 1."""
        forest = replace(
            self, offsets=[-total if total > -math.inf else 0.0 for total in self._sums[0].tolist()]
        )
        vars(forest)["_sums"] = self._sums
        return forest

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        return inside_outside(self.graph, self.scores)

    @property
    def totals(self) -> Floats:
        """The log of the sum over each sentence's trees."""
        return self._sums[0] + (self.offsets or 0.0)

    @property
    def posteriors(self) -> Floats:
        """The probability of each edge, given its sentence."""
        return self._sums[1]

    def kbest(self, k: int) -> list[list[Parse]]:
        """Up to k parses of each sentence, the best first."""
        listed = listing.best_trees(self.graph, self.labelling, self.scores, k)
        return [
            self._parses(listed, at, range(*trees)) for at, trees in enumerate(pairwise(listed.first_tree))
        ]

    # The rest is for the forest of one sentence.

    def ranked(self) -> Iterator[tuple[Parse, Ints]]:
        """Lazily, every parse and its edges, the best first."""
        done, k = 0, 1
        while True:
            listed = listing.best_trees(self.graph, self.labelling, self.scores, k)
            for tree in range(done, len(listed.scores)):
                yield self._parses(listed, 0, [tree])[0], _edges(listed, tree)
            if len(listed.scores) < k:
                return
            done, k = k, max(3 * k, 20)

    def sample(self, count: int, seed: int) -> list[Parse]:
        listed = listing.drawn_trees(self.graph, self.labelling, self.scores, self.posteriors, count, seed)
        return self._parses(listed, 0, range(len(listed.scores)))

    def entropy(self) -> float:
        used = self.posteriors > 0
        return max(0.0, float(self._sums[0][0] - self.posteriors[used] @ self.scores[used]))

    def count(self) -> int:
        # The last place is a missing child's.
        graph, trees = self.graph, [0] * len(self.graph.symbol) + [1]
        live = np.flatnonzero(self.scores > -math.inf)[::-1]
        for node, (rule, left, right) in zip(graph.head[live].tolist(), graph.edges[live].tolist()):
            trees[node] += 1 if rule == WORD else trees[left] * trees[right]
        return trees[0] if len(graph.symbol) else 0

    def labelled_visits(self) -> Floats:
        """For each node, the probability that it is the top of its span and the span has any label."""
        graph, size = self.graph, len(self.graph.symbol)
        visits = np.bincount(graph.head, self.posteriors, size)
        share = self.posteriors / np.where(visits > 0, visits, 1)[graph.head]
        is_silent = graph.rule != WORD
        is_silent[self.brackets.edge] = False
        unary = (graph.rule != WORD) & (graph.right < 0)
        below = np.where(unary, graph.left, size)
        # Each round follows the silent edges one node further down the span.
        blank: np.ndarray = np.zeros(size)
        before = np.ones(size)
        while not np.array_equal(blank, before):
            before, blank = (
                blank,
                np.bincount(graph.head, share * is_silent * np.append(blank, 1)[below], size),
            )
        return (visits - np.bincount(below, self.posteriors, size + 1)[:size]) * (1 - blank)

    def _parses(self, listed: listing.Listed, sentence: int, trees: Sequence[int]) -> list[Parse]:
        graph, tokens, parses = self.graph, self.sentences[sentence].tokens, []
        items = int(graph.roots[sentence + 1] - graph.roots[sentence])
        offset = self.offsets[sentence] if self.offsets else 0.0
        for tree in trees:
            if self.words is not None:
                edges = _edges(listed, tree)
                tokens = [
                    self.words[number] for number in graph.right[edges[graph.rule[edges] == WORD]].tolist()
                ]
            codes = listed.codes[listed.first_code[tree] : listed.first_code[tree + 1]]
            built = from_codes(codes, self.labelling.labels, tokens)
            parses.append(Parse(tokens, built, listed.scores[tree] + offset, None, items))
        return parses


def _edges(listed: listing.Listed, tree: int) -> Ints:
    return listed.edges[listed.first_edge[tree] : listed.first_edge[tree + 1]]
