from collections.abc import Hashable, Iterable
from typing import Any

from fastpcfg.trees.tree import Tree

def flatten(trees: Iterable[Tree], any_shape: bool) -> tuple[list[Hashable], list[Any], bytes]: ...
