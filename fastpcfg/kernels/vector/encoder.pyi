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

@final
class LayerNorm:
    def __init__(self, gain: Singles, bias: Singles, epsilon: float) -> None: ...
    def __call__(self, x: Singles, activate: bool = False) -> Singles: ...

@final
class ByteLayer:
    def __init__(
        self,
        heads: int,
        project: ByteProduct,
        merge: ByteProduct,
        first_norm: LayerNorm,
        widen: ByteProduct,
        narrow: ByteProduct,
        second_norm: LayerNorm,
    ) -> None: ...
    def __call__(self, state: Singles, window_offsets: Ints, wanted: Ints | None = None) -> Singles: ...

def attend(projected: Singles, offsets: Ints, size: int, heads: int) -> Singles: ...
