"""A schedule's sums turned round, so that the outside pass gathers each row's derivative in one go."""

from dataclasses import dataclass

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, group_starts, ints
from fastpcfg.grammar.compile.closures import Edges
from fastpcfg.grammar.compile.schedule import STAGE_WIDTHS, Schedule
from fastpcfg.kernels.graphs import sweep


@dataclass(frozen=True)
class Uses:
    """At each of the schedule's stages, rows with the terms that read them, each row after those terms' sums.

    The rows below `seeded` have derivatives from other spans too: they are the operands and the root.
    """

    seeded: int
    runs: Ints  # of rows that do not use each other: start, end, the number of uses of each, and if seeded
    run_stages: Ints
    row: Ints
    start: Ints
    parent: Ints  # in order within a row
    weight: Floats
    place: Ints  # [stage][row]: where the row is in `row`, or -1


def build_uses(schedule: Schedule, root: int) -> Uses:
    size = len(schedule.widest)
    seeded = 1 + int(np.concatenate((schedule.left_rows, schedule.product_right, schedule.row[[root]])).max())
    rows, kinds, terms = zip(*(_stage(schedule, stage, seeded) for stage in range(len(STAGE_WIDTHS))))
    stage_starts = np.cumsum([0, *map(len, rows)])
    row, kind, uses = np.concatenate(rows), np.concatenate(kinds), Edges.joined(*terms)
    counts = np.concatenate([np.bincount(each.child, minlength=size)[at] for each, at in zip(terms, rows)])
    starts = np.union1d(np.union1d(group_starts(kind), group_starts(counts)), stage_starts)
    place = np.full((len(rows), size), -1, np.int32)
    place[np.arange(len(rows)).repeat(np.diff(stage_starts)), row] = np.arange(len(row))
    return Uses(
        seeded,
        runs=ints(np.column_stack((starts[:-1], starts[1:], counts[starts[:-1]], row[starts[:-1]] < seeded))),
        run_stages=ints(starts.searchsorted(stage_starts)),
        row=ints(row),
        start=ints(np.append(0, counts.cumsum())),
        parent=uses.parent,
        weight=np.exp(-uses.cost),
        place=place,
    )


def _stage(schedule: Schedule, stage: int, seeded: int) -> tuple[np.ndarray, Floats, Edges]:
    """The rows whose derivatives are gathered, in order; a key that differs between runs; the rows' uses."""
    size, terms = len(schedule.widest), schedule.terms_at(stage)
    counts = np.bincount(terms.child, minlength=size)
    is_seeded: Flags = np.arange(size) < seeded
    rows = ((counts > 0) | (schedule.filled_at(stage) & ~is_seeded)).nonzero()[0]
    depth = sweep(np.zeros(size), terms.parent, terms.child, -np.ones(len(terms.cost)))
    kind = 2 * depth + is_seeded
    rows = rows[np.lexsort((counts[rows], kind[rows]))]
    rank = np.zeros(size, np.int64)
    rank[rows] = np.arange(len(rows))
    return rows, kind[rows], terms.take((rank[terms.child] * size + terms.parent).argsort())
