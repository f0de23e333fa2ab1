from typing import Any

import numpy as np
from numpy.typing import NDArray

_Ints = NDArray[np.int32]

def build_forest(
    skeleton: Any, words: Any, offsets: _Ints, spans: Any, threshold: float, byte_limit: int
) -> tuple[_Ints, _Ints, _Ints, NDArray[np.float32]]: ...
