"""The labels of a lexicalized model, and the ways of joining them that its search tries."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Ints, Singles, offsets_of
from fastpcfg.models.lexicalized.event_tables import Side
from fastpcfg.parsing.archive import Archive, require


@dataclass(frozen=True)
class HeadSkeleton:
    """The first `tags` labels are tags; a name that is used for phrases too comes again after them.

    A category is a label, or past the labels, a phrase that still lacks dependents. A chain is the
    labels of unary nodes over one span, from the top down, and chain c is label c alone.
    """

    labels: list[Hashable]
    tags: int
    root: int
    label_of: Ints  # each category
    rules: Ints  # rows of left, right and parent category and the dependent's side, sorted
    rule_scores: Singles  # the log of a rule's count, over those of its children
    unaries: Ints  # rows of a chain and the label under it, sorted by the chain's top
    unary_scores: Singles
    chain_offsets: Ints
    chains: Ints

    @cached_property
    def tag_ids(self) -> dict[Hashable, int]:
        return {label: index for index, label in enumerate(self.labels[: self.tags])}

    @cached_property
    def phrase_ids(self) -> dict[Hashable, int]:
        return {label: index for index, label in enumerate(self.labels[self.tags :], self.tags)}

    @cached_property
    def first_rule(self) -> Ints:
        """Where the rules of each pair of children start."""
        size = len(self.label_of)
        return _starts(self.rules[:, 0] * size + self.rules[:, 1], size * size)

    @cached_property
    def first_unary(self) -> Ints:
        return _starts(self.chains[self.chain_offsets[self.unaries[:, 0]]], len(self.labels))

    def to_archive(self) -> Archive:
        arrays = ("label_of", "rules", "rule_scores", "unaries", "unary_scores", "chain_offsets", "chains")
        archive = Archive({"tags": self.tags, "root": self.root}, {name: vars(self)[name] for name in arrays})
        archive.put_symbols("labels", self.labels)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        labels, tags, root = archive.symbols("labels"), archive.value("tags", int), archive.value("root", int)
        size = len(labels)
        require(0 < tags <= root < size and None not in labels, "its labels are malformed")
        label_of, chains = archive.indices("label_of", size), archive.indices("chains", size)
        require(len(label_of) <= limits.LEXICALIZED_CATEGORIES, "it has too many categories")
        offsets = archive.offsets(
            "chain_offsets", max(len(archive.array("chain_offsets", np.int32)) - 1, 0), len(chains)
        )
        in_order = [np.array_equal(part[:size], np.arange(size)) for part in (label_of, chains, offsets)]
        require(all(in_order) and (np.diff(offsets) > 0).all(), "its chains are malformed")
        rules = archive.indices("rules", max(len(label_of), 2), None, 4)
        whole_dependent = np.where(rules[:, 3] == Side.LEFT, rules[:, 0], rules[:, 1]) < size
        require(whole_dependent.all() and (rules[:, 3] <= Side.RIGHT).all(), "its rules are malformed")
        unaries = archive.indices("unaries", len(offsets) - 1, None, 2)
        require((unaries[:, 1] < size).all(), "its unary rules are malformed")
        rule_scores = archive.array("rule_scores", np.float32, len(rules))
        unary_scores = archive.array("unary_scores", np.float32, len(unaries))
        return cls(labels, tags, root, label_of, rules, rule_scores, unaries, unary_scores, offsets, chains)


def _starts(keys: Ints, size: int) -> Ints:
    return offsets_of(np.bincount(keys, minlength=size))
