from array import array
from typing import final

import numpy as np

@final
class DeductionRules:
    def __init__(
        self,
        parent: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        wraps: np.ndarray,
        cost: np.ndarray,
        rank: np.ndarray,
        root: int,
        empty: int,
        gap: int,
        max_bytes: int,
    ) -> None: ...

def parse(program: DeductionRules, words: np.ndarray) -> tuple[float, float, array[int], int]: ...
