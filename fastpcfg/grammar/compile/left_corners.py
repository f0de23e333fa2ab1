"""What can begin each symbol, with left recursion solved once for the grammar."""

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Flags, Floats, Ints, group_starts, ints
from fastpcfg.errors import DivergenceError
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, Edges
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.elimination import eliminate
from fastpcfg.kernels.graphs import components, group


def left_corners(costs: Costs, has_words: Flags) -> tuple[Edges, np.ndarray, np.ndarray]:
    """Steps from each symbol to a child that holds its first word.

    Then, for each symbol, the weight of its rules that give no step, and of those that give a second.
    """
    network, rules, size = costs.network, costs.network.rules, costs.network.rules.n_symbols
    cost = -np.log(rules.weight)
    direct = has_words[rules.left]
    skipping = (has_words[rules.right] & (network.empty[rules.left] != NONE)).nonzero()[0]
    past_empty = Edges(
        rules.parent[skipping],
        rules.right[skipping],
        cost[skipping] + costs.empty[network.empty[rules.left[skipping]]],
    )
    # A left child without words is always empty, so the step past it is its rule's only one.
    stepless = ~direct & ~has_words[rules.right]
    shortfall = np.bincount(
        np.append(rules.parent[stepless], rules.tag),
        np.append(rules.weight[stepless], rules.lexical_weight),
        size,
    )
    excess = np.bincount(past_empty.parent, np.exp(-past_empty.cost) * direct[skipping], size)
    return Edges.joined(Edges(rules.parent, rules.left, cost).take(direct), past_empty), shortfall, excess


def without_cycles(steps: Edges, shortfall: Floats, excess: Floats) -> tuple[Edges, Ints]:
    """Steps with the same sums over paths, and the node at which the sum arrives for each symbol."""
    steps, size = _merged(steps), len(shortfall)
    component = components(size, steps.parent, steps.child)
    on_cycle = component[steps.parent] == component[steps.child]
    inner, outer = steps.take(on_cycle), steps.take(~on_cycle)
    # Symbols with few neighbours go first, which adds the fewest steps.
    degree = np.bincount(inner.parent, minlength=size) * np.bincount(inner.child, minlength=size)
    members = ints(degree.argsort(kind="stable")[size - np.count_nonzero(degree) :])
    count, rank = len(members), np.full(size, NONE, np.int32)
    rank[members] = np.arange(count)

    rows = [Edges(rank[inner.parent], rank[inner.child], inner.cost)]
    rows.append(Edges(rank[outer.parent], np.full_like(outer.child, count), outer.cost))
    for column, weights in enumerate((shortfall, excess), count):
        symbols = weights.nonzero()[0]
        rows.append(Edges(rank[symbols], np.full(len(symbols), column, np.int32), -np.log(weights[symbols])))
    matrix = Edges.joined(*rows)
    matrix = matrix.take(matrix.parent != NONE)
    first, order = group(count, matrix.parent)
    rising, stays, falling = eliminate(first, matrix.child[order], matrix.cost[order], limits.CHART_BYTES)
    if not np.isfinite(stays).all():
        raise DivergenceError("a cycle of left corners and empty rules is too close to weight 1 to be summed")

    total = ints(np.arange(size))
    total[members] = size + np.arange(count)
    up, down = Edges(*rising).take(rising[1] < count), Edges(*falling)
    acyclic = Edges.joined(
        Edges(members[up.parent], members[up.child], up.cost),
        Edges(members, total[members], stays),
        Edges(size + down.parent, size + down.child, down.cost),
        outer._replace(parent=total[outer.parent]),
    )
    return acyclic, total


def _merged(steps: Edges) -> Edges:
    key = steps.parent.astype(np.int64) << 32 | steps.child
    order = key.argsort(kind="stable")
    first = group_starts(key[order])[:-1]
    return steps.take(order[first])._replace(cost=-np.logaddexp.reduceat(-steps.cost[order], first))


def emitted(network: Network, leaves: Floats) -> Floats:
    """The probability that each terminal comes next, from that of each leaf."""
    rules = network.rules
    weights = leaves[network.leaf[rules.tag] - network.leaves.start] * rules.lexical_weight
    return np.bincount(rules.terminal, weights, len(network.grammar.terminals)).astype(float)
