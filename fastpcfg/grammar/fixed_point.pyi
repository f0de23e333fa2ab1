from collections.abc import Callable

import numpy as np

class System:
    def __init__(
        self,
        first_term: np.ndarray,
        offsets: np.ndarray,
        factors: np.ndarray,
        weights: np.ndarray,
        solve_sparse: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray], bool],
    ) -> None: ...
    def solve(self, bounds: np.ndarray) -> np.ndarray: ...
