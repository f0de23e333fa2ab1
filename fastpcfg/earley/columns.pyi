from collections.abc import Callable, Hashable
from typing import Any, final

from fastpcfg.arrays import Floats, Ints

DEAD: tuple[None, float]

@final
class Column:
    serial: int
    @property
    def can_end(self) -> bool: ...
    @property
    def ending_cost(self) -> float: ...

@final
class Machine:
    start: Column
    work: int
    clearances: int
    def __init__(self, transitions: object, entries_of: Callable[[Any], tuple[Ints, Floats]]) -> None: ...
    def step(self, column: Column, word: Hashable) -> tuple[Column | None, float]: ...
    def leaves(self, column: Column) -> Floats: ...
