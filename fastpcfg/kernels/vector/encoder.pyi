from typing import final

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Ints, Singles

@final
class ByteProduct:
    def __init__(
        self, weights: NDArray[np.int8], balance: Singles, scales: Singles, bias: Singles
    ) -> None: ...
    def __call__(self, x: Singles, activate: bool = False) -> Singles: ...

def normalize(x: Singles, gain: Singles, bias: Singles, epsilon: float, activate: bool = False) -> None: ...
def attend(projected: Singles, offsets: Ints, size: int, heads: int) -> Singles: ...
