from collections.abc import Iterator
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

def thin(forest: Any, posterior: NDArray[np.float32], threshold: float) -> NDArray[np.float32]: ...

@final
class Decoder:
    def __init__(self, forest: Any, skeleton: Any, scores: NDArray[np.float64]) -> None: ...
    def ranked(self, sentence: int) -> Iterator[tuple[float, NDArray[np.int32], NDArray[np.int32]]]: ...
