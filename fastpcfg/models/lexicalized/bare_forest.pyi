from fastpcfg.arrays import Ints, Singles
from fastpcfg.models.lexicalized.skeleton import Skeleton

def build_forest(
    skeleton: Skeleton,
    length: int,
    first: Ints,
    category: Ints,
    posterior: Singles,
    least: float,
    max_edges: int,
) -> tuple[Ints, Ints, Ints] | None: ...
