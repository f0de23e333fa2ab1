"""A grammar indexed for columns that are built a word at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints, group_starts, ints
from fastpcfg.earley.tables import children_first, places
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, Edges
from fastpcfg.grammar.compile.left_corners import left_corners, without_cycles
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.graphs import group


class Steps(NamedTuple):
    """Those from n are `first[n]:first[n + 1]`."""

    first: Ints
    target: Ints
    cost: Floats


@dataclass(frozen=True)
class Transitions:
    """Words pass up through *rows*, children first, and expectations down through *goals*, parents first.

    Rows are the network's symbols, leaves and entries; a hook for the right children of the rules with one
    parent and one left child; and `accept`, which is the whole sentence. Without `weighted`, costs mean
    nothing and steps may go round cycles.
    """

    weighted: bool
    row: Ints  # of each node
    root: int
    accept: int
    leaves: Ints  # their rows
    empty_cost: float  # of the sentence without words
    uses: Steps  # from a row to those that it makes up alone
    joins: Steps  # from a left child to the row that is then awaited
    join_parent: Ints
    corners: Steps  # between goals
    sought: Ints  # for each row, the goal that waiting for it adds to
    expected: Ints  # and the goal at which all its expectations arrive


def recognizing(network: Network) -> Transitions:
    """For a grammar without useless rules."""
    return _build(
        Costs(network, True, np.zeros(len(network.terms.parent)), np.zeros(network.size + 1)), False
    )


def predicting(costs: Costs) -> Transitions:
    """For the summed costs of a tight PCFG."""
    return _build(costs, True)


def _build(costs: Costs, weighted: bool) -> Transitions:
    network, rules = costs.network, costs.network.rules
    n_symbols, start = rules.n_symbols, network.grammar.start_id
    has_words = network.above(np.append(np.unique(rules.tag), ints(network.products)))
    corners, shortfall, excess = left_corners(costs, has_words)
    total = ints(np.arange(n_symbols))
    if weighted:
        corners, total = without_cycles(corners, shortfall, excess)

    binary = (has_words[rules.left] & has_words[rules.right]).nonzero()[0]
    binary = binary[np.lexsort((rules.parent[binary], rules.left[binary]))]
    parent, left, right = rules.parent[binary], rules.left[binary], rules.right[binary]
    cost = -np.log(rules.weight[binary])
    starts = group_starts(left.astype(np.int64) * n_symbols + parent)
    first, sizes = starts[:-1], np.diff(starts)
    # A lone rule needs no hook.
    is_hooked, hook = sizes > 1, (sizes > 1).cumsum() - 1
    hooked = Edges(hook.repeat(sizes), right, cost).take(is_hooked.repeat(sizes))
    added = np.arange(is_hooked.sum() + 1)  # the hooks, and then `accept`
    n_rows, n_goals = network.size + len(added), int(total.max()) + 1 + len(added)

    # The symbol that each symbol, leaf or entry stands for.
    symbol = np.append(np.arange(n_symbols), np.full(network.size - n_symbols, NONE))
    for node_of in network.leaf, network.entry:
        symbol[node_of[node_of != NONE]] = (node_of != NONE).nonzero()[0]
    uses = costs.edges(closed=weighted)
    uses = uses.take((symbol[uses.parent] != NONE) & (symbol[uses.child] != NONE) & (uses.cost < np.inf))
    uses = Edges.joined(uses, hooked._replace(parent=hooked.parent + network.size))
    corners = Edges.joined(corners, hooked._replace(parent=hooked.parent + n_goals - len(added)))
    row = places(children_first(n_rows, uses.parent, uses.child))
    goal = places(children_first(n_goals, corners.child, corners.parent))
    by_row = places(row)

    awaited = np.where(is_hooked, network.size + hook, right[first])
    receiver = np.where(network.entry != NONE, network.entry, np.arange(n_symbols))[parent[first]]
    joins, order = _steps(n_rows, row[left[first]], row[awaited], np.where(is_hooked, 0.0, cost[first]))
    return Transitions(
        weighted,
        row,
        root=int(row[start]),
        accept=int(row[-1]),
        leaves=row[network.leaves.start : network.leaves.stop],
        empty_cost=np.inf if network.empty[start] == NONE else max(0.0, costs.empty[network.empty[start]]),
        uses=_steps(n_rows, row[uses.child], row[uses.parent], uses.cost)[0],
        joins=joins,
        join_parent=row[receiver[order]],
        corners=_steps(n_goals, goal[corners.parent], goal[corners.child], corners.cost)[0],
        sought=goal[np.append(symbol, added + n_goals - len(added))[by_row]],
        expected=goal[np.append(total[symbol], added + n_goals - len(added))[by_row]],
    )


def _steps(size: int, source: Ints, target: Ints, cost: Floats) -> tuple[Steps, Ints]:
    first, order = group(size, source)
    return Steps(first, target[order], cost[order]), order
