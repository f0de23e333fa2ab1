from enum import IntEnum
from typing import final

from fastpcfg.trees.heads import HeadRules

class Move(IntEnum):
    SELF = 0
    ANYWHERE = 1
    CHILDREN = 2
    SELF_AND_CHILDREN = 3
    DESCENDANTS = 4
    LEAVES = 5
    NTH_LEAF = 6
    PARENT = 7
    SISTERS = 8
    NEXT_SISTER = 9
    PREVIOUS_SISTER = 10
    NTH_CHILD = 11
    PARENT_OF_NTH = 12
    ONLY_CHILD = 13
    PARENT_OF_ONLY = 14
    HEAD_CHILD = 15
    PARENT_OF_HEAD = 16
    ADJACENT_AFTER = 17
    ADJACENT_BEFORE = 18
    AFTER = 19
    BEFORE = 20
    HEAD_WORD = 21
    PROJECTIONS = 22
    LINKED = 23
    CHAIN_DOWN = 24
    CHAIN_UP = 25
    CHAIN_AFTER = 26
    CHAIN_BEFORE = 27

@final
class FlatTree:
    def __init__(self, heads: HeadRules, wanted_words: set[str] | None = None) -> None: ...
