from enum import IntEnum
from typing import Any, final

from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.pattern.labels import Category
from fastpcfg.trees.tree import Tree

class Operation(IntEnum):
    VISIT = 0
    EITHER = 1
    NOT = 2
    ONCE = 3
    MAYBE = 4
    MET = 5
    REPORT = 6

@final
class Match:
    @property
    def node(self) -> Any: ...
    @property
    def names(self) -> dict[str, Any]: ...
    @property
    def variables(self) -> dict[str, str]: ...
    @property
    def tree(self) -> Tree: ...
    @property
    def index(self) -> int: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...

@final
class Matcher:
    def __init__(self, program: Any, heads: HeadRules, category: Category = ...) -> None: ...
    def matches(self, tree: Tree, index: int) -> list[Match]: ...
    def counts(self, tree: Tree) -> list[int]: ...
