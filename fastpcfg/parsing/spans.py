"""A sentence's spans as the cells of a chart, which kernels order by end and then by start."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fastpcfg.arrays import Flags, Ints, ints
from fastpcfg.errors import FastpcfgError
from fastpcfg.parsing.sentence import Sentence, Span


def cell_count(length: int) -> int:
    return length * (length + 1) // 2


def cell_spans(length: int) -> tuple[Ints, Ints]:
    """The start and the end of each cell."""
    last, start = np.tril_indices(length)
    return ints(start), ints(last + 1)


def crossing(brackets: Sequence[Span], offsets: Sequence[int]) -> Flags | None:
    """For each cell whether it crosses a bracket. `offsets` is each position's token offset."""
    if not brackets:
        return None
    start, end = (np.asarray(offsets)[side] for side in cell_spans(len(offsets) - 1))
    crossed = np.zeros(len(start), bool)
    for *_, first, stop in set(brackets):
        crossed |= ((start < first) & (first < end) & (end < stop)) | (
            (first < start) & (start < stop) & (stop < end)
        )
    return crossed


def crossing_pair(spans: Sequence[Span]) -> tuple[Span, Span] | None:
    pairs = combinations(sorted({(span[-2], span[-1]) for span in spans}), 2)
    return next(((one, other) for one, other in pairs if one[0] < other[0] < one[1] < other[1]), None)


def unknown_label(span: Span) -> FastpcfgError:
    return FastpcfgError(f"the span {span!r} has a label that the model lacks")


def misfit(sentence: Sentence) -> str:
    """Why a sentence that has trees has none with its spans."""
    if sentence.require or sentence.forbid:
        return "no tree of the sentence fits the given spans"
    return "every tree of the sentence crosses one of the given brackets"
