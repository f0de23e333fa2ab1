"""The searches that keep only the promising items of each cell, and widen when they lose every tree."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints
from fastpcfg.errors import LimitError
from fastpcfg.exact import cells
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.searches.estimates import likely_context
from fastpcfg.exact.searches.flow import Usage
from fastpcfg.exact.searches.projection import Projection, WeighedRules, symbol_of_node
from fastpcfg.exact.searches.retries import retried
from fastpcfg.exact.semirings import Viterbi
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import best_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch, LeafTable
from fastpcfg.kernels.vector import lanes
from fastpcfg.parsing.spans import cell_count

# Steps to a nat in the coarse pass, whose 16 bits then hold sentences of some hundreds of words.
COARSE_SCALE = 16
WIDEST_THRESHOLD = 1_000
# The coarse pass hands over this many cells at a time, so that they are still in a cache.
COARSE_CELLS = 16_000
# What a symbol keeps of its weight beside a tag that it never stands beside.
BEAM_SMOOTHING = 1e-3
FINE_SMOOTHING = 0.1


class Pruned:
    """Tries at its own settings, then at wider ones, and last without pruning."""

    def __init__(self, engine: Engine, threshold: float) -> None:
        self.exact, self.threshold = engine.viterbi.best_trees, min(threshold, WIDEST_THRESHOLD)
        # Its leaves have the same numbers as the model's, so it reads the same batches.
        network = build_network(engine.grammar, hooks=False, chart_bytes=engine.chart_bytes)
        self.fine = Viterbi(best_costs(network), engine.bars)
        self.usage, self.symbol = Usage(self.fine.costs), symbol_of_node(self.fine.network)

    def guesses_for(self, cost: Floats, classes: Ints, smoothing: float) -> cells.Guesses:
        """Given each symbol's constant and class."""
        usage, symbol = self.usage, self.symbol
        commonest = (-usage.counts[: len(classes)]).argsort(kind="stable")
        context = likely_context(usage, commonest, classes[commonest], smoothing)
        by_node = cost[symbol], ints(commonest.argsort()[symbol]), classes[symbol], usage.counts
        return cells.Guesses(usage.network, usage.edges, self.fine.network.chart_bytes, context, *by_node)

    def attempt(self, widening: int, batch: Batch) -> list[Derivation]:
        raise NotImplementedError

    def __call__(self, batch: Batch) -> list[Derivation]:
        found = self.attempt(1, batch)
        for wider in partial(self.attempt, 2), self.exact:
            found = retried(batch, found, wider, lambda derivation: not derivation.logprob > -math.inf)
        return found


class Beam(Pruned):
    """Each cell passes on at most `width` symbols, whose merits are within `threshold` nats of the best."""

    def __init__(self, engine: Engine, width: int, threshold: float) -> None:
        super().__init__(engine, threshold)
        self.width = min(width, self.fine.network.size)
        counts = self.usage.counts[: self.fine.network.rules.n_symbols]
        self.guesses = self.guesses_for(-np.log(counts), ints([0] * len(counts)), BEAM_SMOOTHING)

    def attempt(self, widening: int, batch: Batch) -> list[Derivation]:
        width, threshold = self.width * widening**2, self.threshold * widening
        return list(cells.beam_trees(self.guesses, self.fine.graph, batch, width, threshold))


class CoarseToFine(Pruned):
    """Builds only what a grammar of classes has in a tree within `threshold` nats of its best."""

    def __init__(self, engine: Engine, threshold: float, projection: Projection | None) -> None:
        super().__init__(engine, threshold)
        rules = WeighedRules(self.usage)
        classes = rules.derived_classes() if projection is None else rules.given_classes(projection)
        self.coarse_grammar, leaf_cost = rules.projected(classes)
        network = build_network(self.coarse_grammar, chart_bytes=engine.chart_bytes)
        coarse = Viterbi(best_costs(network), np.empty((0, 0), bool))
        self.program, schedule = coarse.scaled_program(COARSE_SCALE), coarse.schedule

        first, leaf, cost = engine.lexicon.first, engine.lexicon.table.leaf, engine.lexicon.cost
        leaf_cost = leaf_cost[leaf - self.fine.network.leaves.start]
        self.lexicon = LeafTable(first, network.leaf[classes[self.symbol[leaf]]], cost + leaf_cost)

        # What lies outside a symbol anywhere in a unary chain is what lies outside its entry.
        inner = np.arange(len(self.coarse_grammar.symbols))
        outer = np.where(network.entry[inner] == NONE, inner, network.entry[inner])
        offset = np.floor(COARSE_SCALE * (schedule.offset[inner] - schedule.offset[outer]))
        self.columns = ints(np.column_stack((schedule.row[inner], schedule.row[outer], offset)))
        # A class's rarity goes with its symbols' constants, by which the kernel sorts and compares them.
        rarity = -np.log(np.bincount(classes, rules.symbol_counts))
        self.class_costs = (-schedule.offset[outer] - rarity).astype(np.float32)
        guess = rarity[classes] - np.log(rules.shares(classes))
        self.guesses = self.guesses_for(guess, classes, FINE_SMOOTHING)
        self.coarse_rows = len(schedule.widest)

    def attempt(self, widening: int, batch: Batch) -> list[Derivation]:
        threshold, found = self.threshold * widening, []
        for part in self._parts(batch):
            margins = lanes.margins(
                self.program, part, self.lexicon, self.columns, int(threshold * COARSE_SCALE)
            )
            trees = cells.fine_trees(
                self.guesses,
                self.fine.graph,
                part,
                margins,
                1 / COARSE_SCALE,
                threshold,
                self.class_costs,
            )
            for index, derivation in enumerate(trees):
                derivation.items += self.coarse_rows * cell_count(part.length(index))
                found.append(derivation)
        return found

    def _parts(self, batch: Batch) -> Iterator[Batch]:
        first = size = 0
        for index in range(batch.size):
            size += cell_count(batch.length(index))
            if 2 * size * len(self.columns) > self.fine.network.chart_bytes:
                raise LimitError("the coarse chart is too large")
            if size >= COARSE_CELLS or index == batch.size - 1:
                yield batch.part(first, index + 1)
                first, size = index + 1, 0
