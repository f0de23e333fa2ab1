from typing import NamedTuple

from fastpcfg.arrays import Floats, Ints
from fastpcfg.forest.hypergraph import Hypergraph, Labelling

class Listed(NamedTuple):
    first_tree: list[int]
    scores: list[float]
    first_code: list[int]
    codes: Ints
    first_edge: list[int]
    edges: Ints

def best_trees(graph: Hypergraph, labelling: Labelling, scores: Floats, k: int) -> Listed: ...
def drawn_trees(
    graph: Hypergraph, labelling: Labelling, scores: Floats, posteriors: Floats, count: int, seed: int
) -> Listed: ...
