import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.kernels.chart_reader import ChartReader, Derivations, TermsByParent
from fastpcfg.kernels.inputs import Batch, Probes

class LaneTables:
    def __init__(
        self,
        schedule: object,
        root: int,
        byte_limit: int,
        summing: bool = False,
        scale: float | None = None,
        bits: bool = False,
        uses: object = None,
    ) -> None: ...
    def chart_bytes(self, length: int) -> int: ...

class RecordTables:
    def __init__(self, program: LaneTables, graph: TermsByParent, records: object) -> None: ...

def best_trees(
    program: LaneTables, graph: TermsByParent, batch: Batch, marks: np.ndarray | None = None
) -> Derivations: ...
def mark(program: LaneTables, batch: Batch, table: np.ndarray) -> None: ...
def best_within(records: RecordTables, batch: Batch, splits: Ints, offsets: np.ndarray) -> Derivations: ...
def forest(
    program: LaneTables, graph: TermsByParent, batch: Batch, upper: bool = False
) -> ChartReader | None: ...
def totals(program: LaneTables, batch: Batch, outside: None = None) -> Floats: ...
def remainder(program: LaneTables, batch: Batch, modulus: int) -> int: ...
def expectations(
    program: LaneTables, batch: Batch, probes: Probes, by_span: bool
) -> tuple[Floats, Floats, Floats] | None: ...
