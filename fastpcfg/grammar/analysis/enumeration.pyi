from typing import Self

import numpy as np

from fastpcfg.grammar.analysis.expansion import Expansion

def best_rules(
    lhs: np.ndarray, first_use: np.ndarray, users: np.ndarray, costs: np.ndarray, n_children: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...

class Enumeration(Expansion):
    def __init__(
        self,
        first_rule: np.ndarray,
        offsets: np.ndarray,
        rhs: np.ndarray,
        start: int,
        max_nodes: int,
        regrets: np.ndarray,
        least: float,
    ) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[float, np.ndarray, np.ndarray]: ...
