"""Splitting symbols by one feature of their nodes, as far as the treebank supports it.

A symbol's values of the feature are sorted into groups that predict different outcomes. Values that
predict alike stay together, which keeps the grammar small and its counts large.
"""

from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Flags, Integers, ints
from fastpcfg.training.counting import distinct, narrow_distinct

# Values seen less often with a symbol, or never, are treated as one value.
MIN_COUNT = 8
# A split must gain this many nats, on top of the price of its rules.
MIN_GAIN = 10.0
# Each feature cuts a symbol in two, and the halves again, this many times.
HALVINGS = 4
POWER_STEPS = 6
SORTING_STEPS = 3


@dataclass(frozen=True)
class Split:
    """Maps a symbol and a value to a finer symbol. Each old number lives on as one of its parts."""

    keys: Integers
    parts: Integers
    default: Integers  # for each old symbol
    origin: Integers  # for each new symbol

    def __call__(self, symbol: Integers, value: Integers) -> Integers:
        key = _key(symbol, value)
        at = np.searchsorted(self.keys, key)
        return np.where(self.keys[at] == key, self.parts[at], self.default[symbol])


def _key(symbol: Integers, value: Integers) -> Integers:
    return (symbol.astype(np.int64) << 32) + value + 1


def learn_split(
    symbols: int, symbol: Integers, value: Integers, outcome: Integers, rule_price: float
) -> tuple[Split, Integers]:
    """The split, and each node's new symbol. A new rule must gain `rule_price` nats to be worth having."""
    pair, example = narrow_distinct(symbol, value)
    symbol, value = symbol[example], value[example]
    common = np.bincount(pair) >= MIN_COUNT
    row, example = distinct(symbol, common, np.where(common, value, -1))
    cell, cell_example = narrow_distinct(ints(row)[pair], outcome)
    table = row[pair[cell_example]], outcome[cell_example], np.bincount(cell).astype(np.float64)
    del cell

    group, origin = symbol[example].astype(np.int64), np.arange(symbols)
    for _ in range(HALVINGS):
        if not len(table[0]):
            break
        moves, worthwhile = _halve(group, *table, rule_price)
        still = worthwhile[group[table[0]]]
        table = table[0][still], table[1][still], table[2][still]
        group = np.where(moves & worthwhile[group], len(origin) + np.cumsum(worthwhile)[group] - 1, group)
        origin = np.append(origin, origin[np.flatnonzero(worthwhile)])

    part, default = group[row], np.arange(symbols)
    default[symbol[~common]] = part[~common]
    keys = np.append(_key(symbol, value)[common], np.iinfo(np.int64).max)
    return Split(keys, np.append(part[common], -1), default, origin), ints(part)[pair]


def _halve(
    group: Integers, row: Integers, outcome: Integers, count: np.ndarray, rule_price: float
) -> tuple[Flags, Flags]:
    """Sorts the rows of each group's table of counts in two: which rows move, and which groups gain."""
    rows, groups = len(group), int(group.max()) + 1
    column, example = distinct(group[row], outcome)
    column_group = group[row[example]]
    row_total, column_total = np.bincount(row, count, rows), np.bincount(column, count)
    total = np.maximum(np.bincount(group, row_total, groups), 1)

    # The table's main axis of variation, by power iteration, gives a start...
    position = np.arange(rows) * 0.6180339887 % 1
    for _ in range(POWER_STEPS):
        columns = np.bincount(column, count * position[row]) / column_total
        position = np.bincount(row, count * columns[column], rows) / np.maximum(row_total, 1)
        position -= (np.bincount(group, position * row_total, groups) / total)[group]
    moves = position > 0

    def halves() -> tuple[np.ndarray, np.ndarray]:
        moved = np.bincount(column, count * moves[row])
        return moved, column_total - moved

    def log_shares(half: np.ndarray, prior: float) -> np.ndarray:
        smoothed = half + prior * column_total / total[column_group]
        return np.log(smoothed / np.bincount(column_group, smoothed)[column_group])

    # ...and each row then joins the half that predicts it better.
    for _ in range(SORTING_STEPS):
        moved, kept = halves()
        moves = np.bincount(row, count * (log_shares(moved, 10) - log_shares(kept, 10))[column], rows) > 0

    moved, kept = halves()
    gain = moved * log_shares(moved, 1e-9) + kept * log_shares(kept, 1e-9)
    gain -= column_total * log_shares(column_total, 0)
    # Each column gains half a nat by chance, and is a rule more if it occurs in both halves.
    gain -= 0.5 + rule_price * ((moved > 0) & (kept > 0))
    return moves, np.bincount(column_group, gain, groups) > MIN_GAIN
