"""What a tight PCFG expects next: its left corners, with left recursion solved once for the grammar."""

from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Floats, Ints, group_starts, ints
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, Edges
from fastpcfg.grammar.compile.left_corners import left_corners, without_cycles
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
    steps, total = without_cycles(*left_corners(costs, has_words))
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
