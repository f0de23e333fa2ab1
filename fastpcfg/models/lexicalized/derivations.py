"""The headed trees of one sentence that the search has kept."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.forest.hypergraph import WORD, Hypergraph
from fastpcfg.forest.walks import Decoder
from fastpcfg.models.lexicalized.lexicon import Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.parse import Parse
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import from_codes

# For each tree in a list, this many derivations with other heads than the table's may be passed over.
PATIENCE = 50


class HeadedDerivations:
    """The result of `HeadSearch.run`, turned so that parents come before their children."""

    def __init__(
        self,
        skeleton: HeadSkeleton,
        tokens: Sequence[Any],
        readings: Readings,
        items: Ints,
        ways: Ints,
        scores: Floats,
    ) -> None:
        self.skeleton, self.tokens, self.readings = skeleton, tokens, readings
        last = len(items) - 1
        edges = ways[::-1, :3].copy()
        edges[:, 1:] = np.where(
            (edges[:, :1] == WORD) | (edges[:, 1:] < 0), edges[:, 1:], last - edges[:, 1:]
        )
        self.head_word = readings.position[items[::-1, 0]]
        label, start, end, first_way = items[::-1, 6:].T.copy()
        first_edge = ints(np.append(0, len(ways) - first_way))
        self.scores = scores[::-1].copy()
        self.forest = Hypergraph(
            ints([0, last + 1]), label, start, end, first_edge, edges, np.empty(0, np.float32)
        )

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.forest, self.skeleton, self.scores)

    def ranked(self) -> Iterator[tuple[Parse, Ints]]:
        """Each derivation's parse and edges, the best first."""
        for score, chosen, codes in self._decoder.ranked(0):
            edges, tokens = self.forest.edges[chosen], self.tokens
            if (words := self.readings.words) is not None:
                tokens = [words[reading] for reading in edges[edges[:, 0] == WORD, 1].tolist()]
            tree = from_codes(codes, self.skeleton.labels, tokens)
            yield Parse(tokens, tree, score, items=len(self.head_word)), chosen

    def parses(self, heads: HeadRules) -> Iterator[Parse]:
        """Only the derivations whose heads are the table's, and so each tree once."""
        patience = PATIENCE
        for parse, chosen in self.ranked():
            assert parse.tree is not None
            if heads.link(parse.tree)[1] == self._governors(chosen):
                patience += PATIENCE
                yield parse
            elif (patience := patience - 1) < 0:
                return

    def _governors(self, chosen: Ints) -> list[int | None]:
        governors: list[int | None] = [None] * len(self.tokens)
        joining = chosen[self.forest.edges[chosen, 2] >= 0]
        children = self.head_word[self.forest.edges[joining, 1:]].tolist()
        for head, (left, right) in zip(self.head_word[self.forest.head[joining]].tolist(), children):
            governors[left + right - head] = head
        return governors
