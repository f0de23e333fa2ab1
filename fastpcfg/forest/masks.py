"""What the caller says about spans, as masks on the cells of the coarse pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Flags, Ints, offsets_of
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.parsing.sentence import Sentence, Span
from fastpcfg.parsing.spans import cell_count, crossing, unknown_label

FREE = -1
CLOSED = 0


class Masks(NamedTuple):
    """For each cell FREE, or the row that marks which of the skeleton's `cell_labels` it may have."""

    of_cell: Ints
    rows: NDArray[np.uint8]
    required: list[int]


def cell_masks(sentences: Sequence[Sentence], skeleton: Skeleton) -> Masks:
    firsts = offsets_of([cell_count(len(sentence.tokens)) for sentence in sentences])
    of_cell, required = np.full(firsts[-1], FREE, np.int32), []
    rows = [np.zeros(len(skeleton.labels) + skeleton.unary_offsets[-1], bool)]
    for sentence, first in zip(sentences, firsts.tolist()):
        if not sentence.has_spans():
            continue
        positions = range(len(sentence.tokens) + 1)
        if (crossed := crossing(sentence.brackets, positions)) is not None:
            # The symbols that binarizing added are no constituents, and so may cross.
            of_cell[first + np.flatnonzero(crossed)] = len(rows)
            rows.append(~_has_span((0, 2), skeleton))
        if (crossed := crossing(sentence.require, positions)) is not None:
            of_cell[first + np.flatnonzero(crossed)] = CLOSED
        for spans, wanted in ((sentence.forbid, False), (sentence.require, True)):
            for span in spans:
                cell, fits = first + cell_count(span[-1] - 1) + span[-2], _has_span(span, skeleton) == wanted
                if span[-1] - span[-2] == 1 and len(span) == 2:
                    fits[: skeleton.tags] = True  # a word keeps its tag
                rows.append(fits if of_cell[cell] == FREE else fits & rows[of_cell[cell]])
                of_cell[cell] = len(rows) - 1
                required += [cell] * wanted
    return Masks(of_cell, np.array(rows, np.uint8), required)


def _has_span(span: Span, skeleton: Skeleton) -> Flags:
    if len(span) == 2:
        return np.array(list(map(bool, skeleton.cell_labels)))
    if span[0] not in skeleton.labels:
        raise unknown_label(span)
    return np.array([span[0] in labels for labels in skeleton.cell_labels])
