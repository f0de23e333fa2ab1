from fastpcfg.arrays import Floats
from fastpcfg.kernels.chart_reader import ChartReader

def best_pieces(forest: ChartReader, symbol_costs: Floats) -> list[tuple[int, int, int]]: ...
