from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]

def inside_outside(
    forest: Any,
    blocks: Any,
    negligible: float = ...,
    counts: _Floats | None = ...,
    shares: _Floats | None = ...,
    losses: NDArray[np.float64] | None = ...,
) -> tuple[NDArray[np.float64], _Floats]: ...
def absorb(
    counts: _Floats, fresh: _Floats, keep: float, offsets: _Ints, states: _Ints, observed: _Floats
) -> None: ...
def back_off(
    counts: _Floats, shares: _Floats, states: _Ints, wider: _Ints, feed: _Floats, prior: _Floats
) -> None: ...
def add_rows(rows: _Floats, owner: _Ints, mass: _Floats, totals: _Floats) -> None: ...
def scale_and_smooth(
    rows: _Floats, weights: _Floats, owner: _Ints, states: _Ints, scales: _Floats, smoothing: float
) -> None: ...
def pack(weights: NDArray[np.float32]) -> NDArray[np.uint8]: ...
def unpack(
    codes: NDArray[np.uint8], owner: _Ints, states: _Ints, scales: _Floats, weights: _Floats
) -> None: ...
