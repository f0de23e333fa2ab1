"""Recognition in bit vectors, and then Viterbi on the items that belong to some complete parse."""

from collections.abc import Iterator

import numpy as np

from fastpcfg.errors import LimitError
from fastpcfg.exact import cells
from fastpcfg.exact.engine import Engine
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.kernels.vector import lanes

# A vector of bits holds this many sentences at this many positions.
SENTENCES = 32
POSITIONS = 16
FOLD = 4  # as in kernels/marks.pxd


class TwoPass:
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
            if self.viterbi.dense:
                program = self.viterbi.scaled_program(self.viterbi.scale_for(length))
                yield from lanes.best_trees(program, self.viterbi.bounds_graph, part, marks)
            else:
                yield from cells.marked_trees(
                    self.viterbi.circuit, self.viterbi.graph, part, marks, self.schedule
                )
