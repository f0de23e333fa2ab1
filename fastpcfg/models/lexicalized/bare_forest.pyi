from fastpcfg.arrays import Ints, Singles
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton

def build_forest(
    skeleton: HeadSkeleton,
    length: int,
    first: Ints,
    category: Ints,
    posterior: Singles,
    least: float,
    max_edges: int,
) -> tuple[Ints, Ints, Ints] | None: ...
