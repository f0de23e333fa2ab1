"""A probabilistic left-corner grammar (Manning and Carpenter 1997), by way of the left-corner transform.

A goal A starts with its first tag. Then A/X, "an A is sought, and an X has been found", takes X's next
sister, which is a goal of its own, and goes on to A/B, where B is their parent. Each step is thus
conditioned on both the goal and the left corner.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Integers, Ints
from fastpcfg.errors import TreeError
from fastpcfg.models.left_corner.model import LeftCornerModel
from fastpcfg.models.markov.training import estimate
from fastpcfg.parallel import Progress
from fastpcfg.training.counting import distinct
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.tree import Tree


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    horizontal: int = 2,
    vertical: int = 3,
    max_rules: int = 12_000,
) -> LeftCornerModel:
    result = estimate(transform(FlatTreebank.from_trees(trees)), horizontal, vertical, max_rules, progress)
    labels = list(map(shown, result.labels))
    return LeftCornerModel(result.grammar, "left-corner", labels, result.word_classes)


class Slash(NamedTuple):
    goal: Hashable
    found: Hashable
    closes: bool  # a phrase has just ended, and not a tag or the first children of a phrase

    def __str__(self) -> str:
        return f"{self.goal}/{self.found}"


def shown(label: Hashable) -> Hashable:
    """The label as `undo_transform` reads it."""
    if isinstance(label, Slash):
        return (label.found,) if label.closes else None
    return label


def transform(treebank: FlatTreebank) -> FlatTreebank:
    """Binary trees without left recursion or empty nodes."""
    if any(isinstance(label, tuple) for label in treebank.labels):
        raise TreeError("a left-corner model cannot be trained on labels that are tuples")
    tree = treebank.binarized("left")
    index = np.arange(len(tree))
    # A unary rule at the top of a goal is left as it is, since the chain would end in an empty node.
    top = np.maximum.accumulate(np.where((tree.parent < 0) | (tree.previous_sibling >= 0), index, 0))
    branchings: Integers = np.cumsum(tree.arity > 1) - (tree.arity > 1)
    is_goal = branchings == branchings[top]
    goal = np.maximum.accumulate(np.where(is_goal, index, 0))
    is_tag = tree.word >= 0

    kept = np.flatnonzero(is_goal | is_tag)
    found = np.flatnonzero(~is_goal)  # each becomes goal/found, over the rest of its goal
    start = np.concatenate([tree.start[kept], tree.end[found]])
    order = np.lexsort((np.concatenate([kept, -found]), start))
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    as_kept, as_found = np.full(len(tree) + 1, -1, np.int32), np.full(len(tree) + 1, -1, np.int32)
    as_kept[kept], as_found[found] = position[: len(kept)], position[len(kept) :]

    sister = tree.previous_sibling[kept]
    above = as_kept[np.where(is_goal[kept], tree.parent[kept], goal[kept])]
    kept_parent = np.where(sister >= 0, as_found[sister], above)
    found_parent = np.where(is_tag[found], as_kept[goal[found]], as_found[found + 1])

    columns = tree.label[goal[found]], tree.label[found], ~(tree.added | is_tag)[found]
    slash, example = distinct(*columns)
    slashes = [
        Slash(tree.labels[sought], tree.labels[corner], closes)
        for sought, corner, closes in zip(*(column[example].tolist() for column in columns))
    ]

    def merge(of_kept: Integers, of_found: Integers) -> Ints:
        return np.concatenate([of_kept, of_found])[order].astype(np.int32)

    return FlatTreebank(
        [*tree.labels, *slashes],
        tree.words,
        merge(tree.label[kept], len(tree.labels) + slash),
        merge(kept_parent, found_parent),
        merge(tree.word[kept], np.full(len(found), -1)),
        start[order],
        merge(tree.end[kept], tree.end[goal[found]]),
        np.zeros(len(order), bool),
    )
