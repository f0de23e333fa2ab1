from enum import IntEnum
from typing import Any, final

from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.pattern.program import Program
from fastpcfg.trees.tree import Tree

class Operation(IntEnum):
    VISIT = 0
    EITHER = 1
    NOT = 2
    ONCE = 3

class Move(IntEnum):
    SELF = 0
    CHILDREN = 1
    DESCENDANTS = 2
    PARENT = 3
    SISTERS = 4
    NEXT_SISTER = 5
    PREVIOUS_SISTER = 6
    NTH_CHILD = 7
    PARENT_OF_NTH = 8
    ONLY_CHILD = 9
    PARENT_OF_ONLY = 10
    HEAD_CHILD = 11
    PARENT_OF_HEAD = 12
    ADJACENT_AFTER = 13
    ADJACENT_BEFORE = 14
    AFTER = 15
    BEFORE = 16
    HEAD_WORD = 17
    LINKED = 18
    PROJECTIONS = 19

@final
class Match:
    node: Any
    names: dict[str, Any]
    tree: Tree
    index: int
    start: int
    end: int

@final
class Matcher:
    def __init__(self, program: Program, heads: HeadRules) -> None: ...
    def matches(self, tree: Tree, index: int) -> list[Match]: ...
