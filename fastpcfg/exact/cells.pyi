from typing import final

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints
from fastpcfg.exact.context import Context
from fastpcfg.kernels.chart_reader import ChartReader, Derivations, TermsByParent
from fastpcfg.kernels.inputs import Batch, Probes

@final
class CellTables:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, np.ndarray],
        bars: Flags,
        byte_limit: int,
        summing: bool = False,
        modulus: int = 0,
    ) -> None: ...

def best_trees(circuit: CellTables, graph: TermsByParent, batch: Batch) -> Derivations: ...
def forest(circuit: CellTables, graph: TermsByParent, batch: Batch) -> ChartReader: ...
def totals(circuit: CellTables, batch: Batch, outside: None = None) -> Floats: ...
def expectations(
    circuit: CellTables, batch: Batch, probes: Probes, by_span: bool
) -> tuple[Floats, Floats, Floats]: ...

@final
class Guesses:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, Floats],
        byte_limit: int,
        context: Context,
        cost: Floats,
        symbol: Ints,
        counts: Floats,
    ) -> None: ...

def beam_trees(
    guesses: Guesses, graph: TermsByParent, batch: Batch, width: int, threshold: float
) -> Derivations: ...
