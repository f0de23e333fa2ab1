"""The trees that are left for a batch of sentences, packed into arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from fastpcfg.arrays import Ints, Singles, owners, ranges
from fastpcfg.parsing.sentence import Label

# In place of a rule: an edge from a symbol to itself, and one from a tag to its word.
STAY = -1
WORD = -2


class Labelling(Protocol):
    """Rule r prints the labels of `chains[chain_offsets[r] : chain_offsets[r + 1]]`, unless they are None."""

    @property
    def labels(self) -> list[Label]: ...
    @property
    def chain_offsets(self) -> Ints: ...
    @property
    def chains(self) -> Ints: ...


class Brackets(NamedTuple):
    """The phrases that edges print, one for each edge and label. `symbol` indexes the model's labels."""

    sentence: Ints
    start: Ints
    end: Ints
    symbol: Ints
    edge: Ints


@dataclass(frozen=True)
class Hypergraph:
    """Sentence s has the nodes from `roots[s]`, its root, up to `roots[s + 1]`, parents before children.

    Node n has the edges from `first_edge[n]` up to `first_edge[n + 1]`. An edge is (rule, left node,
    right node or -1), (STAY, node, -1), or (WORD, lexicon entry, the number of the tagged word). Its
    weight multiplies the grammar's, and 0 removes it.
    """

    roots: Ints
    symbol: Ints
    start: Ints
    end: Ints
    first_edge: Ints
    edges: Ints
    weight: Singles

    @cached_property
    def head(self) -> Ints:
        """Each edge's node."""
        return owners(self.first_edge)

    @property
    def rule(self) -> Ints:
        return self.edges[:, 0]

    @property
    def left(self) -> Ints:
        return self.edges[:, 1]

    @property
    def right(self) -> Ints:
        return self.edges[:, 2]

    def brackets(self, labelling: Labelling) -> Brackets:
        edge = np.flatnonzero((self.rule >= 0) & (self.weight > 0)).astype(np.int32)
        firsts, stops = (labelling.chain_offsets[self.rule[edge] + step] for step in (0, 1))
        symbol, edge = labelling.chains[ranges(firsts, stops)], np.repeat(edge, stops - firsts)
        shown = np.array([label is not None for label in labelling.labels])[symbol]
        node = self.head[edge[shown]]
        return Brackets(
            owners(self.roots)[node], self.start[node], self.end[node], symbol[shown], edge[shown]
        )
