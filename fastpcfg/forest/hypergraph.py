"""The trees that are left for a batch of sentences, packed into arrays."""

from dataclasses import dataclass
from functools import cached_property

from fastpcfg.arrays import Ints, Singles, owners

# In place of a rule: an edge from a symbol to itself, and one from a tag to its word.
STAY = -1
WORD = -2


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
