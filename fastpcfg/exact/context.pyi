from typing import Self, final

from fastpcfg.arrays import Floats, Ints

def settle(
    table: Floats, order: Ints, first: Ints, source: Ints, factor: Floats, summing: bool, rounds: int
) -> None: ...

@final
class Context:
    size: int
    def __init__(
        self, before: Floats, after: Floats, column: Ints, leaf_cost: Floats, first_leaf: int
    ) -> None: ...

@final
class Surroundings:
    def __new__(cls, context: Context) -> Self: ...
