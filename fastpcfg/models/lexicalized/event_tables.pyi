from enum import IntEnum
from typing import final

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Floats, Ints

LEVELS: int

class Field(IntEnum):
    LABEL = 0
    PARENT = 1
    ROLE = 2
    TAG = 3
    CLASS = 4
    WORD = 5
    HEAD_CHILD = 6
    SIDE = 7
    SISTER = 8
    SISTER_CLASS = 9
    OLDER_SISTER = 10
    DISTANCE = 11
    DEPENDENT = 12
    DEPENDENT_TAG = 13
    DEPENDENT_CLASS = 14
    DEPENDENT_WORD = 15
    FIELDS = 16

class Side(IntEnum):
    LEFT = 0
    RIGHT = 1
    HEAD = 2

def keys_of(events: Ints, outcome: int, mask: int, with_outcome: bool) -> NDArray[np.uint64]: ...
def numbered(keys: NDArray[np.uint64]) -> tuple[Ints, Ints]: ...
def distance_classes(words: Ints) -> Ints: ...

@final
class EventTable:
    def __init__(
        self, outcome: int, masks: Ints, keys: NDArray[np.uint64], values: NDArray[np.float32]
    ) -> None: ...
    def probabilities(self, events: Ints, base: Floats) -> Floats: ...
