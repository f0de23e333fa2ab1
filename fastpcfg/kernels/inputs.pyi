from fastpcfg.arrays import Flags, Floats, Ints

GRID: float

class LeafTable:
    arrays: tuple[Ints, Ints, Floats, Ints | None]
    def __init__(self, first: Ints, leaf: Ints, cost: Floats, end: Ints | None = None) -> None: ...

class Batch:
    lexicon: LeafTable
    size: int
    crossed: list[Flags | None] | None
    def __init__(
        self, lexicon: LeafTable, words: Ints, starts: Ints, crossed: list[Flags | None] | None = None
    ) -> None: ...
    def length(self, index: int) -> int: ...
    def part(self, first: int, stop: int) -> Batch: ...
    def unweighted(self) -> Batch: ...
    def blank_results(self, probes: Probes, by_span: bool) -> tuple[Floats, Floats]: ...

class Probes:
    columns: int
    arrays: tuple[Ints, Ints, Ints, Floats]
    def __init__(self, first: Ints, outer: Ints, inner: Ints, cost: Floats) -> None: ...
