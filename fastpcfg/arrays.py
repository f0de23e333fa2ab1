"""Names for the kinds of array that kernels take, and arithmetic on runs of items."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpcfg.errors import FastpcfgError

if TYPE_CHECKING:
    from numpy.random import Generator

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]  # of any width, for NumPy alone
Seed: TypeAlias = "int | Generator | None"


def ints(values: ArrayLike) -> Ints:
    return np.ascontiguousarray(values, np.int32)


def group_starts(keys: np.ndarray) -> Ints:
    """Where each run of equal keys starts, and then where the last one ends."""
    changes = np.empty(len(keys) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(keys[1:], keys[:-1], out=changes[1:-1])
    return ints(changes.nonzero()[0])


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each run of these sizes starts, and then where the last one ends."""
    return np.append(0, np.cumsum(sizes)).astype(np.int32)


def owners(offsets: np.ndarray) -> Ints:
    """The run that each item belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def ranges(starts: Integers, stops: Integers) -> Integers:
    """The integers of each range, one range after another."""
    sizes = stops - starts
    return np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes)


def records(dtype: np.dtype, **fields: np.ndarray) -> np.ndarray:
    """An array of structs, from a column for each field."""
    table = np.empty(len(next(iter(fields.values()))), dtype)
    for name in dtype.names or ():
        table[name] = fields[name]
    return table


def seed_number(seed: Seed) -> int:
    """An integer as it is, a draw from a NumPy generator, or for None a fresh one."""
    if isinstance(seed, int | np.integer):
        if seed < 0:
            raise FastpcfgError(f"seed must be at least 0, not {seed}")
        return int(seed)
    try:
        return int(np.random.default_rng(seed).integers(1 << 63))
    except (TypeError, ValueError):
        raise FastpcfgError(f"seed must be an integer, None or a NumPy generator, not {seed!r}") from None


def kernel_seed(seed: Seed) -> int:
    """The 64 bits that a kernel's generator starts from."""
    from random import Random  # most runs draw nothing

    return Random(seed if isinstance(seed, int) else seed_number(seed)).getrandbits(64)


def likeliest_first(names: Sequence[Hashable], probabilities: Floats) -> dict[Hashable, float]:
    """The names that have any probability, with it."""
    order = (-probabilities).argsort(kind="stable")[: np.count_nonzero(probabilities)]
    return dict(zip(map(names.__getitem__, order.tolist()), probabilities[order].tolist()))
