import numpy as np

from fastpcfg.grammar.analysis.expansion import Expansion

class Sampler(Expansion):
    def draw(
        self, state: int, count: int, length: int, max_words: int
    ) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]: ...

class FreeSampler(Sampler):
    def __init__(
        self,
        first_rule: np.ndarray,
        offsets: np.ndarray,
        rhs: np.ndarray,
        start: int,
        max_nodes: int,
        weights: np.ndarray,
    ) -> None: ...

class LengthSampler(Sampler):
    def __init__(
        self,
        first_rule: np.ndarray,
        offsets: np.ndarray,
        rhs: np.ndarray,
        start: int,
        max_nodes: int,
        labels: np.ndarray,
        child: np.ndarray,
        costs: np.ndarray,
        left: np.ndarray,
        right: np.ndarray,
        first_empty: int,
    ) -> None: ...
    def fill(
        self,
        length: int,
        one_word: np.ndarray,
        order: np.ndarray,
        first_edge: np.ndarray,
        below: np.ndarray,
        edge_costs: np.ndarray,
    ) -> np.ndarray: ...
