"""CKY that keeps only the promising items of each cell."""

import numpy as np

from fastpcfg.arrays import ints
from fastpcfg.exact import cells
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.searches.estimates import likely_context
from fastpcfg.exact.searches.flow import Usage, symbol_of_node
from fastpcfg.exact.semirings import Viterbi
from fastpcfg.grammar.compile.closures import best_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch

WIDEST_THRESHOLD = 1_000
# What a symbol keeps of its weight beside a tag that it never stands beside.
SMOOTHING = 1e-3


class Beam:
    """Each cell passes on at most `width` symbols, whose merits are within `threshold` nats of the best."""

    def __init__(self, engine: Engine, width: int, threshold: float) -> None:
        # Its leaves have the same numbers as the model's, so it reads the same batches.
        network = build_network(engine.grammar, hooks=False, chart_bytes=engine.chart_bytes)
        self.width, self.threshold = min(width, network.size), min(threshold, WIDEST_THRESHOLD)
        self.viterbi = Viterbi(best_costs(network), engine.bars)
        usage, symbol = Usage(self.viterbi.costs), symbol_of_node(network)
        counts = usage.counts[: network.rules.n_symbols]
        commonest = (-counts).argsort(kind="stable")
        context = likely_context(usage, commonest, SMOOTHING)
        by_node = -np.log(counts)[symbol], ints(commonest.argsort()[symbol]), usage.counts
        self.guesses = cells.Guesses(network, usage.edges, network.chart_bytes, context, *by_node)

    def __call__(self, widening: int, batch: Batch) -> list[Derivation]:
        width, threshold = self.width * widening**2, self.threshold * widening
        return list(cells.beam_trees(self.guesses, self.viterbi.graph, batch, width, threshold))
