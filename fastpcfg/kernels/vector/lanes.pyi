import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.kernels.chart_reader import Derivations, Forest, Graph
from fastpcfg.kernels.inputs import Batch, Lexicon, Probes

class Program:
    def __init__(
        self,
        schedule: object,
        root: int,
        byte_limit: int,
        summing: bool = False,
        scale: float | None = None,
        bits: bool = False,
    ) -> None: ...
    def chart_bytes(self, length: int) -> int: ...

def best_trees(
    program: Program, graph: Graph, batch: Batch, marks: np.ndarray | None = None
) -> Derivations: ...
def mark(program: Program, batch: Batch, table: np.ndarray) -> None: ...
def margins(
    program: Program, batch: Batch, lexicon: Lexicon, columns: Ints, threshold: int
) -> np.ndarray: ...
def forest(program: Program, graph: Graph, batch: Batch) -> Forest | None: ...
def totals(program: Program, batch: Batch) -> Floats: ...
def expectations(
    program: Program, batch: Batch, probes: Probes, by_span: bool
) -> tuple[Floats, Floats, Floats] | None: ...
