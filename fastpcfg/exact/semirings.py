"""The choice between the chart kernels, and the tables that each needs."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastpcfg import earley
from fastpcfg.arrays import Flags, Floats, group_starts, ints
from fastpcfg.exact import cells
from fastpcfg.exact.left_to_right import NO_ALLOWANCES, LeftToRight, Rival, check_all_spans
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.chains import best_chains
from fastpcfg.grammar.compile.closures import Costs, cycles
from fastpcfg.grammar.compile.network import Network
from fastpcfg.grammar.compile.regular import build_recurrence, linear_side
from fastpcfg.grammar.compile.schedule import Schedule, build_schedule
from fastpcfg.grammar.compile.uses import Uses, build_uses
from fastpcfg.kernels.chart_reader import ChartReader, Derivation, Derivations, TermsByParent
from fastpcfg.kernels.graphs import group, reachable
from fastpcfg.kernels.inputs import Batch, Probes
from fastpcfg.kernels.vector import lanes, state_paths, trellis

# Steps to a nat in 16-bit bounds, and the longest sentences whose costs usually fit in them.
FINE_SCALE = 128
FINE_BOUNDS_TOKENS = 130
# Until a parser has seen this many spans, sparse charts are quicker than building a schedule.
WARM_UP_SPANS = 250
# From these lengths a linear grammar's recurrence beats a chart of all spans: dense, or sparse.
LINEAR_FROM = {True: 16, False: 500}


def has_dense_charts(network: Network) -> bool:
    """Whether a typical word can begin so much of the grammar that vectors beat lists of live items."""
    if network.on_cycle.any() and max(len(members) for members, _ in cycles(network)) > 200:
        return False
    rules, terms = network.rules, network.terms
    if network.size < 2_000 or not len(rules.tag):
        return True
    words = rules.terminal[:: 1 + len(rules.terminal) // 7]
    spanning, products = terms.child != NONE, np.arange(network.products.start, network.products.stop)
    shares = []
    for word in words:
        leaves = network.leaf[rules.tag[rules.terminal == word]]
        sources = np.concatenate((terms.child[spanning], network.left, np.full(len(leaves), network.size)))
        targets = np.concatenate((terms.parent[spanning], products, leaves))
        shares.append(reachable(network.size + 1, ints(sources), ints(targets), network.size).mean())
    return sorted(shares)[len(shares) // 2] > 0.1


class SemiringTables:
    """What both semirings share. Tables are built on first use. `bars` is as `cells.CellTables` takes it.

    With `left_to_right`, the longer sentences of a batch are tried that way first.
    """

    def __init__(self, costs: Costs, bars: Flags, left_to_right: LeftToRight | None = None) -> None:
        self.costs, self.network, self.bars, self.left_to_right = costs, costs.network, bars, left_to_right

    @cached_property
    def dense(self) -> bool:
        return has_dense_charts(self.network)

    @cached_property
    def linear(self) -> str | None:
        """The side on which the grammar is linear, unless a cycle's sum diverges."""
        side = linear_side(self.network)
        return side if side and (self.costs.edges(closed=True).cost > -np.inf).all() else None

    @cached_property
    def walker(self) -> "earley.Walker":
        assert self.left_to_right
        return self.left_to_right.walks.weighing(self.costs)

    def allowances(self, batch: Batch) -> Floats:
        """For as many of a sorted batch's last sentences as are worth walking from left to right."""
        if self.left_to_right is None or not self.left_to_right.may_take(batch):
            return NO_ALLOWANCES
        rival = Rival.TRELLIS if self.suits_trellis(batch) else Rival.LANES if self.dense else Rival.CELLS
        return self.left_to_right.allowances(batch, rival)

    def check_without_walk(self, batch: Batch) -> None:
        """Refuses a sorted batch whose last sentence only a walk could take."""
        if not self.suits_trellis(batch):
            check_all_spans(batch.length(batch.size - 1))

    def _left_over(self, batch: Batch, is_left: np.ndarray) -> Iterator[tuple[int, Batch]]:
        """The runs of sentences that were not walked or were given up, each after its first one's place."""
        for first, stop in pairwise(group_starts(is_left).tolist()):
            if is_left[first]:
                self.check_without_walk(part := batch.part(first, stop))
                yield first, part

    def walked(self, batch: Batch) -> ChartReader | None:
        """One sentence's chart, if it is best filled from left to right."""
        allowances = self.allowances(batch)
        reader = self.walker.reader(self.graph, batch, allowances) if len(allowances) else None
        if reader is None:
            self.check_without_walk(batch)
        return reader

    def _totals(self, batch: Batch, otherwise: Callable[[Batch], Floats]) -> Floats:
        if not len(allowances := self.allowances(batch)):
            return otherwise(batch)
        first, totals = batch.size - len(allowances), np.full(batch.size, np.nan)
        totals[first:] = self.walker.totals(batch.part(first, batch.size), allowances)
        for at, part in self._left_over(batch, np.isnan(totals)):
            totals[at : at + part.size] = otherwise(part)
        return totals

    def is_linear_from(self, length: int) -> bool:
        return length >= LINEAR_FROM[True] and bool(self.linear) and length >= LINEAR_FROM[self.dense]

    def suits_trellis(self, batch: Batch) -> bool:
        """For a batch that is sorted by length."""
        is_chain = batch.size > 0 and batch.lexicon.end is None and batch.crossed is None
        return is_chain and self.is_linear_from(batch.length(batch.size - 1))

    @cached_property
    def recurrence(self) -> trellis.TrellisTables:
        summing = self.costs.summing
        schedule = build_schedule(self.costs, "gradients") if summing else self.schedule
        recurrence = build_recurrence(schedule, self.linear == "right", summing)
        return trellis.TrellisTables(
            recurrence, self.network.grammar.start_id, self.network.chart_bytes, summing
        )

    def suits_lanes(self, batch: Batch) -> bool:
        # Lanes bar a crossed span to every symbol, which is too much if some are not constituents.
        suits_bars = batch.crossed is None or (len(self.bars) == 2 and bool(self.bars[1].all()))
        return batch.lexicon.end is None and suits_bars and self.dense

    @cached_property
    def circuit(self) -> cells.CellTables:
        summing = self.costs.summing
        edges = self.costs.edges(closed=summing)
        return cells.CellTables(self.network, edges, self.bars, self.network.chart_bytes, summing)

    @cached_property
    def schedule(self) -> Schedule:
        return build_schedule(self.costs, "values")

    def program(
        self, schedule: Schedule, scale: int | None = None, uses: Uses | None = None
    ) -> lanes.LaneTables:
        root, limit = self.network.grammar.start_id, self.network.chart_bytes
        return lanes.LaneTables(schedule, root, limit, self.costs.summing, scale, uses=uses)

    @cached_property
    def graph(self) -> TermsByParent:
        return self._graph(with_twins=False)

    def _graph(self, with_twins: bool) -> TermsByParent:
        terms, size = self.network.terms, self.network.size
        true_cost = -np.log(terms.weight)
        columns: list[Any] = [
            terms.parent,
            terms.child,
            terms.before,
            terms.after,
            self.costs.whole,
            true_cost,
        ]
        if with_twins:
            parent, child, cost = self.costs.closing.take(self.costs.closing.parent.argsort(kind="stable"))
            none = np.full_like(parent, NONE)
            twins: list[Any] = [parent + size, child, none, none, cost, cost]
            columns = [np.concatenate(pair) for pair in zip(columns, twins)]
        columns[0] = group(2 * size, columns[0])[0]
        return TermsByParent(self.network, self.costs.summing, self.costs.empty, *columns)


class Viterbi(SemiringTables):
    """Best trees. Every kernel finds the same one, so the choice among them is only about speed."""

    def __init__(self, costs: Costs, bars: Flags, left_to_right: LeftToRight | None = None) -> None:
        super().__init__(costs, bars, left_to_right)
        self._spans_seen = 0
        self._programs: dict[int | None, lanes.LaneTables] = {}

    def _uses_lanes(self, batch: Batch) -> bool:
        if self._spans_seen <= WARM_UP_SPANS:
            self._spans_seen += sum(batch.length(index) ** 2 // 2 for index in range(batch.size))
        return self._spans_seen > WARM_UP_SPANS and self.suits_lanes(batch)

    def scaled_program(self, scale: int | None) -> lanes.LaneTables:
        if scale not in self._programs:
            self._programs[scale] = self.program(self.schedule, scale)
        return self._programs[scale]

    def scale_for(self, length: int) -> int | None:
        """For a chart that is kept. Coarser bounds are so loose that exact costs are quicker, if they fit."""
        if length <= FINE_BOUNDS_TOKENS:
            return FINE_SCALE
        fits = self.scaled_program(None).chart_bytes(length) <= self.network.chart_bytes
        return None if fits or length > 2 * FINE_BOUNDS_TOKENS else FINE_SCALE // 2

    @cached_property
    def bounds_graph(self) -> TermsByParent:
        return self._graph(with_twins=True)

    @cached_property
    def few_states(self) -> state_paths.StateTables | None:
        word_first = self.linear == "right"
        chains = best_chains(self.costs, word_first)
        return chains and state_paths.StateTables(chains, self.network, word_first)

    def best_trees(self, batch: Batch) -> list[Derivation]:
        """For a batch that is sorted by length."""
        if not len(allowances := self.allowances(batch)):
            return self._best_of_spans(batch)
        first = batch.size - len(allowances)
        found: list[Any] = [None] * first
        found += self.walker.best_trees(self.graph, batch.part(first, batch.size), allowances)
        for at, part in self._left_over(batch, np.array([not each or each.is_undecided for each in found])):
            found[at : at + part.size] = self._best_of_spans(part)
        return found

    def _best_of_spans(self, batch: Batch) -> list[Derivation]:
        if self.suits_trellis(batch):
            if self.few_states and self.few_states.has_room_for(batch):
                return list(state_paths.best_trees(self.few_states, batch))
            return list(trellis.best_trees(self.recurrence, self.graph, batch))
        if not self._uses_lanes(batch):
            return list(cells.best_trees(self.circuit, self.graph, batch))
        short = bisect_left(range(batch.size), True, key=lambda index: self._outgrows_bounds(batch, index))
        found = list(self._fill(FINE_SCALE, batch if short == batch.size else batch.part(0, short)))
        for index in range(short, batch.size):
            found += self._fill(None, batch.part(index, index + 1))
        for index, derivation in enumerate(found):
            if derivation.is_undecided:
                found[index] = self._fill(None, batch.part(index, index + 1))[0]
        return found

    def _outgrows_bounds(self, batch: Batch, index: int) -> bool:
        length, program = batch.length(index), self.scaled_program(FINE_SCALE)
        return length > FINE_BOUNDS_TOKENS or program.chart_bytes(length) > self.network.chart_bytes

    def _fill(self, scale: int | None, batch: Batch) -> Derivations:
        return lanes.best_trees(self.scaled_program(scale), self.bounds_graph, batch)

    def recognize(self, batch: Batch) -> list[bool]:
        return (self._totals(batch, self._rough_totals) > -np.inf).tolist()

    def _rough_totals(self, batch: Batch) -> Floats:
        if self.suits_trellis(batch):
            return trellis.totals(self.recurrence, batch)
        if self._uses_lanes(batch):
            return lanes.totals(self.scaled_program(0), batch)
        return cells.totals(self.circuit, batch)

    def reader(self, batch: Batch, exact: bool) -> ChartReader:
        """One sentence's chart. Unless `exact`, it may hold only bounds, or only useful spans."""
        if not exact and self.suits_trellis(batch):
            return trellis.forest(self.recurrence, self.graph, batch)
        if not self._uses_lanes(batch):
            return cells.forest(self.circuit, self.graph, batch)
        forest = lanes.forest(
            self.scaled_program(None if exact else self.scale_for(batch.length(0))), self.bounds_graph, batch
        )
        assert forest is not None  # only weights can be out of range
        return forest


class Sums(SemiringTables):
    """Sums over trees. A sentence that plain floating point cannot hold goes to the sparse kernel."""

    @cached_property
    def dense(self) -> bool:
        return has_dense_charts(self.network) and _in_range(self.costs.edges(closed=True).cost)

    @cached_property
    def _inside(self) -> lanes.LaneTables | None:
        return self.program(self.schedule) if _has_plain_weights(self.schedule) else None

    @cached_property
    def _outside(self) -> lanes.LaneTables | None:
        if not _has_plain_weights(schedule := build_schedule(self.costs, "gradients")):
            return None
        return self.program(schedule, uses=build_uses(schedule, self.network.grammar.start_id))

    def totals(self, batch: Batch) -> Floats:
        """Each sentence's log weight, for a batch that is sorted by length. A divergent one is inf."""
        return self._totals(batch, self._totals_of_spans)

    def _totals_of_spans(self, batch: Batch) -> Floats:
        if self.suits_trellis(batch):
            return trellis.totals(self.recurrence, batch)
        if not (self.suits_lanes(batch) and self._inside):
            return cells.totals(self.circuit, batch)
        totals = lanes.totals(self._inside, batch)
        for index in np.isnan(totals).nonzero()[0].tolist():
            totals[index] = cells.totals(self.circuit, batch.part(index, index + 1))[0]
        return totals

    def expectations(
        self, batch: Batch, probes: Probes, by_span: bool = False
    ) -> tuple[Floats, Floats, Floats]:
        """The totals; the probes' columns, by start and end if asked; the entries' counts."""
        if by_span and (spans := self.useful_spans(batch, probes)):
            return spans.expectations()
        if by_span or not len(allowances := self.allowances(batch)):
            return self._expectations_of_spans(batch, probes, by_span)
        first, totals = batch.size - len(allowances), np.full(batch.size, np.nan)
        totals[first:], table, entry_counts = self.walker.expectations(
            batch.part(first, batch.size), allowances, probes
        )
        for at, part in self._left_over(batch, np.isnan(totals)):
            totals[at : at + part.size], more, more_counts = self._expectations_of_spans(part, probes, False)
            table, entry_counts = table + more, entry_counts + more_counts
        return totals, table, entry_counts

    def useful_spans(self, batch: Batch, probes: Probes) -> "earley.UsefulSpans | None":
        """The probes' columns on one sentence's spans, if they are best found from left to right."""
        allowances = self.allowances(batch)
        return self.walker.useful_spans(batch, allowances, probes) if len(allowances) else None

    def _expectations_of_spans(
        self, batch: Batch, probes: Probes, by_span: bool
    ) -> tuple[Floats, Floats, Floats]:
        if not by_span and self.suits_trellis(batch):
            return trellis.expectations(self.recurrence, batch, probes, False)
        found = None
        if self.suits_lanes(batch) and self._outside:
            found = lanes.expectations(self._outside, batch, probes, by_span)
        if found is None:
            return cells.expectations(self.circuit, batch, probes, by_span)
        totals, table, entry_counts = found
        for index in np.isnan(totals).nonzero()[0].tolist():
            redone = cells.expectations(self.circuit, batch.part(index, index + 1), probes, by_span)
            totals[index], table, entry_counts = redone[0][0], table + redone[1], entry_counts + redone[2]
        return totals, table, entry_counts

    def by_position(self, batch: Batch, probes: Probes) -> tuple[float, Floats]:
        """For one sentence that suits the trellis, the total and the probes' columns at each word."""
        totals, table, _ = trellis.expectations(self.recurrence, batch, probes, True)
        return float(totals[0]), table

    def reader(self, batch: Batch, every_node: bool = True, upper: bool = False) -> ChartReader:
        """One sentence's inside chart, with every node's value, or else the root's and the operands'.

        With `upper`, values in vector lanes are upper bounds, however much has underflowed.
        """
        if self.suits_trellis(batch):
            return trellis.forest(self.recurrence, self.graph, batch)
        forest = None
        if self.suits_lanes(batch) and (program := self._outside if every_node else self._inside):
            forest = lanes.forest(program, self.graph, batch, upper)
        return forest or cells.forest(self.circuit, self.graph, batch)


def _has_plain_weights(schedule: Schedule) -> bool:
    return all(map(_in_range, (schedule.product_cost, schedule.term_cost, 2 * schedule.offset)))


def _in_range(costs: Floats) -> bool:
    return bool((abs(costs) < 700).all())
