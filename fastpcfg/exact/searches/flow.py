"""Values carried up and down a network, without regard to any sentence."""

from functools import cached_property

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.exact.context import settle
from fastpcfg.grammar.compile.closures import Costs
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.graphs import components, group

# The commonest tags are told apart as neighbours, and the others share these columns.
COLUMNS = 96
# Sums are only guides, and those of a weighted grammar may diverge, so they are cut short.
SUM_ROUNDS = 40
NEIGHBOUR_ROUNDS = 10
# No guess is 0, so that a guided search can still reach every tree.
RAREST = 1e-30


def symbol_of_node(network: Network) -> Ints:
    """The symbol that each symbol, leaf and entry stands for, and 0 for other nodes."""
    symbol = np.zeros(network.size + 1, np.int32)
    symbols = np.arange(network.rules.n_symbols)
    symbol[network.leaf] = symbol[network.entry] = symbol[symbols] = symbols
    return symbol[:-1]


class Flow:
    """A network's edges with a factor for each: weights if `summing`, or else costs.

    A product hands on to one operand with the factor `inside` of the other.
    """

    def __init__(
        self, costs: Costs, parent: Ints, child: Ints, factor: Floats, inside: Floats, summing: bool
    ):
        network = self.network = costs.network
        self.summing = summing
        self.zero, self.one = (0.0, 1.0) if summing else (np.inf, 0.0)
        self.products = ints(network.products)
        self._parent = np.concatenate((parent, self.products))
        self._to_left = np.concatenate((child, network.left)), np.concatenate((factor, inside[network.right]))
        self._to_right = (
            np.concatenate((child, network.right)),
            np.concatenate((factor, inside[network.left])),
        )
        self._to_both = (
            np.concatenate((self._parent, self.products)),
            np.concatenate((self._to_left[0], network.right)),
            np.concatenate((self._to_left[1], inside[network.left])),
        )

    def _settled(self, table: Floats, target: Ints, source: Ints, factor: Floats) -> Floats:
        first, by_target = group(len(table), target)
        order = group(len(table), components(len(table), target, source))[1]
        rounds = (SUM_ROUNDS if table.shape[1] == 1 else NEIGHBOUR_ROUNDS) if self.summing else len(table) + 1
        settle(table, order, first, source[by_target], factor[by_target], self.summing, rounds)
        return table

    @cached_property
    def outside(self) -> Floats:
        """What lies outside each node, over all contexts."""
        table = np.full((self.network.size, 1), self.zero)
        table[self.network.grammar.start_id] = self.one
        parent, child, factor = self._to_both
        return self._settled(table, child, parent, factor)[:, 0]

    def beside(self, column: Ints, leaf_values: Floats) -> tuple[Floats, Floats]:
        """`outside` by the column of the leaf on the left, and by that on the right. The last is for none."""
        network = self.network
        plus, times = (np.add, np.multiply) if self.summing else (np.minimum, np.add)
        shape = network.size, int(column.max(initial=0)) + 2
        tables = []
        for sibling, operand, facing, away in (
            (network.left, network.right, self._to_right, self._to_left),
            (network.right, network.left, self._to_left, self._to_right),
        ):
            ends = np.full(shape, self.zero)
            ends[network.leaves, column] = leaf_values
            ends = self._settled(ends, self._parent, *facing)
            table = np.full(shape, self.zero)
            table[network.grammar.start_id, -1] = self.one
            plus.at(table, operand, times(ends[sibling], self.outside[self.products, None]))
            tables.append(self._settled(table, away[0], self._parent, away[1]))
        return tables[0], tables[1]


class Usage:
    """How often each node and edge occurs in a tree, if each symbol's weights are taken as probabilities."""

    def __init__(self, costs: Costs) -> None:
        network = self.network = costs.network
        self.costs = costs
        edges = costs.edges(closed=False)
        self.edges = parent, child, cost = edges.take(edges.cost < np.inf)
        weight, n_symbols = np.exp(-cost.clip(-60, 60)), network.rules.n_symbols

        # Only symbols are normalized: other nodes pass their whole weight on.
        mass = np.ones(network.size)
        words = np.bincount(network.rules.tag, network.rules.lexical_weight.clip(RAREST, 1e30), n_symbols)
        mass[network.leaves] = np.maximum(words[network.leaf >= 0], RAREST)
        for _ in range(2):
            totals = np.bincount(parent, weight * mass[child], network.size)
            mass[network.products.stop :] = np.maximum(totals[network.products.stop :], RAREST)
            mass[network.products] = mass[network.left] * mass[network.right]
        weight *= mass[child]
        share = weight / np.bincount(parent, weight)[parent]

        self.flow = Flow(costs, parent, child, share, np.ones(network.size), summing=True)
        self.counts = np.maximum(self.flow.outside, RAREST)
        self.edge_counts = np.maximum(self.counts[parent] * share, RAREST)
        self.leaf_mass = mass[network.leaves]

    @cached_property
    def column(self) -> Ints:
        """Of each leaf."""
        rank = (-self.counts[self.network.leaves]).argsort(kind="stable").argsort()
        return ints(np.where(rank < COLUMNS, rank, COLUMNS // 2 + rank % (COLUMNS // 2)))
