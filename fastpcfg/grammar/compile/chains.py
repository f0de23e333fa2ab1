"""A small linear grammar as states, which are its products, and the best chains of unary steps among them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of
from fastpcfg.grammar.compile.closures import Costs

# The arrays in kernels/vector/state_paths.pyx have room for these two.
MOST_STATES = 32
LONGEST_CHAIN = 4
MOST_NODES = 256


class Chains(NamedTuple):
    """By top and foot.

    The tops are each state's operand from the step before, then the root, then each state's operand over one
    word. The feet are the states, then the leaves.
    """

    cost: Floats  # inf where there is no chain
    rank: Ints  # among equal costs the lowest wins, as it has the first terms
    labels: Ints  # of its nodes that a tree shows, from the top down; then -1
    true_costs: Floats  # of its terms, off the grid, but for those that are 0; then 0


def best_chains(costs: Costs, word_first: bool) -> Chains | None:
    """None for a grammar that is too large, or has empty rules or unary cycles."""
    network, terms = costs.network, costs.network.terms
    is_small = 0 < len(network.products) <= MOST_STATES and network.size <= MOST_NODES
    if not is_small or network.empties or network.on_cycle.any():
        return None
    feet = {node: foot for foot, node in enumerate([*network.products, *network.leaves])}
    first = offsets_of(np.bincount(terms.parent, minlength=network.size)).tolist()
    parent, child, whole = terms.parent.tolist(), terms.child.tolist(), costs.whole.tolist()

    @cache
    def below(node: int) -> dict[int, tuple[float, tuple[int, ...]]]:
        best: dict[int, tuple[float, tuple[int, ...]]] = {feet[node]: (0.0, ())} if node in feet else {}
        for term in range(first[node], first[node + 1]):
            for foot, (cost, rest) in below(child[term]).items():
                if whole[term] + cost < best.get(foot, (math.inf,))[0]:
                    best[foot] = whole[term] + cost, (term, *rest)
        return best

    words, rests = (network.left, network.right) if word_first else (network.right, network.left)
    tops = [*rests.tolist(), network.grammar.start_id, *words.tolist()]
    shape, n_labels = (len(tops), len(feet)), len(network.grammar.symbols)
    chains = Chains(
        np.full(shape, np.inf),
        ints(np.full(shape, len(feet))),
        ints(np.full((*shape, LONGEST_CHAIN), -1)),
        np.zeros((*shape, LONGEST_CHAIN)),
    )
    true_cost = (-np.log(terms.weight)).tolist()
    for top, node in enumerate(tops):
        in_order = sorted((chain, foot, cost) for foot, (cost, chain) in below(node).items())
        for rank, (chain, foot, cost) in enumerate(in_order):
            if len(chain) > LONGEST_CHAIN:
                return None
            labels = [parent[term] for term in chain if parent[term] < n_labels]
            paid = [true_cost[term] for term in chain if true_cost[term]]
            chains.cost[top, foot], chains.rank[top, foot] = cost, rank
            chains.labels[top, foot, : len(labels)], chains.true_costs[top, foot, : len(paid)] = labels, paid
    return chains
