"""A grammar whose spans can each be held to a demand of their own.

What a span has over it is a chain of symbols, from one that is built of parts or a word up to one that
a wider span uses. Each demand has a layer: its own copies of the symbols, which form only the chains
that meet it. A chart then bars from each span every layer but one. No unary cycle leaves its layer, so
sums stay exact, and each tree that fits has one derivation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, ints, offsets_of
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.grammar.table import RuleTable
from fastpcfg.kernels.graphs import reachable


class Demand(NamedTuple):
    """Sets of the binarized grammar's symbols, as masks."""

    needed: Sequence[Flags]  # the chain has one of each
    may_begin: Flags  # at its bottom
    may_follow: Flags


class Layered(NamedTuple):
    """The binarized grammar's symbols keep their numbers, but only for what they build of parts or a word.

    The tags have one terminal, so a chart's leaves must come from the user's own lexicon.
    """

    grammar: RuleTable
    printed: Ints  # for each symbol, the one whose label it has, or NONE
    layer: Ints  # for each symbol, or NONE
    origin: Ints  # for each rule, the user's rule, or NONE


class _Rows(NamedTuple):
    """Rules of up to two children."""

    parent: np.ndarray
    left: np.ndarray
    right: np.ndarray
    weight: Floats
    origin: np.ndarray

    @classmethod
    def unary(cls, parent: np.ndarray, child: np.ndarray) -> "_Rows":
        none = np.full(len(parent), NONE)
        return cls(parent, child, none, np.ones(len(parent)), none)


def layered(network: Network, demands: Sequence[Demand], top: int) -> Layered:
    """`top` is the number of the whole sentence's demand."""
    rules, size = network.rules, network.rules.n_symbols
    symbols = np.arange(size)
    # After the bottoms come the operands, which hold any layer's symbol, and then the empty symbols.
    operand, empty = np.append(symbols + size, NONE), np.append(symbols + 2 * size, NONE)
    nullable = np.append(network.empty != NONE, True)
    binary, tags = np.flatnonzero(rules.right != NONE), np.flatnonzero(network.leaf != NONE)

    def rows(chosen: np.ndarray, parent: np.ndarray, left: np.ndarray, right: np.ndarray) -> _Rows:
        return _Rows(parent, left, right, rules.weight[chosen], rules.origin[chosen])

    vanishing = np.flatnonzero(nullable[rules.left] & nullable[rules.right])
    blocks = [
        rows(binary, rules.parent[binary], operand[rules.left[binary]], operand[rules.right[binary]]),
        rows(vanishing, *(empty[side[vanishing]] for side in (rules.parent, rules.left, rules.right))),
    ]
    # A step is a rule whose one child has the parent's span, since the other is missing or empty.
    by_left = np.flatnonzero((rules.left != NONE) & nullable[rules.right])
    by_right = binary[nullable[rules.left[binary]]]
    step, child = np.append(by_left, by_right), np.append(rules.left[by_left], rules.right[by_right])
    is_built = np.zeros(size, bool)
    is_built[rules.parent[binary]] = is_built[tags] = True

    printed, layer = [np.full(2 * size, NONE), symbols], [np.full(3 * size, NONE)]
    start = NONE
    for number, demand in enumerate(demands):
        chains, first = _chains(demand, is_built, rules.parent[step], child), sum(map(len, printed))
        taken, on_left, below = step[chains.step], chains.step < len(by_left), first + chains.below
        left = np.where(on_left, below, empty[rules.left[taken]])
        right = np.where(on_left, empty[rules.right[taken]], below)
        blocks += [
            _Rows.unary(first + chains.bottoms, chains.symbol[chains.bottoms]),
            rows(taken, first + chains.above, left, right),
            _Rows.unary(operand[chains.symbol[chains.tops]], first + chains.tops),
        ]
        # One more copy of the start symbol, without rules, stands in if no chain of it meets the demand.
        printed.append(np.append(chains.symbol, network.grammar.start_id))
        layer.append(np.full(len(printed[-1]), number))
        if number == top:
            tops = np.append(chains.tops, len(chains.symbol))
            start = first + int(tops[printed[-1][tops] == network.grammar.start_id][0])

    table = _Rows(*map(np.concatenate, zip(*blocks)))
    children = np.column_stack((table.left, table.right))
    grammar = RuleTable.from_arrays(
        range(sum(map(len, printed))),
        ["word"],
        start,
        np.append(table.parent, tags),
        offsets_of(np.append((children != NONE).sum(axis=1), np.ones(len(tags), int))),
        np.append(children[children != NONE], np.full(len(tags), ~0)),
        np.append(table.weight, np.ones(len(tags))),
        weighted=True,
    )
    origin = np.append(table.origin, np.full(len(tags), NONE))
    return Layered(grammar, ints(np.concatenate(printed)), ints(np.concatenate(layer)), ints(origin))


class _Chains(NamedTuple):
    """Copies of symbols, those that begin and end a chain, and the steps between them."""

    symbol: np.ndarray
    bottoms: np.ndarray
    tops: np.ndarray
    step: np.ndarray
    above: np.ndarray
    below: np.ndarray


def _chains(demand: Demand, is_built: Flags, parent: Ints, child: Ints) -> _Chains:
    """A symbol has a copy for each set of needs that are met up to it, if some whole chain has that copy."""
    size, states = len(is_built), 1 << len(demand.needed)
    meets = sum((needed * (1 << bit) for bit, needed in enumerate(demand.needed)), np.zeros(size, int))
    beginning = np.flatnonzero(is_built & demand.may_begin)
    bottoms, tops = meets[beginning] * size + beginning, (states - 1) * size + np.arange(size)
    allowed = np.flatnonzero(demand.may_follow[parent])
    step, state = np.tile(allowed, states), np.arange(states).repeat(len(allowed))
    above, below = (state | meets[parent[step]]) * size + parent[step], state * size + child[step]

    def reached(ends: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> Flags:
        outside = states * size
        sources, targets = np.append(sources, np.full(len(ends), outside)), np.append(targets, ends)
        return reachable(outside + 1, ints(sources), ints(targets), outside)[:outside]

    kept = reached(bottoms, below, above) & reached(tops, above, below)
    number, used = kept.cumsum() - 1, kept[above] & kept[below]
    ends = number[bottoms[kept[bottoms]]], number[tops[kept[tops]]]
    return _Chains(np.flatnonzero(kept) % size, *ends, step[used], number[above[used]], number[below[used]])
