from collections.abc import Iterable, Sequence

import numpy as np

from fastpcfg.arrays import Floats, Ints
from fastpcfg.reranking.feature_table import FeatureTable
from fastpcfg.reranking.symbols import Symbols
from fastpcfg.trees.tree import Tree

TEMPLATES: list[str]

def extract(
    lists: Iterable[Sequence[Tree]], shares: Floats, symbols: Symbols, table: FeatureTable
) -> tuple[np.ndarray, Floats, int, list[Ints], list[Ints]]: ...
