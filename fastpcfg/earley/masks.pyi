from typing import final

from fastpcfg.arrays import Flags, Floats, Ints
from fastpcfg.earley.columns import Column, Machine

@final
class Trie:
    def __init__(self, pieces: list[bytes | None]) -> None: ...

@final
class StepTable:
    def __init__(self, machine: Machine, kinds: Ints) -> None: ...
    def allowed(self, trie: Trie, column: Column) -> Flags: ...
    def logprobs(self, trie: Trie, column: Column) -> Floats: ...
