from collections.abc import Iterator
from typing import final

from fastpcfg.arrays import Floats, Ints

@final
class Derivation:
    items: int
    @property
    def logprob(self) -> float: ...
    @property
    def codes(self) -> bytes: ...
    @property
    def entries(self) -> bytes: ...
    @property
    def is_undecided(self) -> bool: ...

class TermsByParent:
    size: int
    root: int
    empty_root: int
    def __init__(
        self,
        network: object,
        summing: bool,
        empty_cost: Floats,
        first: Ints,
        child: Ints,
        before: Ints,
        after: Ints,
        cost: Floats,
        true_cost: Floats,
    ) -> None: ...

class Derivations:
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Derivation: ...
    def __iter__(self) -> Iterator[Derivation]: ...

class ChartReader:
    items: int
    def samples(self, count: int, seed: int) -> Derivations: ...
    def cost(self, node: int, start: int, end: int) -> float: ...
    def costs(self, nodes: Ints) -> Floats: ...
    def subtree(self, node: int, start: int, end: int) -> Derivations: ...
