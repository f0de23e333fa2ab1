"""How likely a word is under each tag, and which row of a latent grammar refines that by state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg.arrays import Floats, Integers, Ints, Singles
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.parsing.word_classes import WordClasses


@dataclass(frozen=True)
class TagLexicon:
    """An entry is a terminal seen with a tag. Classes' entries come first, then words', both sorted.

    A pair that has no entry uses `class_entries[class, tag]`, that of the nearest class with one.
    """

    word_classes: WordClasses
    class_of: Ints  # by terminal
    terminal: Ints
    tag: Ints
    counts: Singles
    class_entries: Ints
    class_counts: Singles  # [class, tag]: what each of the class's terminals is given, seen or not

    def _key(self, terminals: Integers, tags: Integers) -> Integers:
        order = (terminals.astype(np.int64) + len(self.word_classes.classes)) % len(self.word_classes)
        return order * self.class_entries.shape[1] + tags

    @cached_property
    def _keys(self) -> Integers:
        return self._key(self.terminal, self.tag)

    @cached_property
    def tag_totals(self) -> Floats:
        members = np.bincount(self.class_of, minlength=len(self.class_counts))
        seen = np.bincount(self.tag, self.counts, self.class_counts.shape[1])
        return seen + (members[:, None] * self.class_counts).sum(0)

    def look_up(self, terminals: Integers, tags: Integers) -> tuple[Ints, Floats]:
        """Each pair's entry, and the probability of the terminal given the tag."""
        keys, classes = self._key(terminals, tags), self.class_of[terminals]
        nearest = np.searchsorted(self._keys[:-1], keys)
        seen = self._keys[nearest] == keys
        entries = np.where(seen, nearest, self.class_entries[classes, tags]).astype(np.int32)
        return entries, (seen * self.counts[nearest] + self.class_counts[classes, tags]) / self.tag_totals[
            tags
        ]

    def to_archive(self) -> Archive:
        names = ("class_of", "terminal", "tag", "counts", "class_entries", "class_counts")
        archive = Archive(arrays={name: getattr(self, name) for name in names})
        archive.put("word_classes", self.word_classes.to_archive())
        return archive

    @classmethod
    def from_archive(cls, archive: Archive, tags: int) -> Self:
        word_classes = WordClasses.from_archive(archive.part("word_classes"))
        classes, tag = len(word_classes.classes), archive.indices("tag", tags)
        self = cls(
            word_classes,
            archive.indices("class_of", classes, len(word_classes)),
            archive.indices("terminal", len(word_classes), len(tag)),
            tag,
            archive.array("counts", np.float32, len(tag)),
            archive.indices("class_entries", len(tag), classes, tags),
            archive.array("class_counts", np.float32, classes, tags),
        )
        require(self.counts.min() >= 0 and self.class_counts.min() > 0, "its lexicon has a negative count")
        return self
