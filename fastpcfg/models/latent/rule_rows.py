"""A latent grammar laid out for the kernel of prefix probabilities.

Tags and phrases are numbered apart. Their *items* are their states, and then for each symbol the sum of its
states, which is the child that a rule's floor takes. A *block* is up to 16 states of one parent, and a *row*
has their weights for one item of each child.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fastpcfg.arrays import Flags, Floats, Integers, Ints, Singles, group_starts, ints, offsets_of, owners
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.kernels.vector import layers
from fastpcfg.models.latent.grammar import StateBlocks

LANES = 16
BUNDLE = 4  # so many pairs in a row have the same left child


class StateItems:
    def __init__(self, states: Ints) -> None:
        self.first_state = offsets_of(states)
        self.symbol = owners(self.first_state)
        self.states = len(self.symbol)
        self.count = self.states + len(states)
        # Whole vectors, with room for a block that starts at the last state.
        self.room = (self.states + 2 * LANES - 2) // LANES * LANES

    @cached_property
    def of_states(self) -> Floats:
        """[item, state]: whether the one includes the other."""
        return np.vstack((np.eye(self.states), np.unique(self.symbol)[:, None] == self.symbol))


class Rows(NamedTuple):
    """In no order. A unary rule's `right` means nothing."""

    block: Ints
    left: Ints
    right: Ints
    weights: Singles

    def take(self, chosen: Integers) -> "Rows":
        weights = self.weights.take(chosen, 0, layers.aligned_empty(len(chosen), LANES), "clip")
        return Rows(self.block[chosen], self.left[chosen], self.right[chosen], weights)


class Runs(NamedTuple):
    """Run i is the sum of the rows `first[i]:first[i + 1]`, each times its source, and goes to a target."""

    first: Ints
    source: Ints
    target: Ints


class ItemPairs(NamedTuple):
    """Pair i is of the items `lefts[left[i // BUNDLE]]` and `rights[right[i]]`. Some only fill a bundle."""

    lefts: Ints
    left: Ints
    rights: Ints
    right: Ints


class UnaryRows(NamedTuple):
    weights: Singles
    by_block: Runs


class BinaryRows(NamedTuple):
    """A *group* is the rows of one block that have one item as a child, which is *kept*.

    Where the other child is a word, its tags fold each group into one row. Where the children are alike, a
    block's rows take the products of their pairs. `by_other` has the rows again, in runs with one other
    child, and with their groups as sources.
    """

    weights: Singles
    group: Ints
    by_group: Runs
    groups: Runs
    by_block: Runs
    pairs: ItemPairs
    other_weights: Singles
    by_other: Runs


@dataclass(frozen=True)
class RuleRows:
    """A phrase takes a unary rule or none, and what is then left of it a binary one."""

    phrases: StateItems
    tags: StateItems
    root: int
    two_phrases: BinaryRows
    two_tags: BinaryRows
    tag_first: BinaryRows  # which keeps its right child, where the others keep their left
    tag_last: BinaryRows
    over_phrase: UnaryRows
    over_tag: UnaryRows

    @classmethod
    def of(cls, skeleton: Skeleton, blocks: StateBlocks) -> Self:
        tags, phrases = map(StateItems, np.split(blocks.states, [skeleton.tags]))
        place = np.arange(phrases.states) - phrases.first_state[phrases.symbol]
        starts = ints(np.flatnonzero(place % LANES == 0))
        rows, rule = _all_rows(skeleton, blocks, tags, phrases, starts)
        is_binary = skeleton.right[rule] >= 0
        tag_left, tag_right = skeleton.left[rule] < skeleton.tags, skeleton.right[rule] < skeleton.tags
        mirrored = rows._replace(left=rows.right, right=rows.left)

        # Taking no unary rule is like one from each state to itself.
        states = np.arange(phrases.states, dtype=np.int32)
        stay = blocks.stays[skeleton.tags + phrases.symbol, place]
        weights = np.eye(LANES, dtype=np.float32)[place % LANES] * stay[:, None]
        stays = Rows(ints(starts.searchsorted(states, "right") - 1), states, states, weights)
        over_phrase = rows.take(np.flatnonzero(~is_binary & ~tag_left))
        return cls(
            phrases,
            tags,
            int(phrases.first_state[skeleton.root - skeleton.tags]),
            two_phrases=_binary(rows, is_binary & ~tag_left & ~tag_right, starts),
            two_tags=_binary(rows, is_binary & tag_left & tag_right, starts),
            tag_first=_binary(mirrored, is_binary & tag_left & ~tag_right, starts),
            tag_last=_binary(rows, is_binary & ~tag_left & tag_right, starts),
            over_phrase=_unary(Rows._make(map(np.concatenate, zip(over_phrase, stays))), starts),
            over_tag=_unary(rows.take(np.flatnonzero(~is_binary & tag_left)), starts),
        )


def _all_rows(
    skeleton: Skeleton, blocks: StateBlocks, tags: StateItems, phrases: StateItems, starts: Ints
) -> tuple[Rows, Ints]:
    """Those of the rules and their floors, and the rule of each. `starts` has each block's first state."""
    first_item = np.append(tags.first_state[:-1], phrases.first_state[:-1])
    sum_item = np.append(np.arange(tags.states, tags.count), np.arange(phrases.states, phrases.count))
    stored, entries = owners(blocks.offsets), blocks.offsets[0]
    rule = ints(np.append(stored, np.arange(len(skeleton.left))))
    left, right = (
        ints(np.append(first_item[child[stored]] + blocks.pairs[entries:, side], sum_item[child]))
        for side, child in enumerate((skeleton.left, skeleton.right))
    )
    live = np.arange(blocks.weights.shape[1]) < blocks.states[skeleton.parent, None]
    weights = np.concatenate((blocks.weights[entries:], blocks.floors[:, None] * live))
    parent = skeleton.parent[rule]
    row, part = (np.arange(0, weights.shape[1], LANES) < blocks.states[parent, None]).nonzero()
    block = ints(starts.searchsorted(first_item)[parent[row]] + part)
    return Rows(block, left[row], right[row], weights.reshape(len(rule), -1, LANES)[row, part]), rule[row]


def _by_block(block: Ints, source: Integers, starts: Ints) -> Runs:
    return Runs(ints(block.searchsorted(np.arange(len(starts) + 1))), ints(source), starts)


def _unary(rows: Rows, starts: Ints) -> UnaryRows:
    rows = rows.take(np.lexsort((rows.left, rows.block)))
    return UnaryRows(rows.weights, _by_block(rows.block, rows.left, starts))


def _binary(rows: Rows, chosen: Flags, starts: Ints) -> BinaryRows:
    items = 1 + int(max(rows.left.max(), rows.right.max()))
    key = (rows.block[chosen].astype(np.int64) * items + rows.left[chosen]) * items + rows.right[chosen]
    order = key.argsort(kind="stable")
    rows, key = rows.take(np.flatnonzero(chosen)[order]), key[order]
    first = group_starts(key // items)
    pairs, pair = _bundled(rows.left, rows.right)
    by_right = rows.right.argsort(kind="stable")
    first_right = group_starts(rows.right[by_right])
    return BinaryRows(
        rows.weights,
        owners(first),
        Runs(first, rows.right, ints(LANES * np.arange(len(first) - 1))),
        _by_block(rows.block[first[:-1]], rows.left[first[:-1]], starts),
        _by_block(rows.block, pair, starts),
        pairs,
        rows.take(by_right).weights,
        Runs(first_right, owners(first)[by_right], LANES * rows.right[by_right[first_right[:-1]]]),
    )


def _bundled(left: Ints, right: Ints) -> tuple[ItemPairs, Integers]:
    """The distinct pairs, and the place of each given one."""
    (lefts, left_place), (rights, right_place) = (
        np.unique(side, return_inverse=True) for side in (left, right)
    )
    distinct, pair = np.unique(left_place * len(rights) + right_place, return_inverse=True)
    left_place, right_place = np.divmod(distinct, len(rights))
    first = group_starts(left_place)
    bundles = -(-np.diff(first) // BUNDLE)
    place = np.arange(len(distinct)) + (BUNDLE * offsets_of(bundles) - first)[owners(first)]
    padded = np.zeros(BUNDLE * bundles.sum(), np.int32)
    padded[place] = right_place
    return ItemPairs(lefts, owners(offsets_of(bundles)), rights, padded), place[pair]
