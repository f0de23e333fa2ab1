from collections.abc import Sequence
from typing import Self, final

import numpy as np

from fastpcfg.models.lexicalized.event_tables import EventTable
from fastpcfg.models.lexicalized.forests import BareForest
from fastpcfg.models.lexicalized.lexicon import HeadLexicon, Readings
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton

@final
class HeadSearch:
    def __new__(
        cls, skeleton: HeadSkeleton, lexicon: HeadLexicon, tables: Sequence[EventTable], memo_bits: int
    ) -> Self: ...
    def run(
        self, forest: BareForest, readings: Readings, beam: float, max_steps: int
    ) -> tuple[np.ndarray, np.ndarray] | None: ...
