"""Empty rules and unary cycles, solved once for a grammar.

Values are costs, that is minus log weights, so that none underflows. A sum that diverges is -inf.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, group_starts, ints, offsets_of, owners
from fastpcfg.errors import DivergenceError, LimitError
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.grammar.equations import least_solution
from fastpcfg.kernels.graphs import reachable
from fastpcfg.kernels.inputs import GRID

# A cycle this close to weight 1 has that weight but for rounding.
ROUNDING = 1e-12


class Edges(NamedTuple):
    parent: Ints
    child: Ints
    cost: Floats

    def take(self, chosen: np.ndarray | slice) -> "Edges":
        return Edges._make(np.ascontiguousarray(column[chosen]) for column in self)

    @classmethod
    def joined(cls, *parts: "Edges") -> "Edges":
        return cls._make(map(np.concatenate, zip(*parts)))


@dataclass(frozen=True)
class Costs:
    """A network's weights in one semiring: the best tree's, or the sum over trees."""

    network: Network
    summing: bool
    own: Floats  # of each term
    empty: Floats  # of each node if it is an empty one, or else 0; then a 0 that NONE indexes

    @cached_property
    def whole(self) -> Floats:
        """Of each term with its empty siblings."""
        terms = self.network.terms
        return self.own + self.empty.take(terms.before) + self.empty.take(terms.after)

    @cached_property
    def chains(self) -> Edges:
        """For each two symbols on one unary cycle, all ways from the first down to the second."""
        terms, blocks = self.network.terms, [Edges(ints([]), ints([]), np.empty(0))]
        for members, chosen in cycles(self.network):
            if len(members) > limits.CYCLE_SYMBOLS:
                raise LimitError(
                    f"{len(members):,} symbols derive each other by unary rules; "
                    f"sums over trees allow {limits.CYCLE_SYMBOLS:,}"
                )
            steps = np.full((len(members), len(members)), np.inf)
            cells = members.searchsorted(terms.parent[chosen]), members.searchsorted(terms.child[chosen])
            closure = _sum_chains if self.summing else _best_chains
            closed = closure(steps, cells, self.whole[chosen])
            blocks.append(Edges(members.repeat(len(members)), np.tile(members, len(members)), closed.ravel()))
        return Edges.joined(*blocks)

    @cached_property
    def closing(self) -> Edges:
        """Terms that give each symbol on a cycle its value at once, from the cycle's entries."""
        top, bottom, cost = self.chains
        entry = self.network.entry[bottom]
        kept = (entry != NONE) & (cost < np.inf)
        return Edges(top[kept], entry[kept], cost[kept])

    def edges(self, closed: bool) -> Edges:
        """The terms of nodes that span words, by parent. Closed ones have no cycles."""
        network, terms = self.network, self.network.terms
        kept = terms.child != NONE
        if not (closed and network.on_cycle.any()):
            return Edges(terms.parent[kept], terms.child[kept], self.whole[kept])
        kept &= ~np.isin(terms.parent, terms.parent[network.on_cycle])
        plain = Edges(terms.parent[kept], terms.child[kept], self.whole[kept])
        edges = Edges.joined(plain, self.closing)
        return edges.take(edges.parent.argsort(kind="stable"))


def cycles(network: Network) -> Iterator[tuple[Ints, np.ndarray]]:
    """Each set of symbols that derive each other by unary steps, with the terms that are those steps."""
    steps = network.on_cycle.nonzero()[0]
    component = network.component[network.terms.parent[steps]]
    order = component.argsort(kind="stable")
    for chosen in np.split(steps[order], group_starts(component[order])[1:])[:-1]:
        yield np.unique(network.terms.parent[chosen]), chosen


def steps_between(costs: Costs, shown: Ints) -> Edges:
    """In sums, all ways from each of these nodes down to the next of them on the same span."""
    terms, is_shown = costs.network.terms, set(shown.tolist())
    leads_there = costs.network.above(shown)[terms.child]
    has_parent = np.isin(terms.parent, np.append(shown, terms.child[leads_there]))
    down: dict[int, dict[int, float]] = defaultdict(dict)
    up: dict[int, dict[int, None]] = defaultdict(dict)

    def add(parent: int, child: int, cost: float) -> None:
        known = down[parent].get(child)
        down[parent][child], up[child][parent] = cost if known is None else -np.logaddexp(-known, -cost), None

    chosen = leads_there & has_parent & np.isfinite(costs.whole)
    for step in zip(*(column[chosen].tolist() for column in (terms.parent, terms.child, costs.whole))):
        add(*step)
    for hidden in [node for node in down if node not in is_shown]:
        children, parents = down.pop(hidden), up.pop(hidden, {})
        stay = _any_number_of(children.pop(hidden, np.inf))
        for child in children:
            del up[child][hidden]
        for parent in parents.keys() - {hidden}:
            before = down[parent].pop(hidden)
            # A loop that diverges is in no tree of a sentence whose sum does not.
            for child, after in children.items() if stay > -np.inf else ():
                add(parent, child, before + stay + after)
    steps = [
        (parent, child, cost) for parent in down for child, cost in down[parent].items() if child in is_shown
    ]
    parent, child, cost = np.array(steps).reshape(-1, 3).T
    return Edges(ints(parent), ints(child), cost)


def _any_number_of(loop: float) -> float:
    return np.log(-np.expm1(-loop)) if loop > ROUNDING else -np.inf


def best_costs(network: Network) -> Costs:
    """Costs on a grid, on which sums are exact and so ties are true ties."""
    terms = network.terms
    own = np.ceil(np.log(terms.weight) * -GRID)
    # One step of the grid for each rule makes every cycle dearer than none, and shorter trees win ties.
    own += terms.origin != NONE
    own /= GRID
    empty = np.zeros(network.size + 1)
    if network.empties:
        empty[network.empties.start : -1] = np.inf
        _settle(network, own, empty, (terms.child == NONE).nonzero()[0], terms.before, terms.after)
    costs = Costs(network, False, own, empty)
    if np.count_nonzero(network.on_cycle) and costs.whole[network.on_cycle].min() < 0:
        whole = costs.whole.copy()
        steps, none = network.on_cycle.nonzero()[0], np.full_like(terms.child, NONE)
        _settle(network, whole, np.zeros(network.size + 1), steps, terms.child, none)
        costs = Costs(network, False, np.where(whole == np.inf, np.inf, own), empty)
    return costs


def summed_costs(network: Network, weights: Floats | None = None) -> Costs:
    """Costs for sums over trees, with other weights for the terms if they are given."""
    weights = network.terms.weight if weights is None else weights
    empty = np.zeros(network.size + 1)
    if network.empties:
        chosen, lhs, offsets, rhs = empty_equations(network)
        totals = least_solution(len(network.empties), lhs, offsets, rhs, weights[chosen])
        empty[network.empties.start : -1] = -np.log(np.maximum(totals, np.finfo(float).smallest_subnormal))
    return Costs(network, True, -np.log(weights), empty)


def empty_equations(network: Network) -> tuple[np.ndarray, Ints, Ints, Ints]:
    """The terms of the empty nodes, and then the same as rules over those nodes, counted from 0."""
    terms, first = network.terms, network.empties.start
    chosen = (terms.child == NONE).nonzero()[0]
    children = np.column_stack((terms.before[chosen], terms.after[chosen]))
    offsets = offsets_of((children != NONE).sum(axis=1))
    return chosen, terms.parent[chosen] - first, offsets, children[children != NONE] - first


def _best_chains(steps: Floats, cells: tuple[np.ndarray, np.ndarray], costs: Floats) -> Floats:
    np.minimum.at(steps, cells, costs)
    return _eliminate(steps, np.minimum, lambda loop: 0.0)


def _sum_chains(steps: Floats, cells: tuple[np.ndarray, np.ndarray], costs: Floats) -> Floats:
    gains = -steps
    np.logaddexp.at(gains, cells, -costs)
    with np.errstate(invalid="ignore"):
        closed = _eliminate(-gains, lambda a, b: -np.logaddexp(-a, -b), _any_number_of)
    # Each symbol reaches every other, so one divergent loop is on a way between any two.
    return closed if np.isfinite(closed).all() else np.full_like(closed, -np.inf)


def _eliminate(
    steps: Floats, plus: Callable[[Floats, Floats], Floats], star: Callable[[float], float]
) -> Floats:
    """Kleene's algorithm: the cost of all paths, the empty one included, between each two symbols."""
    for via in range(len(steps)):
        steps = plus(steps, steps[:, via, None] + (star(steps[via, via]) + steps[via]))
    np.fill_diagonal(steps, plus(steps.diagonal(), np.zeros(len(steps))))
    return steps


def _settle(
    network: Network, cost: Floats, least: Floats, chosen: np.ndarray, one: Ints, other: Ints
) -> None:
    """Bellman-Ford over the chosen terms, whose children are `one` and `other`; lowers `least` in place.

    A cycle that gains weight is an error, unless no tree can hold it: then its terms get infinite cost.
    """
    parent, start = network.terms.parent, least.copy()
    last_term = np.full(len(least), NONE)
    rounds = 0
    while True:
        offers = cost[chosen] + least[one[chosen]] + least[other[chosen]]
        better = offers < least[parent[chosen]]
        if not better.any():
            return
        np.minimum.at(least, parent[chosen], offers)
        winners = chosen[better & (offers == least[parent[chosen]])]
        last_term[parent[winners]] = winners
        rounds += 1
        # Looking for a cycle walks all that is below the node, so it is done ever more rarely.
        if rounds.bit_count() == 1 and (cycle := _find_cycle(last_term, int(parent[winners[0]]), one, other)):
            _refuse_if_used(network, last_term[cycle])
            cost[last_term[cycle]] = np.inf
            least[:], last_term[:], rounds = start, NONE, 0


def _find_cycle(last_term: np.ndarray, node: int, one: Ints, other: Ints) -> list[int]:
    """A cycle below the node among the terms that last lowered each cost. Such a cycle gains weight."""
    path: dict[int, Iterator[int]] = {NONE: iter([node])}
    finished = {NONE}
    while path:
        child = next(path[next(reversed(path))], None)
        if child is None:
            finished.add(path.popitem()[0])
        elif child not in finished and last_term[child] != NONE:
            if child in path:
                return list(path)[list(path).index(child) :]
            path[child] = iter((int(one[last_term[child]]), int(other[last_term[child]])))
    return []


def _refuse_if_used(network: Network, cycle: np.ndarray) -> None:
    grammar, origin = network.grammar, network.terms.origin[cycle]
    rules = origin[origin != NONE]
    owner = owners(grammar.offsets)
    edge = (grammar.rhs >= 0) & (grammar.weights[owner] > 0)
    used = reachable(len(grammar.symbols), grammar.lhs[owner[edge]], grammar.rhs[edge], grammar.start_id)
    if used[grammar.lhs[rules[0]]]:
        shown = "; ".join(str(grammar.rule(rule)) for rule in rules[:10])
        raise DivergenceError(
            f"there is no best tree: each turn round the cycle {shown} multiplies the weight by more than 1"
        )
