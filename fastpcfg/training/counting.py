"""Numbering, counting and joining columns of small integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Floats, Integers, Ints, ranges
from fastpcfg.training.key_numbers import first_seen

# The most places in a table of all possible keys.
TABLE_KEYS = 1 << 25


def distinct(*columns: NDArray[Any]) -> tuple[Integers, Integers]:
    """Numbers the distinct rows, in sorted order: each row's number, and one row for each number.

    Values are booleans, or integers from -1 up.
    """
    numbers, example = narrow_distinct(*columns)
    return numbers.astype(np.int64), example


def narrow_distinct(*columns: NDArray[Any]) -> tuple[Ints, Integers]:
    """As `distinct` in half the memory, for callers that multiply no numbers."""
    key: Integers = np.zeros(len(columns[0]), np.int32)
    bound = 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if bound > 1 and bound * width > 4 * len(key):
            key, example = _renumber(key, bound)
            bound = len(example)
        bound *= width
        key = key.astype(np.int32 if bound < 1 << 31 else np.int64, copy=False)
        key *= width
        key += column
        key += 1
    return _renumber(key, bound)


def _renumber(key: Integers, bound: int) -> tuple[Ints, Integers]:
    if bound > min(16 * len(key), TABLE_KEYS):
        numbers, present = first_seen(key)
        rank = np.empty(len(present), np.int32)
        rank[present.argsort()] = np.arange(len(present))
        numbers = rank[numbers]
    else:
        seen = np.zeros(bound, bool)
        seen[key] = True
        present = np.flatnonzero(seen)
        table = np.empty(bound, np.int32)
        table[present] = np.arange(len(present))
        numbers = table[key]
    example = np.empty(len(present), np.int32)
    example[numbers] = np.arange(len(key), dtype=np.int32)
    return numbers, example.astype(np.int64)


def count_table(
    rows: Integers, columns: Integers, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def join(keys: Integers, sorted_keys: Integers) -> tuple[Integers, Integers]:
    """Every pair (i, j) for which keys[i] == sorted_keys[j]."""
    first = np.searchsorted(sorted_keys, keys)
    stop = np.searchsorted(sorted_keys, keys, side="right")
    return np.repeat(np.arange(len(keys)), stop - first), ranges(first, stop)


def last_links(following: Integers) -> Integers:
    """Where each chain of links ends, which is at an item that links to itself."""
    while not np.array_equal(further := following[following], following):
        following = further
    return following
