"""A network as straight-line work for the vector kernels, with what is redundant taken out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, group_starts, ints
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs, Edges
from fastpcfg.kernels.graphs import components, reachable, sweep

ANY_WIDTH = 1 << 29
# Each round merges rows one level further up; later ones find little.
MERGE_ROUNDS = 5
# The kernel works on this many products of one left operand at once.
SHARING = 4
# The least width of each stage's spans. The last stage fills only the initial rows.
STAGE_WIDTHS = 1, 2, 3, 3


@dataclass(frozen=True)
class Schedule:
    """On each span, a kernel computes all the products, and then the sums in order.

    A node's cost is that of row `row[node]`, plus `offset[node]`, plus `join_cost` for each word after
    the first. Rows below `kept` stay in the chart; the others are products that only the same span
    reads. Those of them below `worth_keeping` have many splits, so they are slow for a reader to redo.
    Nothing fills a row on spans narrower than `narrowest` (1, 2 or 3) or wider than `widest`.
    """

    mirrored: bool
    row: Ints
    offset: Floats
    join_cost: float
    kept: int
    worth_keeping: int
    narrowest: Ints
    widest: Ints
    initial: Flags  # of each row: whether a tree can use it on a span that starts where the kernel does
    leaf_rows: Ints
    left_rows: Ints  # the left operands, which the kernel also stores by start; those of any width first
    runs: Ints  # of like products: start, end, how many in a row share their left operand, and if initial
    product_left_index: Ints  # into left_rows
    product_row: Ints
    product_left: Ints
    product_right: Ints
    product_cost: Floats
    stages: Ints  # where the sums start for spans of one word, of two, of more, and of more if initial
    sum_runs: Ints  # of sums that do not read each other: start, end, and the number of terms in each
    run_stages: Ints  # where each stage starts among those runs
    sum_row: Ints
    sum_start: Ints
    term_row: Ints
    term_cost: Floats

    def filled_at(self, stage: int) -> Flags:
        return _filled(self.narrowest, self.widest, self.initial, stage)

    def terms_at(self, stage: int) -> Edges:
        first, last = self.stages[stage : stage + 2]
        starts = self.sum_start[first : last + 1]
        terms = slice(starts[0], starts[-1])
        parents = self.sum_row[first:last].repeat(np.diff(starts))
        return Edges(parents, self.term_row[terms], self.term_cost[terms])


def build_schedule(costs: Costs, purpose: Literal["values", "gradients"]) -> Schedule:
    """For gradients, every node keeps a derivative of its own, and every row is kept."""
    circuit = _Circuit(costs)
    circuit.merge(circuit.equal_products())
    for _ in range(MERGE_ROUNDS):
        circuit.merge(circuit.copies(exclusive=purpose == "gradients"))
        if purpose == "values" and not circuit.merge(circuit.equal_sums()) + circuit.merge(
            circuit.equal_products()
        ):
            break
    circuit.sort_children_first()
    join_cost = 0.0 if costs.summing else circuit.make_costs_nonnegative()
    return _lay_out(circuit, join_cost, keep_all=purpose == "gradients")


# Nodes that can go: each is another node plus a cost.
Merges = tuple[Ints, Ints, Floats]


class _Circuit:
    """Sums and products under rewriting. `row` and `offset` say what each node has become."""

    def __init__(self, costs: Costs) -> None:
        network = self.network = costs.network
        self.size = network.size
        edges = costs.edges(closed=True)
        self.parent, self.child, self.cost = edges.take(edges.cost < np.inf)
        self.product = ints(np.arange(network.products.start, network.products.stop))
        self.left, self.right = (
            (network.right, network.left) if network.mirrored else (network.left, network.right)
        )
        self.constant = np.zeros(len(self.product))
        self.row, self.offset = ints(np.arange(self.size)), np.zeros(self.size)

    def equal_products(self) -> Merges:
        first = _first_equal(self.left.astype(np.int64) * self.size + self.right)
        return self.product, self.product[first], self.constant - self.constant[first]

    def copies(self, exclusive: bool) -> Merges:
        """Sums of one term; if `exclusive`, only of a child that nothing else reads."""
        lone = np.bincount(self.parent, minlength=self.size)[self.parent] == 1
        if exclusive:
            read = np.concatenate(
                (self.child, self.left, self.right, [self.row[self.network.grammar.start_id]])
            )
            lone &= np.bincount(read, minlength=self.size)[self.child] == 1
        return self.parent[lone], self.child[lone], self.cost[lone]

    def equal_sums(self) -> Merges:
        """Sums whose terms are the same but for one common factor, found by a 64-bit hash."""
        starts = group_starts(self.parent)
        least = np.minimum.reduceat(self.cost, starts[:-1])
        excess = np.rint((self.cost - least.repeat(np.diff(starts))) * 2.0**44).view(np.uint64)
        first = _first_equal(np.add.reduceat(_mix(_mix(excess) + self.child.astype(np.uint64)), starts[:-1]))
        sums = self.parent[starts[:-1]]
        return sums, sums[first], least - least[first]

    def merge(self, merges: Merges) -> int:
        nodes, targets, costs = merges
        target, extra = ints(np.arange(self.size)), np.zeros(self.size)
        target[nodes], extra[nodes] = targets, costs
        stays = target == np.arange(self.size)
        if stays.all():
            return 0
        while not stays[target].all():
            target, extra = target[target], extra + extra[target]
        terms, products = stays[self.parent], stays[self.product]
        child, left, right = self.child[terms], self.left[products], self.right[products]
        self.parent, self.child, self.cost = (
            self.parent[terms],
            target[child],
            self.cost[terms] + extra[child],
        )
        self.product, self.left, self.right = self.product[products], target[left], target[right]
        self.constant = self.constant[products] + extra[left] + extra[right]
        self.row, self.offset = target[self.row], self.offset + extra[self.row]
        return self.size - int(stays.sum())

    def sort_children_first(self) -> None:
        order = components(self.size, self.parent, self.child)[self.parent].argsort(kind="stable")
        self.parent, self.child, self.cost = self.parent[order], self.child[order], self.cost[order]

    def least_above(self, sources: np.ndarray | range, cost: Floats) -> Floats:
        """The least cost of each node's way down, through sums, to one of the sources."""
        least = np.full(self.size, np.inf)
        least[sources] = 0
        return sweep(least, self.parent, self.child, cost)

    def reaches(self, sources: np.ndarray | range) -> Flags:
        return self.least_above(sources, np.zeros(len(self.cost))) == 0

    def make_costs_nonnegative(self) -> float:
        """Moves cost from sums to the products above them, and returns what each product then gives up."""
        least = self.least_above(np.append(self.product, ints(self.network.leaves)), self.cost)
        least[least == np.inf] = 0
        self.cost = np.maximum(self.cost + least[self.child] - least[self.parent], 0)
        self.constant = self.constant + least[self.left] + least[self.right]
        self.offset = self.offset + least[self.row]
        join_cost = float(self.constant.min()) if len(self.constant) else 0.0
        self.constant -= join_cost
        return join_cost

    def initial(self) -> Flags:
        """The root, the left operands, and all below them on one span, before or after rewriting."""
        network, terms = self.network, self.network.terms
        tops = np.append(network.right if network.mirrored else network.left, network.grammar.start_id)
        spanning = terms.child != NONE
        nodes = _below(self.size, tops, terms.parent[spanning], terms.child[spanning])
        return _below(self.size, self.row[nodes], self.parent, self.child)

    def widths(self) -> tuple[Ints, Ints]:
        one, several = self.reaches(self.network.leaves), self.reaches(self.product)
        more = self.reaches(self.product[several[self.left] | several[self.right]])
        # A sum of one word or of three must be filled for two as well, so it needs a term there.
        downwards = Edges(self.child, self.parent, np.zeros(len(self.cost))).take(slice(None, None, -1))
        gaps = one & more & ~self.reaches(self.product[one[self.left] & one[self.right]])
        under_gap = sweep(np.where(gaps, 0, np.inf), *downwards) == 0
        two = self.reaches(self.product[(one[self.left] & one[self.right]) | under_gap[self.product]])
        return ints(np.select([one, two], [1, 2], 3)), ints(np.select([more, two, one], [ANY_WIDTH, 2, 1], 0))


def _below(size: int, tops: np.ndarray, parent: Ints, child: Ints) -> Flags:
    sources, targets = np.append(parent, np.full(len(tops), size)), np.append(child, tops)
    return reachable(size + 1, ints(sources), ints(targets), size)[:size]


def _first_equal(keys: np.ndarray) -> np.ndarray:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def _mix(bits: np.ndarray) -> np.ndarray:
    for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
        bits = (bits ^ bits >> np.uint64(29)) * np.uint64(multiplier) + np.uint64(1)
    return bits ^ bits >> np.uint64(32)


def _lay_out(circuit: _Circuit, join_cost: float, keep_all: bool) -> Schedule:
    """Orders the work so that loops of equal length follow each other and memory is read in sequence."""
    narrowest, widest = circuit.widths()
    initial = circuit.initial()
    order, runs = _runs(circuit, narrowest, widest, initial)
    product, left, right = circuit.product[order], circuit.left[order], circuit.right[order]
    is_narrow = widest[left] < ANY_WIDTH
    lefts, left_index = np.unique(left + circuit.size * is_narrow, return_inverse=True)
    lefts %= circuit.size

    height = -circuit.least_above(
        np.append(product, ints(circuit.network.leaves)), -np.ones(len(circuit.cost))
    )
    stages = [_stage(circuit, height, _filled(narrowest, widest, initial, stage)) for stage in range(3)]
    stages.append(stages[-1].take(initial[stages[-1].parent]))
    sums = [edges.parent[group_starts(edges.parent)[:-1]] for edges in stages]
    sizes = np.concatenate([np.diff(group_starts(edges.parent)) for edges in stages])

    stage_starts = np.cumsum([0, *map(len, sums)])
    stage_of = np.arange(len(sums)).repeat(np.diff(stage_starts))
    level = stage_of * circuit.size + height[np.concatenate(sums)]
    run_starts = np.union1d(group_starts(level), group_starts(sizes))

    leaves = ints(circuit.network.leaves)
    root = circuit.row[[circuit.network.grammar.start_id]]
    lasting = _in_order_of_first_use(
        right, left, root, *sums[2::-1], leaves, *([product, circuit.row] * keep_all)
    )
    slow_to_redo = _in_order_of_first_use(lasting, product[(widest[left] > 2) & (widest[right] > 2)])
    nodes = _in_order_of_first_use(slow_to_redo, product, circuit.row)
    row = np.zeros(circuit.size, np.int32)
    row[nodes] = np.arange(len(nodes))
    return Schedule(
        circuit.network.mirrored,
        row[circuit.row],
        circuit.offset,
        join_cost,
        len(lasting),
        len(slow_to_redo),
        narrowest[nodes],
        widest[nodes],
        initial=initial[nodes],
        leaf_rows=row[leaves],
        left_rows=row[lefts],
        runs=runs,
        product_left_index=ints(left_index),
        product_row=row[product],
        product_left=row[left],
        product_right=row[right],
        product_cost=circuit.constant[order],
        stages=ints(stage_starts),
        sum_runs=ints(np.column_stack((run_starts[:-1], run_starts[1:], sizes[run_starts[:-1]]))),
        run_stages=ints(run_starts.searchsorted(stage_starts)),
        sum_row=row[np.concatenate(sums)],
        sum_start=ints(np.append(0, sizes.cumsum())),
        term_row=row[np.concatenate([edges.child for edges in stages])],
        term_cost=np.concatenate([edges.cost for edges in stages]),
    )


def _filled(narrowest: Ints, widest: Ints, initial: Flags, stage: int) -> Flags:
    live = (narrowest <= STAGE_WIDTHS[stage]) & (STAGE_WIDTHS[stage] <= widest)
    return live & initial if stage == 3 else live


def _runs(circuit: _Circuit, narrowest: Ints, widest: Ints, initial: Flags) -> tuple[np.ndarray, Ints]:
    """An order for the products, and its runs. Those with the most splits come first."""
    left, right = circuit.left, circuit.right
    limits = 3 - np.minimum(widest[left], 3), 3 - np.minimum(widest[right], 3)
    traits = *limits, narrowest[left], narrowest[right], narrowest[circuit.product], initial[circuit.product]
    kind = np.ravel_multi_index(traits, [4] * len(traits))
    order = np.lexsort((right, left, kind))
    starts = group_starts(kind[order] * circuit.size + left[order])
    sizes = np.diff(starts)
    shares = np.arange(len(order)) < (starts[1:] - sizes % SHARING).repeat(sizes)
    run = 2 * kind[order] + ~shares
    regrouped = run.argsort(kind="stable")
    starts = group_starts(run[regrouped])
    sharing = np.where(shares[regrouped][starts[:-1]], SHARING, 1)
    is_initial = initial[circuit.product[order[regrouped][starts[:-1]]]]
    return order[regrouped], ints(np.column_stack((starts[:-1], starts[1:], sharing, is_initial)))


def _stage(circuit: _Circuit, height: Floats, live: Flags) -> Edges:
    """The terms that count at one width, lower sums first and then by their number of terms."""
    edges = Edges(circuit.parent, circuit.child, circuit.cost).take(live[circuit.child])
    sizes = np.bincount(edges.parent, minlength=circuit.size)
    return edges.take(np.lexsort((edges.parent, sizes[edges.parent], height[edges.parent])))


def _in_order_of_first_use(*lists: Ints) -> Ints:
    nodes = np.concatenate(lists)
    return nodes[np.sort(np.unique(nodes, return_index=True)[1])]
