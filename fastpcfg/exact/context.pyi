from fastpcfg.arrays import Floats, Ints

def settle(
    table: Floats, order: Ints, first: Ints, source: Ints, factor: Floats, summing: bool, rounds: int
) -> None: ...

class Context:
    size: int
    def __init__(
        self, before: Floats, after: Floats, column: Ints, leaf_cost: Floats, first_leaf: int
    ) -> None: ...

class Surroundings:
    def __init__(self, context: Context) -> None: ...
