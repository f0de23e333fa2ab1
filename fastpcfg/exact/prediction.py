"""What a tight PCFG expects next: its left corners, with left recursion solved once for the grammar."""

from dataclasses import dataclass

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Flags, Floats, Ints, group_starts, ints
from fastpcfg.errors import DivergenceError
from fastpcfg.exact.prefixes import eliminate
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, Edges
from fastpcfg.kernels.graphs import components, group


@dataclass(frozen=True)
class Prediction:
    """Goals, numbered so that each step leads to a later one, and the rules that wait for a left child.

    Those rules are paired by parent and left child: `lefts[i]` has the pairs from `first_pair[i]` on.
    A pair's target is a goal that steps to the right children of its rules.
    """

    start: int
    first_step: Ints
    step_target: Ints
    step_cost: Floats
    lefts: Ints
    wide: int  # the first so many lefts can span more than one word
    first_pair: Ints
    pair_parent: Ints
    pair_target: Ints
    pair_cost: Floats
    leaf_goal: Ints


def build_prediction(costs: Costs) -> Prediction:
    network, rules = costs.network, costs.network.rules
    is_wide = network.above(np.arange(network.products.start, network.products.stop))
    has_words = is_wide | network.above(np.unique(rules.tag))
    # A symbol is sought at its own number, and its whole goal is at `total`.
    steps, total = _without_cycles(*_left_corners(costs, has_words))
    size = int(total.max()) + 1

    binary = (has_words[rules.left] & has_words[rules.right]).nonzero()[0]
    binary = binary[np.lexsort((rules.parent[binary], rules.left[binary], ~is_wide[rules.left[binary]]))]
    parent, left, right = rules.parent[binary], rules.left[binary], rules.right[binary]
    cost = -np.log(rules.weight[binary])
    starts = group_starts(left.astype(np.int64) * size + parent)
    first, sizes = starts[:-1], np.diff(starts)
    # A lone rule needs no goal of its own.
    shared = sizes > 1
    target = np.where(shared, size + shared.cumsum() - 1, right[first])
    steps = Edges.joined(steps, Edges(ints(target.repeat(sizes)), right, cost).take(shared.repeat(sizes)))
    size += int(shared.sum())

    place = np.empty(size, np.int32)
    place[group(size, components(size, steps.child, steps.parent))[1]] = np.arange(size)
    first_step, order = group(size, place[steps.parent])
    first_pair = group_starts(left[first])
    lefts = left[first][first_pair[:-1]]
    return Prediction(
        int(place[network.grammar.start_id]),
        first_step,
        place[steps.child[order]],
        steps.cost[order],
        lefts,
        int(is_wide[lefts].sum()),
        first_pair,
        place[total[parent[first]]],
        place[target],
        np.where(shared, 0.0, cost[first]),
        place[total[network.leaf != NONE]],
    )


def _left_corners(costs: Costs, has_words: Flags) -> tuple[Edges, np.ndarray, np.ndarray]:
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


def _without_cycles(steps: Edges, shortfall: Floats, excess: Floats) -> tuple[Edges, Ints]:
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
