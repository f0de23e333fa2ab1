"""The left-to-right walk in one semiring, with the answers that the other chart kernels give."""

import math
from functools import cached_property

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.earley import walk
from fastpcfg.earley.tables import build_corners
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import Costs
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.chart_reader import ChartReader, Derivations, TermsByParent
from fastpcfg.kernels.graphs import group
from fastpcfg.kernels.inputs import Batch, Probes

# A leap costs a second pass, so shorter chains of right recursion than this are followed link by link.
PATIENCE = 8
# The first of two passes keeps every way to an item, so with much ambiguity one pass is far quicker.
TWO_PASS_SHARE = 0.01


class UsefulSpans:
    """The columns of some probes on the spans of one sentence's trees."""

    def __init__(self, batch: Batch, totals: Floats, shares: walk.Shares) -> None:
        self._length, self._totals, self._entries = batch.length(0), totals, shares.entries
        self._spans, self._columns = shares.spans(), len(shares.columns)
        self._keys = self._spans["start"] - (self._spans["end"].astype(np.int64) << 32)  # rising

    def on(self, start: int, end: int) -> Floats:
        return self._sums(slice(*self._keys.searchsorted([start - (end << 32), start + 1 - (end << 32)])))

    def touching(self, position: int) -> tuple[Floats, Floats]:
        """The sums over the spans that start at a position, and over those that end there."""
        first, order = self._by_start
        ending = slice(*self._keys.searchsorted([-position << 32, 1 - position << 32]))
        return self._sums(order[first[position] : first[position + 1]]), self._sums(ending)

    def expectations(self) -> tuple[Floats, Floats, Floats]:
        """The total, the columns by start and end, and the entries' counts."""
        table, spans = np.zeros((self._length + 1, self._length + 1, self._columns)), self._spans
        np.add.at(table, (spans["start"], spans["end"], spans["column"]), spans["value"])
        return self._totals, table, self._entries

    @cached_property
    def _by_start(self) -> tuple[Ints, Ints]:
        return group(self._length + 1, ints(self._spans["start"]))

    def _sums(self, chosen: slice | Ints) -> Floats:
        spans = self._spans[chosen]
        return np.bincount(spans["column"], spans["value"], self._columns).astype(float)


class Walker:
    """Each sentence has a row of `allowances`: spare steps, and steps a word. Past those it gets NaN."""

    def __init__(self, tables: walk.Walk) -> None:
        self._walk = tables
        self._idle: list[object] = []

    def best_trees(self, graph: TermsByParent, batch: Batch, allowances: Floats) -> Derivations:
        return walk.best_trees(self._walk, graph, batch, allowances)

    def two_pass_trees(self, graph: TermsByParent, batch: Batch) -> Derivations:
        steps = int(TWO_PASS_SHARE * limits.SPARE_STEPS), limits.STEPS_A_TOKEN
        return walk.two_pass_trees(self._walk, graph, batch, self._idle, *steps)

    def reader(self, graph: TermsByParent, batch: Batch, allowances: Floats) -> ChartReader | None:
        return walk.reader(self._walk, graph, batch, allowances)

    def totals(self, batch: Batch, allowances: Floats) -> Floats:
        return walk.totals(self._walk, batch, allowances)

    def expectations(self, batch: Batch, allowances: Floats, probes: Probes) -> tuple[Floats, Floats, Floats]:
        shares = walk.Shares(self._walk, batch, probes, False)
        return walk.totals(self._walk, batch, allowances, shares), shares.columns, shares.entries

    def useful_spans(self, batch: Batch, allowances: Floats, probes: Probes) -> UsefulSpans | None:
        shares = walk.Shares(self._walk, batch, probes, True)
        totals = walk.totals(self._walk, batch, allowances, shares)
        return None if math.isnan(totals[0]) else UsefulSpans(batch, totals, shares)


class Walks:
    """Makes a network's walkers, which share the tables that no weight changes and the sets found so far."""

    def __init__(self, network: Network) -> None:
        self._network, self._corners = network, build_corners(network)
        self._workspaces: list[walk.WalkSpace] = []

    def weighing(self, costs: Costs) -> Walker:
        if costs.summing:
            edges = costs.edges(closed=True)
            return self._walker(edges.take(edges.cost < np.inf))
        terms = self._network.terms
        kept = ints(((terms.child != NONE) & (costs.whole < np.inf)).nonzero()[0])
        return self._walker((terms.parent[kept], terms.child[kept], costs.whole[kept]), terms=kept)

    def counting(self, edges: tuple[np.ndarray, ...], prime: int) -> Walker:
        """`edges` are parents, children, and the remainders of their factors."""
        return self._walker(edges, modulus=prime)

    def _walker(self, edges: tuple[np.ndarray, ...], terms: Ints | None = None, modulus: int = 0) -> Walker:
        shared = self._network, self._corners, self._workspaces
        return Walker(walk.Walk(*shared, edges, self._network.chart_bytes, terms, modulus, PATIENCE))
