import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.exact.context import Context
from fastpcfg.kernels.chart_reader import Derivations, Forest, Graph
from fastpcfg.kernels.inputs import Batch, Probes

class Circuit:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, np.ndarray],
        visible: np.ndarray,
        byte_limit: int,
        summing: bool = False,
        modulus: int = 0,
    ) -> None: ...

def best_trees(circuit: Circuit, graph: Graph, batch: Batch, bans: Ints | None = None) -> Derivations: ...
def forest(circuit: Circuit, graph: Graph, batch: Batch) -> Forest: ...
def totals(circuit: Circuit, batch: Batch) -> Floats: ...
def expectations(
    circuit: Circuit, batch: Batch, probes: Probes, by_span: bool
) -> tuple[Floats, Floats, Floats]: ...

class Guesses:
    def __init__(
        self,
        network: object,
        edges: tuple[Ints, Ints, Floats],
        byte_limit: int,
        context: Context,
        cost: Floats,
        symbol: Ints,
        kind: Ints,
        counts: Floats,
    ) -> None: ...

def marked_trees(
    circuit: Circuit, graph: Graph, batch: Batch, marks: np.ndarray, schedule: object
) -> Derivations: ...
def beam_trees(guesses: Guesses, graph: Graph, batch: Batch, width: int, threshold: float) -> Derivations: ...
def fine_trees(
    guesses: Guesses,
    graph: Graph,
    batch: Batch,
    margins: np.ndarray,
    unit: float,
    threshold: float,
    class_costs: np.ndarray,
) -> Derivations: ...
