"""The exact number of a sentence's trees."""

import math
from collections.abc import Iterator
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Flags
from fastpcfg.errors import LimitError
from fastpcfg.exact import cells
from fastpcfg.exact.left_to_right import LeftToRight, Rival, check_all_spans
from fastpcfg.exact.semirings import Sums
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import summed_costs
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.inputs import Batch, LeafTable
from fastpcfg.kernels.vector import lanes

# Up to this, floating point is far nearer than 1/2 to the count.
SMALL_COUNT = 2**30


class TreeCounter:
    """Sums with every weight 1. A large count is pieced together from its remainders."""

    def __init__(self, network: Network, bars: Flags, left_to_right: LeftToRight | None) -> None:
        self.network, self.bars = network, bars
        self.sums = Sums(summed_costs(network, np.ones(len(network.terms.weight))), bars, left_to_right)

    def count(self, batch: Batch) -> int | float:
        if not batch.length(0):
            return self._empty_counts.get(self.network.empty[self.network.grammar.start_id], math.inf)
        leaves = batch.lexicon
        batch = batch.with_lexicon(
            LeafTable(leaves.first, leaves.leaf, np.zeros(len(leaves.cost)), leaves.end)
        )
        log_count = float(self.sums.totals(batch)[0])
        if log_count == math.inf:
            return math.inf
        if log_count < math.log(SMALL_COUNT):
            return round(math.exp(log_count))
        length, count, modulus = batch.length(0), 0, 1
        if length > limits.SENTENCE_TOKENS and length * log_count / math.log(2**32) > limits.COUNTED_TOKENS:
            raise LimitError(
                f"the sentence has about 10^{log_count / math.log(10):,.0f} trees; "
                f"with {length:,} tokens, the exact number is past the limit"
            )
        is_dense = length <= limits.SENTENCE_TOKENS and self.sums.suits_lanes(batch)
        dense = self._dense_tables if is_dense else None
        # On vectors, a span's sum of products of remainders must be a whole float.
        primes = _primes(math.isqrt(2**53 // length) if dense else 2**32)
        while math.log(modulus) < log_count + 1:
            prime = next(primes)
            remainder = self._remainder(batch, prime, dense)
            count += modulus * ((remainder - count) * pow(modulus, -1, prime) % prime)
            modulus *= prime
        return count

    @cached_property
    def _dense_tables(self) -> lanes.LaneTables | None:
        """Unless empty rules or cycles give some term another weight than 1."""
        schedule = self.sums.schedule
        factors = schedule.term_cost, schedule.product_cost, schedule.offset
        return None if any(costs.any() for costs in factors) else self.sums.program(schedule)

    def _remainder(self, batch: Batch, prime: int, dense: lanes.LaneTables | None) -> int:
        way, rival = self.sums.left_to_right, Rival.LANES if self.sums.dense else Rival.CELLS
        if way and way.may_take(batch) and len(allowances := way.allowances(batch, rival)):
            walker = way.walks.counting(self._edges(prime), prime)
            if not math.isnan(remainder := walker.totals(batch, allowances)[0]):
                return int(remainder)
            check_all_spans(batch.length(0))
        if dense:
            return lanes.remainder(dense, batch, prime)
        network = self.network
        tables = cells.CellTables(network, self._edges(prime), self.bars, network.chart_bytes, True, prime)
        return int(cells.totals(tables, batch)[0])

    def _edges(self, prime: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Since the count is finite, no tree has a step round a cycle.
        terms = self.network.terms
        kept = (terms.child != NONE) & ~self.network.on_cycle
        ways = np.zeros(self.network.size + 1, np.uint64)
        ways[list(self._empty_counts)] = [count % prime for count in self._empty_counts.values()]
        return terms.parent[kept], terms.child[kept], (ways[terms.before] * ways[terms.after])[kept]

    @cached_property
    def _empty_counts(self) -> dict[int, int]:
        """The number of trees of each empty node that has finitely many, and 1 for NONE."""
        terms = self.network.terms
        chosen = (terms.child == NONE) & np.isfinite(self.sums.costs.empty[terms.parent])
        ways: dict[int, list[tuple[int, int]]] = {}
        for parent, before, after in zip(
            *(side[chosen].tolist() for side in (terms.parent, terms.before, terms.after))
        ):
            ways.setdefault(parent, []).append((before, after))
        counts = {NONE: 1}
        for node in TopologicalSorter({node: sum(pairs, ()) for node, pairs in ways.items()}).static_order():
            if node != NONE:
                counts[node] = sum(counts[before] * counts[after] for before, after in ways[node])
        return counts


def _primes(limit: int) -> Iterator[int]:
    """Those below the limit, largest first."""
    divisors = np.arange(3, math.isqrt(limit) + 1, 2)
    return (number for number in range(limit - 1 - limit % 2, limit // 2, -2) if (number % divisors).all())
