"""Trees of any shape, given the one root and the tags that training needs. Those stay out of parses."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from fastpcfg.arrays import Flags, Integers, ints
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.privacy import is_private
from fastpcfg.trees.tree import Tree

# From how often each word stands among phrases, the words that get a tag to themselves.
OwnTags = Callable[[Integers], Flags]


def flattened(trees: Iterable[Tree], own_tags: OwnTags) -> FlatTreebank:
    """A word among phrases without a tag to itself shares one with the others under the same label."""
    tree = FlatTreebank.from_trees(trees, any_shape=True)
    # A label that has words among its children is a phrase, even over one word.
    phrases = np.append(tree.label[tree.parent[tree.added]], tree.label[tree.parent < 0])
    lone = (tree.word >= 0) & np.isin(tree.label, phrases)
    if lone.any() and (tree.added.any() or lone[tree.parent < 0].any()):
        tree, upper = _doubled(tree, lone)
        tree.label[upper + 1], tree.added[upper + 1] = -1, True
    if tree.added.any():
        tree = _tagged(tree, own_tags)
    if len(np.unique(tree.label[tree.parent < 0])) > 1:
        tree, upper = _doubled(tree, tree.parent < 0)
        tree.label[upper], tree.added[upper] = len(tree.labels), True
        tree = replace(tree, labels=[*tree.labels, "@start"])
    return tree


def _doubled(tree: FlatTreebank, chosen: Flags) -> tuple[FlatTreebank, Integers]:
    """With a copy of each chosen node directly above it, and the copies' places."""
    lower = ints(np.cumsum(1 + chosen) - 1)
    upper, source = lower[chosen] - 1, np.arange(len(tree)).repeat(1 + chosen)
    parent, word = np.where(tree.parent < 0, np.int32(-1), lower[tree.parent])[source], tree.word[source]
    parent[upper + 1], word[upper] = upper, -1
    label, start, end, added = tree.label[source], tree.start[source], tree.end[source], tree.added[source]
    return FlatTreebank(tree.labels, tree.words, label, parent, word, start, end, added), upper


def _tagged(tree: FlatTreebank, own_tags: OwnTags) -> FlatTreebank:
    word, above, known = tree.word[tree.added], tree.label[tree.parent[tree.added]], len(tree.labels)
    # A tag is named after its word, and a model must not hold a private one.
    own = own_tags(np.bincount(word, minlength=len(tree.words))) & ~np.fromiter(
        map(is_private, tree.words), bool
    )
    keys, tag = np.unique(np.where(own[word], known + word, above), return_inverse=True)
    names = [
        f"@in:{tree.labels[k]}" if k < known else f"@word:{tree.words[k - known]}" for k in keys.tolist()
    ]
    label = tree.label.copy()
    label[tree.added] = known + tag
    return replace(tree, labels=[*tree.labels, *names], label=label)
