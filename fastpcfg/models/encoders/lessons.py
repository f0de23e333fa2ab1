"""What a span network learns from: sentences, with the probabilities of their brackets and tags."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Ints, Singles, ints
from fastpcfg.errors import TreeError
from fastpcfg.parsing.archive import Archive, require
from fastpcfg.trees.tree import Tree


class Sparse(NamedTuple):
    """The entries of a flattened table that are not 0."""

    places: Ints
    values: Singles

    @classmethod
    def of(cls, table: dict[int, float]) -> Self:
        return cls(ints(list(table)), np.array(list(table.values()), np.float32))


class SpanLesson(NamedTuple):
    """`brackets` is [cell, label], with cells in order of end and then of start. `tags` is [word, tag]."""

    words: Sequence[str]
    brackets: Sparse
    tags: Sparse


@dataclass(frozen=True)
class Inventory:
    """The labels and the tags that a network knows. The root is not among them."""

    labels: list[Hashable]
    tags: list[Hashable]

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> Self:
        labels: set[Hashable] = set()
        tags: set[Hashable] = set()
        for tree in trees:
            for node in tree.subtrees()[1:]:
                (labels if isinstance(node.children[0], Tree) else tags).add(node.label)
        if not labels:
            raise TreeError("the trees have no phrases below their roots for an encoder to learn")
        return cls(sorted(labels, key=str), sorted(tags, key=str))

    def __or__(self, other: "Inventory") -> "Inventory":
        labels, tags = {*self.labels, *other.labels}, {*self.tags, *other.tags}
        return Inventory(sorted(labels, key=str), sorted(tags, key=str))

    @cached_property
    def label_ids(self) -> dict[Hashable, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @cached_property
    def tag_ids(self) -> dict[Hashable, int]:
        return {tag: number for number, tag in enumerate(self.tags)}

    def lessons(self, trees: Iterable[Tree]) -> list[SpanLesson]:
        """Each is sure of its tree. A sentence that is too long for a chart gives none."""
        return [self._lesson(tree) for tree in trees if len(tree.leaves()) <= limits.LATENT_CHART_TOKENS]

    def _lesson(self, tree: Tree) -> SpanLesson:
        brackets: dict[int, float] = {}
        tags: dict[int, float] = {}
        for node, (label, start, end) in zip(tree.subtrees()[1:], tree.spans()[1:]):
            if isinstance(node.children[0], Tree):
                brackets[cell(start, end) * len(self.labels) + self.label_ids[label]] = 1.0
            else:
                tags[start * len(self.tags) + self.tag_ids[label]] = 1.0
        return SpanLesson(tree.leaves(), Sparse.of(brackets), Sparse.of(tags))

    def to_archive(self) -> Archive:
        archive = Archive()
        archive.put_symbols("labels", self.labels)
        archive.put_symbols("tags", self.tags)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        labels, tags = archive.symbols("labels"), archive.symbols("tags")
        require(labels and tags and None not in labels, "its encoder lacks labels")
        return cls(labels, tags)


def cell(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start
