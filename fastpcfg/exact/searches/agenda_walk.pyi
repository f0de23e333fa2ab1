from typing import final

from fastpcfg.arrays import Floats, Ints
from fastpcfg.exact.context import Context
from fastpcfg.kernels.chart_reader import Derivations, TermsByParent
from fastpcfg.kernels.inputs import Batch

@final
class AgendaTables:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, Floats],
        byte_limit: int,
        context: Context | None = None,
        patience: float = 0,
    ) -> None: ...

def best_trees(plan: AgendaTables, graph: TermsByParent, batch: Batch) -> Derivations: ...
