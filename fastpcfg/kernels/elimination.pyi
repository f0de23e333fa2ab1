from fastpcfg.arrays import Floats, Ints

def eliminate(
    first: Ints, target: Ints, cost: Floats, byte_limit: int
) -> tuple[tuple[Ints, Ints, Floats], Floats, tuple[Ints, Ints, Floats]]: ...
