"""The binarized grammar without latent states, which all the grammars of a model share."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Ints, Singles
from fastpcfg.parsing.archive import Archive, require


@dataclass(frozen=True)
class Skeleton:
    """The first `tags` symbols are tags. One that binarizing added has the label None.

    A chain of unary nodes is one rule, so that each tree has one derivation. Rule r prints the
    symbols `chains[chain_offsets[r] : chain_offsets[r + 1]]`, from its parent down. Unary rules have
    -1 for `right`, and come first, in the order of their child.
    """

    labels: list[Hashable]
    tags: int
    root: int
    left: Ints
    right: Ints
    chain_offsets: Ints
    chains: Ints
    counts: Singles

    @cached_property
    def parent(self) -> Ints:
        return self.chains[self.chain_offsets[:-1]]

    @cached_property
    def tag_ids(self) -> dict[Hashable, int]:
        return dict(zip(self.labels, range(self.tags)))

    @cached_property
    def unary_offsets(self) -> Ints:
        """The bounds of each child's unary rules."""
        return np.searchsorted(self.left[self.right < 0], np.arange(len(self.labels) + 1)).astype(np.int32)

    @cached_property
    def layered(self) -> tuple[Singles, Singles]:
        """Each rule's probability, with a 0 for no rule, and each symbol's of taking no unary rule."""
        size, binary = len(self.labels), self.right >= 0
        total = np.bincount(self.parent, self.counts, size)
        branching = np.bincount(self.parent, self.counts * binary, size)
        probability = self.counts / np.where(binary, branching[self.parent], total[self.parent])
        stay = np.divide(branching, total, out=np.ones(size), where=total > 0)
        return np.append(probability, 0).astype(np.float32), stay.astype(np.float32)

    @cached_property
    def pair_tables(self) -> tuple[Ints, Ints]:
        """[left, right] gives a pair's number, 0 if no rule has it; [pair, parent - tags] gives the rule."""
        size, rules = len(self.labels), np.flatnonzero(self.right >= 0)
        pair_ids = np.zeros((size, size), np.int32)
        pair_ids[self.left[rules], self.right[rules]] = 1
        pairs = np.flatnonzero(pair_ids)
        pair_ids.flat[pairs] = np.arange(1, len(pairs) + 1)
        pair_rules = np.full((len(pairs) + 1, size - self.tags), len(self.left), np.int32)
        pair_rules[pair_ids[self.left[rules], self.right[rules]], self.parent[rules] - self.tags] = rules
        return pair_ids, pair_rules

    @property
    def fits_in_memory(self) -> bool:
        size = len(self.labels)
        return 4 * (size * size + len(self.left) * (size - self.tags)) <= limits.CHART_BYTES

    def chain(self, rule: int) -> list[int]:
        return self.chains[self.chain_offsets[rule] : self.chain_offsets[rule + 1]].tolist()

    @cached_property
    def cell_labels(self) -> list[set[Hashable]]:
        """The labels over a span whose symbol takes no unary rule, and then those of each unary rule."""
        chains = [[*self.chain(rule), self.left[rule]] for rule in range(self.unary_offsets[-1])]
        ways = [[symbol] for symbol in range(len(self.labels))] + chains
        return [{self.labels[symbol] for symbol in way} - {None} for way in ways]

    def to_archive(self) -> Archive:
        arrays = {
            name: getattr(self, name) for name in ("left", "right", "chain_offsets", "chains", "counts")
        }
        archive = Archive({"tags": self.tags, "root": self.root}, arrays)
        archive.put_symbols("labels", self.labels)
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        labels, tags, root = archive.symbols("labels"), archive.value("tags", int), archive.value("root", int)
        require(0 < tags <= root < len(labels) and labels[root] is not None, "its root is out of range")
        require(len(set(labels[:tags]) - {None}) == tags, "a tag has no label of its own")
        left, chains = (
            archive.indices("left", len(labels)),
            archive.indices("chains", len(labels), least=tags),
        )
        right = archive.indices("right", len(labels), len(left), least=-1)
        chain_offsets = archive.offsets("chain_offsets", len(left), len(chains))
        counts, lengths = archive.array("counts", np.float32, len(left)), np.diff(chain_offsets)
        unary = np.count_nonzero(right < 0)
        require(len(left) and counts.min() > 0 and lengths.min() > 0, "a rule is empty")
        require((right[:unary] < 0).all() and (np.diff(left[:unary]) >= 0).all(), "its rules are disordered")
        self = cls(labels, tags, root, left, right, chain_offsets, chains, counts)
        require(self.fits_in_memory, "it has too many symbols")
        return self
