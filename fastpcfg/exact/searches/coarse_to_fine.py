"""The best tree over the spans that a small grammar of classes finds likely."""

from bisect import bisect_right

import numpy as np

from fastpcfg.exact.engine import Engine
from fastpcfg.exact.searches.flow import Usage
from fastpcfg.exact.searches.projection import Projection, Projector
from fastpcfg.exact.searches.records import lay_out_records
from fastpcfg.exact.semirings import FINE_BOUNDS_TOKENS, FINE_SCALE
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.closures import best_costs
from fastpcfg.grammar.compile.network import build_network
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.kernels.vector import coarse_splits, lanes

# A longer sentence has more spans to lose, so past this many words the threshold grows.
SHORT_SENTENCE = 30
# A second try with twice the threshold would cost more than `exact`.
WIDER = 3


class CoarseToFine:
    def __init__(self, engine: Engine, threshold: float, projection: Projection | None) -> None:
        self.viterbi, self.threshold = engine.viterbi, threshold
        # Its leaves have the same numbers as the model's.
        projector = Projector(Usage(best_costs(build_network(engine.grammar, hooks=False))))
        classes = projector.classes(projection)
        self.coarse = coarse_splits.CoarseTables(*projector.weights(classes), engine.chart_bytes)
        self.lexicon = projector.lexicon(classes, engine.lexicon.table)
        children = engine.network.terms.child
        read = np.append(children[children != NONE], engine.grammar.start_id)
        self.records = lay_out_records(self.viterbi.schedule, read)
        self._fine: dict[int, lanes.RecordTables] = {}

    def __call__(self, widening: int, batch: Batch) -> list[Derivation]:
        found: list[Derivation] = []
        threshold = self.threshold + WIDER * (widening - 1)
        # Bounds get coarser steps for each doubling of the length, so that a sentence's cost fits 16 bits.
        longest, scale = FINE_BOUNDS_TOKENS, FINE_SCALE
        while len(found) < batch.size:
            stop = bisect_right(range(batch.size), longest, key=batch.length)
            if stop > len(found):
                found += self._search(batch.part(len(found), stop), threshold, scale)
            longest, scale = 2 * longest, scale // 2
        return found

    def _search(self, batch: Batch, threshold: float, scale: int) -> list[Derivation]:
        lengths = np.array([batch.length(index) for index in range(batch.size)])
        least = np.exp(-float(threshold)) * np.minimum(1, SHORT_SENTENCE / lengths)
        splits, offsets = coarse_splits.likely_splits(self.coarse, batch.with_lexicon(self.lexicon), least)
        if scale not in self._fine:
            program = self.viterbi.scaled_program(scale)
            self._fine[scale] = lanes.RecordTables(program, self.viterbi.bounds_graph, self.records)
        return list(lanes.best_within(self._fine[scale], batch, splits, offsets))
