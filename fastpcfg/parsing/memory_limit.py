"""How much memory one chart may take, where a caller wants other than `limits.CHART_BYTES`."""

import re
from functools import cached_property
from numbers import Real
from typing import Self

from fastpcfg import limits
from fastpcfg.errors import FastpcfgError

# Bytes, or text such as "512M" or "4 GB". Units are powers of 1,024.
Size = float | str
# Kernels number a chart's items in 32 bits.
MOST_BYTES = 32 << 30

_SIZE = r"(\d+\.?\d*|\.\d+) ?(?:([kmgt])i?)?b?"


def bytes_of(size: Size) -> int:
    number = size
    if isinstance(size, str) and (match := re.fullmatch(_SIZE, size.strip().lower())):
        number = float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")
    if not (isinstance(number, Real) and 1 << 20 <= float(number) <= MOST_BYTES):
        raise FastpcfgError(f"the memory limit must be from 1M to 32G, in bytes or with a unit, not {size!r}")
    return int(float(number))


class MemoryLimited:
    """A model or a part of one. Its `cached_property` tables may hold the limit, and its other fields not."""

    _chart_bytes: int | None = None

    @property
    def chart_bytes(self) -> int:
        return self._chart_bytes or limits.CHART_BYTES

    def with_memory_limit(self, size: Size | None) -> Self:
        """A copy that shares the weights, and builds its own tables. For None, this one itself."""
        if size is None:
            return self
        copy = object.__new__(type(self))
        for name, part in vars(self).copy().items():
            if not isinstance(getattr(type(self), name, None), cached_property):
                vars(copy)[name] = part.with_memory_limit(size) if isinstance(part, MemoryLimited) else part
        vars(copy)["_chart_bytes"] = bytes_of(size)
        return copy
