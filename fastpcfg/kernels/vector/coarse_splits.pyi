from typing import final

import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.kernels.inputs import Batch

PHRASE_CLASSES: int

@final
class CoarseTables:
    def __init__(self, weights: Floats, roots: Floats, byte_limit: int) -> None: ...

def likely_splits(tables: CoarseTables, batch: Batch, least: Floats) -> tuple[Ints, np.ndarray]: ...
