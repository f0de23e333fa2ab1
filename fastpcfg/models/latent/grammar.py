"""One latent grammar: for each rule of the skeleton, a sparse block of weights between states."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Ints, Singles, owners
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector import latent_sums, layers
from fastpcfg.parsing.archive import Archive, require

MAX_STATES = 32
# The share of each rule's probability that ignores states, so that no tree of the skeleton is impossible.
FLOOR = 1e-4


@dataclass(frozen=True)
class StateBlocks:
    """What the kernel reads. A row of `weights` has a weight for each state of the parent or tag.

    The lexicon's entries have a row each. After them, rule r has the rows from `offsets[r]` up to
    `offsets[r + 1]`, each for the pair of its children's states that `pairs` gives.
    """

    states: Ints
    offsets: Ints
    pairs: NDArray[np.uint8]
    weights: Singles
    floors: Singles
    stays: Singles


@dataclass(frozen=True)
class LatentGrammar:
    """StateBlocks as they are stored: one byte a weight, and scales that make the sums exactly 1 again.

    Row A of `scales` is for symbol A's entries or binary rules, and row A + symbols for its unary rules.
    """

    states: Ints
    offsets: Ints
    pairs: NDArray[np.uint8]
    codes: NDArray[np.uint8]
    scales: Singles
    stays: Singles

    def blocks(self, skeleton: Skeleton, lexicon: TagLexicon) -> StateBlocks:
        weights = zero_rows(len(self.pairs), self.stays.shape[1])
        owner = scale_rows(self.offsets, skeleton, lexicon)
        latent_sums.unpack(self.codes, owner, np.tile(self.states, 2), self.scales, weights)
        return StateBlocks(
            self.states, self.offsets, self.pairs, weights, floors(self.states, skeleton), self.stays
        )

    def to_archive(self) -> Archive:
        return Archive(arrays=vars(self).copy())

    @classmethod
    def from_archive(cls, archive: Archive, skeleton: Skeleton, lexicon: TagLexicon) -> Self:
        states, offsets, pairs = checked_layout(archive, skeleton, lexicon)
        symbols, sizes = len(states), np.diff(offsets)
        size = states[lexicon.tag].sum() + (states[skeleton.parent] * sizes.astype(np.int64)).sum()
        scales = archive.array("scales", np.float32, 2 * symbols, row_width(states))
        stays = archive.array("stays", np.float32, symbols, row_width(states))
        require(scales.min() >= 0 and stays.min() >= 0, "a weight is negative")
        return cls(states, offsets, pairs, archive.array("codes", np.uint8, size), scales, stays)


def checked_layout(
    archive: Archive, skeleton: Skeleton, lexicon: TagLexicon
) -> tuple[Ints, Ints, NDArray[np.uint8]]:
    """The states, offsets and pairs of some blocks, fit for the kernel."""
    symbols, entries = len(skeleton.labels), len(lexicon.tag)
    states = archive.indices("states", MAX_STATES + 1, symbols, least=1)
    pairs = archive.array("pairs", np.uint8, None, 2)
    offsets = archive.indices("offsets", len(pairs) + 1, len(skeleton.left) + 1)
    sizes = np.diff(offsets)
    require(
        offsets[0] == entries and offsets[-1] == len(pairs) and sizes.min() > 0, "its rows are disordered"
    )
    highest = np.maximum.reduceat(pairs, offsets[:-1])
    require((highest < child_states(states, skeleton)).all(), "a state is out of range")
    require(states[skeleton.root] == 1, "its root is split")
    return states, offsets, pairs


def row_width(states: Ints) -> int:
    """A whole number of the kernel's vectors."""
    return 16 if states.max() <= 16 else MAX_STATES


def zero_rows(rows: int, width: int) -> Singles:
    matrix = layers.aligned_empty(rows, width)
    matrix.fill(0)
    return matrix


def child_states(states: Ints, skeleton: Skeleton) -> Ints:
    """[rule, side]: how many states each child has. A missing child has one."""
    return np.append(states, np.int32(1))[np.stack([skeleton.left, skeleton.right], 1)]


def floors(states: Ints, skeleton: Skeleton) -> Singles:
    return (FLOOR * skeleton.layered[0][:-1] / child_states(states, skeleton).prod(1)).astype(np.float32)


def scale_rows(offsets: Ints, skeleton: Skeleton, lexicon: TagLexicon) -> Ints:
    """For each row of weights, its row of scales."""
    by_rule = skeleton.parent + len(skeleton.labels) * (skeleton.right < 0)
    return np.concatenate([lexicon.tag, by_rule[owners(offsets)]], dtype=np.int32)
