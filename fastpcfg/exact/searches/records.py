"""What a pruned chart keeps for each span, in an order that makes its products whole vectors.

Left and right are as in the schedule, where few rows are left operands and each has many products.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints, group_starts, ints
from fastpcfg.grammar.compile.schedule import Schedule

LANES = 32
MOST_VECTORS = 8  # in a block or a stretch, as in lanes_pruned.pxi
# A row's reach is the widest span that it can have, where this stands for any.
ANY = 3
# A block whose left operands are all tags has one of the gates. A word opens it if it can be any of them.
GATES, UNGATED = 64, -1


class Block(NamedTuple):
    """A few vectors of products, whose operands start at the places `left` and `right` of two records."""

    first: int
    vectors: int
    left: int
    right: int
    shares_left: bool  # one vector of left operands serves them all
    gate: int
    left_reach: int
    right_reach: int


class Stretch(NamedTuple):
    """A few vectors of a record. They matter only if the word on the span's left opens their gate."""

    first: int
    vectors: int
    gate: int
    reach: int


@dataclass(frozen=True)
class RecordLayout:
    """A record has places for each product's two operands, and for the other rows that a tree is read from.

    Rows of less reach come later, so a span of two words, or of more, needs only the first `sizes[1]` or
    `sizes[2]` places. After the schedule's own rows come one that stays empty and one that is never read.
    """

    blocks: list[Block]
    stretches: list[Stretch]
    sizes: list[int]
    sources: Ints  # for each of the three widths, the row that fills each place
    product_row: Ints
    product_cost: Floats
    # For reading trees. Past the record's end, each product has a place, made again from its operands'.
    place: Ints  # of each node
    narrowest: Ints  # of each place
    widest: Ints
    operands: Ints  # [side, product], in the sentence's order


class _Grid(NamedTuple):
    products: Ints  # [vector, lane]
    shares_left: bool
    reaches: tuple[int, int]

    @property
    def is_gated(self) -> bool:
        return self.shares_left and self.reaches[0] == 1


class _Places:
    """A record, as it grows by stretches."""

    def __init__(self, empty_row: int) -> None:
        self.empty_row, self.size = empty_row, 0
        self.rows: list[Ints] = [ints([])]
        self.stretches: list[Stretch] = []

    def add(self, rows: np.ndarray, reach: int) -> int:
        """Gives the first of the rows' places."""
        start, vectors = self.size, _padded(rows, self.empty_row)
        for first in range(0, len(vectors), MOST_VECTORS):
            self.rows.append(vectors[first : first + MOST_VECTORS].ravel())
            self.stretches.append(Stretch(self.size, len(self.rows[-1]) // LANES, UNGATED, reach))
            self.size += len(self.rows[-1])
        return start


def lay_out_records(schedule: Schedule, read: np.ndarray) -> RecordLayout:
    """`read` is the nodes whose values a reader asks for by themselves."""
    n_rows, reach = len(schedule.widest), np.minimum(schedule.widest, ANY)
    grids = list(_grids(schedule, reach))
    left, right = np.append(schedule.product_left, n_rows), np.append(schedule.product_right, n_rows)
    at_hand = [schedule.product_row, *(left[grid.products].ravel() for grid in grids)]
    at_hand += [right[grid.products].ravel() for grid in grids if not grid.is_gated]
    others = np.setdiff1d(schedule.row[read], np.concatenate(at_hand))

    places, starts, sizes = _Places(n_rows), np.zeros((len(grids), 2), np.int32), [0] * ANY
    for widest in range(ANY, 0, -1):
        for number, (products, shares_left, reaches) in enumerate(grids):
            for side, rows in enumerate((left[products[0] if shares_left else products], right[products])):
                if reaches[side] == widest:
                    starts[number, side] = places.add(rows, widest)
        places.add(others[reach[others] == widest], widest)
        sizes[widest - 1] = places.size
    blocks, products, operands = _blocks(grids, starts)
    gates = {block.right: block.gate for block in blocks if block.gate != UNGATED}
    stretches = [stretch._replace(gate=gates.get(stretch.first, UNGATED)) for stretch in places.stretches]

    # The last place is for the rows that have no other, and has no width.
    held, product_row = np.concatenate(places.rows), np.append(schedule.product_row, n_rows + 1)[products]
    row_of = np.concatenate((held, product_row, [n_rows]))
    place = np.full(n_rows + 2, len(row_of) - 1, np.int32)
    is_gated = np.repeat([each.first in gates for each in stretches], [len(rows) for rows in places.rows[1:]])
    readable = np.delete(np.arange(len(row_of)), is_gated.nonzero()[0])
    place[row_of[readable]] = readable
    narrowest, widest_of = np.append(schedule.narrowest, [ANY, ANY]), np.append(schedule.widest, [0, 0])
    is_live = [(narrowest[held] <= width) & (width <= widest_of[held]) for width in (1, 2, 3)]
    return RecordLayout(
        blocks,
        stretches,
        sizes,
        ints(np.where(is_live, held, n_rows)),
        ints(product_row),
        np.append(schedule.product_cost, 0)[products],
        place[schedule.row],
        narrowest[row_of],
        widest_of[row_of],
        operands[:: -1 if schedule.mirrored else 1],
    )


def _grids(schedule: Schedule, reach: Ints) -> Iterator[_Grid]:
    left, right = schedule.product_left, schedule.product_right
    for reaches in product(range(ANY, 0, -1), range(ANY, 0, -1)):
        members = ((reach[left] == reaches[0]) & (reach[right] == reaches[1])).nonzero()[0]
        # The rare left operands come together, so that a word can often skip them all.
        members = members[np.lexsort((left[members], -np.bincount(left[members])[left[members]]))]
        starts = group_starts(left[members])
        sizes = np.diff(starts)
        shared = (np.arange(len(members)) < (starts[1:] - sizes % MOST_VECTORS).repeat(sizes)).nonzero()[0]
        shared = shared[: len(shared) - len(shared) % (MOST_VECTORS * LANES)]
        for products in members[shared].reshape(-1, LANES, MOST_VECTORS):
            yield _Grid(ints(products.T), True, reaches)
        rest = _padded(np.delete(members, shared), len(left))
        for first in range(0, len(rest), MOST_VECTORS):
            yield _Grid(rest[first : first + MOST_VECTORS], False, reaches)


def _blocks(grids: list[_Grid], starts: Ints) -> tuple[list[Block], Ints, Ints]:
    """Also the products in the blocks' order, and their operands' places."""
    blocks: list[Block] = []
    first, operands = 0, [np.zeros((2, 0), np.int32)]
    for grid, (left, right) in zip(grids, starts.tolist()):
        gate, slots = len(blocks) % GATES if grid.is_gated else UNGATED, np.arange(grid.products.size)
        blocks.append(Block(first, len(grid.products), left, right, grid.shares_left, gate, *grid.reaches))
        operands.append(ints([left + (slots % LANES if grid.shares_left else slots), right + slots]))
        first += len(slots)
    return blocks, np.concatenate([ints([]), *(grid.products.ravel() for grid in grids)]), np.hstack(operands)


def _padded(rows: np.ndarray, filler: int) -> Ints:
    return ints(np.append(rows, np.full(-rows.size % LANES, filler))).reshape(-1, LANES)
