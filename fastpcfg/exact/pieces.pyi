from fastpcfg.arrays import Floats
from fastpcfg.kernels.chart_reader import Forest

def best_pieces(forest: Forest, symbol_costs: Floats) -> list[tuple[int, int, int]]: ...
