from collections.abc import Iterable
from typing import Any

from fastpcfg.arrays import Ints

def are_simple(tokens: list[Any]) -> bool: ...
def has_alternatives(tokens: Iterable[Any]) -> bool: ...
def joined(
    rows: list[Any], numbers: dict[Any, int] | None = None, missing: int = -1
) -> tuple[Ints, Ints]: ...
