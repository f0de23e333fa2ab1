import numpy as np

class Expansion:
    def __init__(
        self, first_rule: np.ndarray, offsets: np.ndarray, rhs: np.ndarray, start: int, max_nodes: int
    ) -> None: ...
