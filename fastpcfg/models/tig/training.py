"""A tree insertion grammar from a treebank, as a context-free grammar (Schabes and Waters 1995).

A node's symbol names its elementary tree from that node down, so choosing a root chooses the whole tree.
A level of a tree that is too rare for a name of its own shares one with all such levels of its label.
Those are chosen a child at a time, which gives unseen trees a probability. Hidden nodes stand for the
places where trees attach, and `markov.estimate` groups the places that choose alike.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Flags, Integers, ints, offsets_of
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath
from fastpcfg.grammar.rules import Numbering, take_rules
from fastpcfg.models.markov.training import estimate
from fastpcfg.models.tig.model import TigModel
from fastpcfg.parallel import Progress
from fastpcfg.training.counting import distinct, last_links
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.extraction import Extractor, Level, Role
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree

# A symbol names at most this many levels of its elementary tree.
NAMED_LEVELS = 4
# As in `markov`. The names already say what a node holds, so splits by its place are the ones to buy.
HORIZONTAL, VERTICAL = 2, 4
RULE_PRICE, INNER_MARKUP = 2.0, 4.5

# Nodes that have one span stand in this order, from the top.
RUN, PLACE, NODE, ADJUNCTION, AUXILIARY, REST, LAYERS = range(7)


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    heads: StrPath | HeadRules = "english",
    min_count: int = 80,
    max_rules: int = 26_000,
) -> TigModel:
    """`heads` is a head table, its file, or one of english, left and right."""
    if min_count < 1 or max_rules < 1:
        raise FastpcfgError("min_count and max_rules must be at least 1")
    table = HeadRules.load(heads)
    cut = CutTreebank.of(FlatTreebank.from_trees(trees), table)
    binary = transform(cut, min_count)
    result = estimate(binary, HORIZONTAL, VERTICAL, max_rules, progress, RULE_PRICE, INNER_MARKUP)
    marks: list[Any] = result.labels
    labels, roles = [mark.label for mark in marks], ints([mark.role for mark in marks])
    return TigModel(result.grammar, labels, result.word_classes, roles, cut.extractor)


class Mark(NamedTuple):
    """A label of the transformed trees: what it prints as, and the role that it gives to what it holds."""

    label: Hashable
    role: Role

    def __str__(self) -> str:
        return f"@{self.role.name.lower()}" if self.label is None else str(self.label)


@dataclass(frozen=True)
class CutTreebank:
    tree: FlatTreebank
    extractor: Extractor
    role: Integers  # of each node
    frame: Integers  # numbers each phrase's label and children, but for the sisters

    @classmethod
    def of(cls, tree: FlatTreebank, heads: HeadRules) -> "CutTreebank":
        rules, rule, children = tree.numbered_rules(2 * tree.label + (tree.word < 0))
        names = [label for label in tree.labels for _ in range(2)]
        levels = [
            Level(names[parent], [names[code] for code in codes], [code % 2 == 1 for code in codes])
            for parent, *codes in rules
        ]
        extractor = Extractor.learn(heads, zip(levels, np.bincount(rule).tolist()))
        roles = list(map(extractor.roles, levels))
        frames = Numbering()
        own = (
            (level.parent, *(pair for pair in zip(level.children, its) if pair[1] is not Role.SISTER))
            for level, its in zip(levels, roles)
        )
        role, frame = np.zeros(len(tree), np.int8), np.full(len(tree), -1)
        frame[tree.word < 0] = np.array([frames[key] for key in own])[rule]
        role[children] = take_rules(offsets_of(list(map(len, roles))), np.concatenate(roles), rule)[1]
        return cls(tree, extractor, role, frame)

    def child(self, role: Role) -> Integers:
        """Each node's one child with this role, or else the node itself."""
        found = np.arange(len(self.tree))
        chosen = np.flatnonzero((self.role == role) & (self.tree.parent >= 0))
        found[self.tree.parent[chosen]] = chosen
        return found

    @cached_property
    def spine(self) -> Integers:
        return self.child(Role.SPINE)

    @cached_property
    def foot(self) -> Integers:
        return self.child(Role.FOOT)

    @cached_property
    def host(self) -> Integers:
        """The node under all the trees that are adjoined from each node down."""
        return last_links(self.foot)

    @cached_property
    def side(self) -> Integers:
        """-1 for the root of a left auxiliary tree, 1 for that of a right one, and else 0."""
        distance = self.foot - np.arange(len(self.tree))
        return np.where(distance > 1, -1, distance)

    @cached_property
    def start(self) -> Integers:
        """Where each node's children start, but for its foot."""
        return np.where(self.side > 0, self.tree.end[self.foot], self.tree.start)

    @cached_property
    def end(self) -> Integers:
        return np.where(self.side < 0, self.tree.start[self.foot], self.tree.end)

    def names(self, min_count: int) -> Integers:
        """Numbers the elementary trees from each node down. The root of a sentence has no name."""
        tree, below = self.tree, self.host[self.spine]
        name = shared = distinct(tree.label, tree.word < 0, self.side, tree.parent < 0)[0]
        level = distinct(shared, self.frame)[0]
        for _ in range(NAMED_LEVELS):
            own = distinct(level, name[below])[0]
            name = distinct(
                shared, np.where((np.bincount(own)[own] >= min_count) & (tree.parent >= 0), own, -1)
            )[0]
        return name


class AdjunctionLayer(NamedTuple):
    """Nodes of the transformed trees. Those that agree in `features` share a label."""

    owner: Integers
    order: int
    start: Integers
    end: Integers
    role: Role
    features: list[NDArray[Any]]


def transform(cut: CutTreebank, min_count: int) -> FlatTreebank:
    """Binary trees, in which the treebank's nodes keep their spans."""
    tree, name = cut.tree, cut.names(min_count)
    # A node with a tree adjoined is still a node of its host's tree, and also shows on which side.
    shown = np.where(tree.parent < 0, -1, name[cut.host])
    side = np.where(tree.parent < 0, 0, cut.side)
    layers = [AdjunctionLayer(np.arange(len(tree)), NODE, tree.start, tree.end, Role.SPINE, [shown, side])]
    roots = np.flatnonzero(cut.side)
    span = cut.start[roots], cut.end[roots]
    layers.append(AdjunctionLayer(roots, ADJUNCTION, *span, Role.FOOT, [tree.label[roots], cut.side[roots]]))
    layers.append(AdjunctionLayer(roots, AUXILIARY, *span, Role.SPINE, [name[roots]]))
    # A sister's run already gives its role.
    for role, mark in (Role.ARGUMENT, Role.ARGUMENT), (Role.SISTER, Role.SPINE):
        roots = np.flatnonzero((cut.role == role) & (tree.word < 0))
        layers.append(
            AdjunctionLayer(roots, PLACE, tree.start[roots], tree.end[roots], mark, [tree.label[roots]])
        )
    is_sister = np.append(cut.role == Role.SISTER, False)
    return _assemble(tree, [*layers, _runs(cut, is_sister), _rests(cut, is_sister, name)])


def _runs(cut: CutTreebank, is_sister: Flags) -> AdjunctionLayer:
    """Over each sister and those that directly follow it."""
    tree, sisters = cut.tree, np.flatnonzero(is_sister)
    sisters = sisters[np.argsort(tree.parent[sisters], kind="stable")]
    last = ~is_sister[tree.next_sibling[sisters]]
    end, parent = tree.end[sisters[last]][np.cumsum(last) - last], tree.parent[sisters]
    features = [tree.label[parent], cut.side[parent], sisters < cut.spine[parent]]
    return AdjunctionLayer(sisters, RUN, tree.start[sisters], end, Role.SISTER, features)


def _rests(cut: CutTreebank, is_sister: Flags, name: Integers) -> AdjunctionLayer:
    """Over what remains of a node as its arguments and runs are taken off: the left ones, then the right."""
    tree = cut.tree
    taken = np.flatnonzero((cut.role == Role.ARGUMENT) | is_sister[:-1])
    on_left = taken < cut.spine[tree.parent[taken]]
    order = np.lexsort((np.where(on_left, taken, 2 * len(tree) - taken), tree.parent[taken]))
    taken, on_left = taken[order], on_left[order]
    parent, is_argument = tree.parent[taken], ~is_sister[taken]
    arguments: Integers = np.cumsum(is_argument)
    arguments -= (arguments - is_argument)[np.searchsorted(parent, parent)]

    spine = cut.spine[parent]
    start = np.where(on_left, tree.end[taken], tree.start[spine])
    end = np.where(on_left, cut.end[parent], tree.start[taken])
    inner = np.where(on_left, tree.next_sibling[taken], tree.previous_sibling[taken])
    kept = (is_argument | ~is_sister[inner]) & (end - start > tree.end[spine] - tree.start[spine])
    features = [feature[kept] for feature in (name[parent], on_left, arguments, is_argument)]
    return AdjunctionLayer(parent[kept], REST, start[kept], end[kept], Role.SPINE, features)


def _assemble(tree: FlatTreebank, layers: list[AdjunctionLayer]) -> FlatTreebank:
    """The trees that the spans form. The first layer is the treebank's own nodes."""
    labels: list[Hashable] = []
    numbers = []
    for layer in filter(lambda layer: len(layer.owner), layers):
        number, example = distinct(*layer.features)
        numbers.append(number + len(labels))
        shown = tree.label[layer.owner[example]].tolist()
        labels += [Mark(tree.labels[label] if layer.order == NODE else None, layer.role) for label in shown]
    start, end = (
        np.concatenate([each.start for each in layers]),
        np.concatenate([each.end for each in layers]),
    )
    word = np.append(tree.word, np.full(len(start) - len(tree), -1))
    order = np.lexsort(
        (np.concatenate([each.owner.astype(np.int64) * LAYERS + each.order for each in layers]), -end, start)
    )
    label, word, start, end = (ints(column[order]) for column in (np.concatenate(numbers), word, start, end))

    # In preorder, a node's parent is the last node before it that is one level higher.
    size, index = len(order), np.arange(len(order))
    depth = index - np.cumsum(np.bincount(end))[start]
    by_depth = np.sort(depth * size + index)
    parent = np.where(
        depth > 0, by_depth[np.searchsorted(by_depth, (depth - 1) * size + index) - 1] % size, -1
    )
    return FlatTreebank(labels, tree.words, label, ints(parent), word, start, end, np.zeros(size, bool))
