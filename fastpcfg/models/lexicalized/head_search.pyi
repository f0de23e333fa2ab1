from collections.abc import Sequence

from fastpcfg.arrays import Floats, Ints
from fastpcfg.models.lexicalized.event_tables import EventTable
from fastpcfg.models.lexicalized.forests import BareForest
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton

class HeadSearch:
    def __init__(
        self, skeleton: HeadSkeleton, lexicon: HeadLexicon, tables: Sequence[EventTable], memo_bits: int
    ) -> None: ...
    def run(
        self, forest: BareForest, readings: Readings, beam: float, max_steps: int
    ) -> tuple[Ints, Ints, Floats] | None: ...
