"""The five distributions of a lexicalized model, as they are stored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Ints, Singles
from fastpcfg.models.lexicalized.event_tables import LEVELS, EventTable, Field
from fastpcfg.parsing.archive import Archive, require

# What each predicts, in the order in which the search takes them.
OUTCOMES = (
    Field.HEAD_CHILD,
    Field.DEPENDENT,
    Field.DEPENDENT_TAG,
    Field.DEPENDENT_CLASS,
    Field.DEPENDENT_WORD,
)


class Distribution(NamedTuple):
    """The arguments of an `EventTable`."""

    outcome: int
    masks: Ints
    keys: NDArray[np.uint64]
    values: Singles

    def table(self) -> EventTable:
        return EventTable(*self)

    def to_archive(self) -> Archive:
        return Archive({}, {"masks": self.masks, "keys": self.keys, "values": self.values})

    @classmethod
    def from_archive(cls, archive: Archive, outcome: int) -> "Distribution":
        masks, keys = archive.indices("masks", 1 << outcome), archive.array("keys", np.uint64)
        values = archive.array("values", np.float32, len(keys))
        require(0 < len(masks) <= LEVELS, "a distribution has too few or too many levels")
        require((keys[1:] >= keys[:-1]).all(), "a distribution's keys are disordered")
        require(((values >= 0) & (values <= 1)).all(), "a distribution's shares are not probabilities")
        return cls(outcome, masks, keys, values)
