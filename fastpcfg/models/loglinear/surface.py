"""What features see of a batch of sentences, and templates that say where each looks."""

import re
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastpcfg.arrays import Integers, Ints, ints, owners
from fastpcfg.models.loglinear.feature_sums import hashed

# The columns of the latent network's `features`; then the word if it is common, or else its class; the
# tagger's guess; and its second guess if that is close, or else the first again.
COLUMNS = ["word", "class", "shape", "suffix1", "suffix2", "suffix3", "suffix4", "prefix1", "prefix2"]
COLUMNS += ["prefix3", "common", "tag", "rival"]
COMMON_WORDS = 400
MARGIN = 3
ANCHORS = ["start", "end", "width", "split", "left_width", "right_width"]
_WIDTH_CLASSES = ints([1, 2, 3, 4, 5, 6, 8, 11, 15, 21, 31])
_PART = re.compile(r"(\w+)(?:\[(-?\d)\]\.(\w+))?")


class Templates:
    """From text such as "start[-1].word&width". `end[0]` is the token just after a span."""

    def __init__(self, name: str, text: str) -> None:
        parts = []
        for template in text.split():
            number = zlib.crc32(f"{name} {template}".encode()) >> 1
            for anchor, offset, column in _PART.findall(template):
                parts.append(
                    (number, ANCHORS.index(anchor), int(offset or 0), COLUMNS.index(column) if column else -1)
                )
        self.parts = ints(parts)


@dataclass(frozen=True)
class Surface:
    """One row of `tokens` a token, with blank rows around each sentence, whose first row is in `firsts`."""

    tokens: Ints
    offsets: Ints
    firsts: Ints
    rows: Ints  # of each token

    @classmethod
    def of(cls, ids: Ints, offsets: Ints) -> Self:
        firsts = ints(offsets + MARGIN * np.arange(1, len(offsets) + 1))
        rows = ints(np.arange(len(ids)) + MARGIN * (owners(offsets) + 1))
        tokens = np.full((firsts[-1] + MARGIN, len(COLUMNS)), -1, np.int32)
        tokens[rows, : COLUMNS.index("common")] = ids
        tokens[rows, COLUMNS.index("common")] = np.where(ids[:, 0] < COMMON_WORDS, ids[:, 0], ids[:, 1])
        return cls(tokens, offsets, firsts, rows)

    def places(self, templates: Templates, size: int, keys: Integers | None, *anchors: Integers) -> Ints:
        """Each item's features as places in a table. The anchors come in the order of ANCHORS."""
        keys = np.zeros(len(anchors[0]), np.int32) if keys is None else keys
        return hashed(self.tokens, ints(np.column_stack(anchors)), templates.parts, ints(keys), size)


def width_class(widths: Integers) -> Integers:
    return _WIDTH_CLASSES.searchsorted(widths, side="right")
