"""A model as plain values and arrays, with getters that check what a file gave them."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastpcfg.arrays import Ints
from fastpcfg.errors import ModelError

Value = TypeVar("Value")


@dataclass
class Archive:
    """What a model is saved as. The getters raise ModelError on anything unexpected."""

    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def value(self, name: str, kind: type[Value]) -> Value:
        value = self.meta.get(name)
        require(type(value) is kind, f"{name} is missing or is not a {kind.__name__}")
        return value  # type: ignore[return-value]

    def strings(self, name: str) -> list[str]:
        values = self.value(name, list)
        require(set(map(type, values)) <= {str}, f"{name} must hold only strings")
        return values

    def put_symbols(self, name: str, symbols: Iterable[Hashable]) -> None:
        """Stores strings, numbers, None and tuples of them."""
        self.meta[name] = values = list(symbols)
        if not set(map(type, values)) <= {str}:
            for symbol in values:
                _check_symbol(symbol)

    def symbols(self, name: str) -> list[Hashable]:
        values = self.value(name, list)
        return values if set(map(type, values)) <= {str} else list(map(_restore_symbol, values))

    def array(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """A finite array of this type and shape. None is any size, and no shape is one axis."""
        require(name in self.arrays, f"{name} is missing")
        array, shape = self.arrays[name], shape or (None,)
        fits = array.ndim == len(shape) and all(
            want in (None, size) for want, size in zip(shape, array.shape)
        )
        require(fits and array.dtype == dtype, f"{name} has the wrong type or shape")
        require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")
        return array

    def indices(self, name: str, bound: int, *shape: int | None, least: int = 0) -> Ints:
        """An int32 array of values in range(least, bound)."""
        array = self.array(name, np.int32, *shape)
        require(not array.size or least <= array.min() <= array.max() < bound, f"{name} is out of range")
        return array

    def offsets(self, name: str, rows: int, total: int) -> Ints:
        """The `rows + 1` boundaries of consecutive slices that together hold `total` items."""
        array = self.indices(name, total + 1, rows + 1)
        require(array[0] == 0 and array[-1] == total and (np.diff(array) >= 0).all(), f"{name} is disordered")
        return array

    def put(self, name: str, part: "Archive") -> None:
        """Nests another archive in this one."""
        self.meta[name] = part.meta
        self.arrays.update({f"{name}/{key}": array for key, array in part.arrays.items()})

    def part(self, name: str) -> "Archive":
        prefix = f"{name}/"
        arrays = {key[len(prefix) :]: array for key, array in self.arrays.items() if key.startswith(prefix)}
        return Archive(self.value(name, dict), arrays)


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ModelError(fault)


def _check_symbol(symbol: Hashable) -> None:
    if isinstance(symbol, tuple):
        for item in symbol:
            _check_symbol(item)
    elif not (symbol is None or isinstance(symbol, str | int | float)):
        raise ModelError(f"a model file holds strings, numbers and tuples as symbols, and not {symbol!r}")


def _restore_symbol(value: Any) -> Hashable:
    require(not isinstance(value, dict), "a symbol is malformed")
    return tuple(map(_restore_symbol, value)) if isinstance(value, list) else value
