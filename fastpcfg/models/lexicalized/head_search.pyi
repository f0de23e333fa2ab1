from collections.abc import Sequence

from fastpcfg.arrays import Floats, Ints
from fastpcfg.models.lexicalized.event_tables import Table
from fastpcfg.models.lexicalized.forests import BareForest
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.models.lexicalized.skeleton import Skeleton

class HeadSearch:
    def __init__(
        self, skeleton: Skeleton, lexicon: HeadLexicon, tables: Sequence[Table], memo_bits: int
    ) -> None: ...
    def run(
        self, forest: BareForest, readings: Readings, beam: float, max_steps: int
    ) -> tuple[Ints, Ints, Floats] | None: ...
