from collections.abc import Callable, Hashable
from typing import Any

from fastpcfg.trees.tree import Tree

def link(
    tree: Tree, known: dict[tuple[Hashable, ...], int], find_head: Callable[[Hashable, list[Hashable]], int]
) -> tuple[list[tuple[Any, Any]], list[Any], list[Any], int]: ...
