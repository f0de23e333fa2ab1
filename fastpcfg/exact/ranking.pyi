from typing import Self

from fastpcfg.kernels.chart_reader import ChartReader, Derivations

class Ranking:
    def __new__(cls, forest: ChartReader) -> Self: ...
    def take(self, count: int) -> Derivations: ...
