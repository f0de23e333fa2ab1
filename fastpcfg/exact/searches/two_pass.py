"""Recognition without weights, and then Viterbi on the items that belong to some complete parse."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastpcfg.errors import LimitError
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.left_to_right import LeftToRight
from fastpcfg.exact.searches.retries import BestTrees
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.kernels.vector import lanes

# A vector of bits holds this many sentences at this many positions.
SENTENCES = 32
POSITIONS = 16
FOLD = 4  # as in kernels/marks.pxd


def two_passes(engine: Engine) -> BestTrees:
    """A sparse grammar is recognized from left to right, and a dense one in bit vectors."""
    viterbi = engine.viterbi
    if viterbi.dense:
        return BitPasses(engine)
    walks = (engine.left_to_right or LeftToRight(engine.network)).walks
    return partial(walks.weighing(viterbi.costs).two_pass_trees, viterbi.graph)


class BitPasses:
    def __init__(self, engine: Engine) -> None:
        self.viterbi, network = engine.viterbi, engine.network
        schedule = self.schedule = self.viterbi.schedule
        self.recognizer = lanes.LaneTables(schedule, network.grammar.start_id, engine.chart_bytes, bits=True)
        # The recognizer jumps over the middle of a unary chain, which a tree has to pass through.
        self.always_marked = np.unique(schedule.row[network.terms.parent[network.on_cycle]])

    def __call__(self, batch: Batch) -> Iterator[Derivation]:
        longest = batch.length(batch.size - 1)
        shape = longest, -(-longest // POSITIONS) * POSITIONS // FOLD, len(self.schedule.widest)
        if 4 * np.prod(shape) > self.viterbi.network.chart_bytes:
            raise LimitError("the marks are too large")
        marks = np.empty(shape, np.uint32)
        # From the long end, so that the part with room to spare is the cheapest.
        for stop in range(batch.size % SENTENCES or SENTENCES, batch.size + 1, SENTENCES):
            part = batch.part(max(0, stop - SENTENCES), stop)
            length = part.length(part.size - 1)
            lanes.mark(self.recognizer, part, marks)
            marks[:length, : -(-length // FOLD), self.always_marked] = 0xFFFFFFFF
            program = self.viterbi.scaled_program(self.viterbi.scale_for(length))
            yield from lanes.best_trees(program, self.viterbi.bounds_graph, part, marks)
