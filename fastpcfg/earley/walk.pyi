from typing import final

import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.kernels.chart_reader import ChartReader, Derivations, TermsByParent
from fastpcfg.kernels.inputs import Batch, Probes

@final
class WalkSpace:
    def __init__(self, walk: Walk) -> None: ...

@final
class Walk:
    def __init__(
        self,
        network: object,
        corners: object,
        workspaces: list[WalkSpace],
        edges: tuple[np.ndarray, ...],
        byte_limit: int,
        terms: Ints | None,
        modulus: int,
        patience: int,
    ) -> None: ...

@final
class Shares:
    columns: Floats
    entries: Floats
    def __init__(self, walk: Walk, batch: Batch, probes: Probes, by_span: bool) -> None: ...
    def spans(self) -> np.ndarray: ...

def best_trees(walk: Walk, graph: TermsByParent, batch: Batch, allowances: Floats) -> Derivations: ...
def two_pass_trees(
    walk: Walk, graph: TermsByParent, batch: Batch, idle: list[object], spare: int, a_word: int
) -> Derivations: ...
def reader(walk: Walk, graph: TermsByParent, batch: Batch, allowances: Floats) -> ChartReader | None: ...
def totals(walk: Walk, batch: Batch, allowances: Floats, shares: Shares | None = None) -> Floats: ...
