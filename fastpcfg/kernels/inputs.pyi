from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints

GRID: float

class ProbeArrays(NamedTuple):
    first: Ints
    outer: Ints
    inner: Ints
    cost: Floats

class LeafTable:
    first: Ints
    leaf: Ints
    cost: Floats
    end: Ints | None
    def __init__(self, first: Ints, leaf: Ints, cost: Floats, end: Ints | None = None) -> None: ...

class Batch:
    lexicon: LeafTable
    size: int
    crossed: list[np.ndarray | None] | None
    def __init__(
        self, lexicon: LeafTable, words: Ints, starts: Ints, crossed: list[np.ndarray | None] | None = None
    ) -> None: ...
    def length(self, index: int) -> int: ...
    def part(self, first: int, stop: int) -> Batch: ...
    def with_lexicon(self, lexicon: LeafTable) -> Batch: ...
    def blank_results(self, probes: Probes, by_span: bool) -> tuple[Floats, Floats]: ...

class Probes:
    columns: int
    arrays: ProbeArrays
    def __init__(self, first: Ints, outer: Ints, inner: Ints, cost: Floats) -> None: ...
