"""The tagged words of a lexicalized model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from fastpcfg.arrays import Floats, Ints, ints, offsets_of, ranges
from fastpcfg.parsing.archive import Archive, require


class Readings(NamedTuple):
    """The ways to read a sentence's tokens, in order. Position i has those in first[i]:first[i + 1]."""

    first: Ints
    position: Ints
    entry: Ints
    weight: Floats  # the log of what the caller gave
    words: Sequence[Any] | None  # of each reading, unless they are the sentence's tokens

    @classmethod
    def of(cls, rows: Sequence[tuple[int, int, float, Any]], length: int) -> "Readings":
        position, entry, weight, words = zip(*rows) if rows else ((), (), (), ())
        first = offsets_of(np.bincount(ints(position), minlength=length))
        return cls(first, ints(position), ints(entry), np.array(weight, float), words)


class HeadLexicon:
    """An entry is a terminal with a tag. `entries` has its tag, class and word, each finer than the last.

    A word is a tag with a spelling in lower case, or with the class of spellings that a rare one is in.
    `shares` has the frequencies of class in tag, word in class and entry in word; then the entry's log
    frequency among all, and in its tag. Last comes a spare entry for each tag, for a token that has
    that tag only because the caller says so.
    """

    def __init__(self, first: Ints, known: Ints, counts: Floats, tags: int) -> None:
        self.first, self.known, self.counts = first, known, counts
        totals = [np.bincount(column, counts)[column] for column in known.T] + [counts]
        shares = [part / whole for whole, part in pairwise(totals)]
        shares += [np.log(counts / counts.sum()), np.log(counts / totals[0])]
        spare = np.column_stack([np.arange(tags), np.full((tags, 2), -1)])
        self.entries = ints(np.concatenate([known, spare]))
        self.shares = np.concatenate([np.column_stack(shares), np.tile([1.0, 1.0, 1.0, 0.0, 0.0], (tags, 1))])

    def readings(self, terminals: Sequence[int]) -> Readings:
        at = ints(terminals)
        starts, stops = self.first[at], self.first[at + 1]
        position = np.arange(len(at), dtype=np.int32).repeat(stops - starts)
        entry = ints(ranges(starts, stops))
        return Readings(offsets_of(stops - starts), position, entry, np.zeros(len(entry)), None)

    def entry(self, terminal: int, tag: int) -> int | None:
        start = int(self.first[terminal])
        tags = self.known[start : self.first[terminal + 1], 0].tolist()
        return start + tags.index(tag) if tag in tags else None

    def spare(self, tag: int) -> int:
        return len(self.known) + tag

    def to_archive(self) -> Archive:
        return Archive({}, {"first": self.first, "known": self.known, "counts": self.counts})

    @classmethod
    def from_archive(cls, archive: Archive, terminals: int, tags: int) -> Self:
        counts = archive.array("counts", np.float64)
        known = archive.indices("known", tags + 2 * len(counts), len(counts), 3)
        fits = len(counts) and (known[:, 0] < tags).all() and 1e-30 < counts.min() <= counts.max() < 1e30
        require(fits, "its lexicon is malformed")
        return cls(archive.offsets("first", terminals, len(counts)), known, counts, tags)
