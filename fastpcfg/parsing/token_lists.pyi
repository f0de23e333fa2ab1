from collections.abc import Iterable, Sequence
from typing import Any

from fastpcfg.arrays import Ints

def are_strings(tokens: list[Any]) -> bool: ...
def has_alternatives(tokens: Iterable[Any]) -> bool: ...
def joined(
    rows: list[Sequence[Any]], numbers: dict[Any, int] | None = None, missing: int = -1
) -> tuple[Ints, Ints]: ...
