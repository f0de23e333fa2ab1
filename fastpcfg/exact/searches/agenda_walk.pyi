from fastpcfg.arrays import Floats, Ints
from fastpcfg.exact.context import Context
from fastpcfg.kernels.chart_reader import Derivations, Graph
from fastpcfg.kernels.inputs import Batch

class Plan:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, Floats],
        byte_limit: int,
        context: Context | None = None,
        patience: float = 0,
    ) -> None: ...

def best_trees(plan: Plan, graph: Graph, batch: Batch) -> Derivations: ...
