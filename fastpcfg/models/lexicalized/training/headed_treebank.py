"""A treebank with its heads, and its binary form from the head outwards."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import Integers, Ints, Singles, ints, offsets_of
from fastpcfg.errors import LimitError
from fastpcfg.models.lexicalized.event_tables import Side
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.training.counting import distinct, last_links
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.trees.heads import HeadRules


@dataclass(frozen=True)
class HeadedTreebank:
    """Labels are numbered as in a HeadSkeleton."""

    tree: FlatTreebank
    tags: int
    head_child: Integers  # of each node; a preterminal's is itself

    @classmethod
    def of(cls, tree: FlatTreebank, heads: HeadRules) -> "HeadedTreebank":
        label, example = distinct(tree.word < 0, tree.label)
        tree = replace(tree, labels=[tree.labels[old] for old in tree.label[example]], label=ints(label))
        return cls(tree, int(np.count_nonzero(tree.word[example] >= 0)), _head_children(tree, heads))

    @cached_property
    def head_token(self) -> Ints:
        return self.tree.start[last_links(self.head_child)]

    @cached_property
    def role(self) -> Ints:
        """Each node's side of its parent's head child. A root counts as on the right."""
        nodes, head = np.arange(len(self.tree)), self.head_child[self.tree.parent]
        role = np.where(nodes == head, Side.HEAD, np.where(nodes < head, Side.LEFT, Side.RIGHT))
        return ints(np.where(self.tree.parent < 0, Side.RIGHT, role))

    @cached_property
    def last_child(self) -> Ints:
        last = np.arange(len(self.tree), dtype=np.int32)
        children = np.flatnonzero((self.tree.next_sibling < 0) & (self.tree.parent >= 0))
        last[self.tree.parent[children]] = children
        return last

    def binarized(self) -> tuple[FlatTreebank, HeadSkeleton]:
        """A head takes its right dependents, then its left ones. The result's labels are the categories."""
        tree, size = self.tree, len(self.tree)
        dependent = np.flatnonzero((self.role != Side.HEAD) & (tree.parent >= 0))
        owner, side = tree.parent[dependent], self.role[dependent]
        head, on_left = self.head_child[owner], side == Side.LEFT
        start = tree.start[np.where(on_left, dependent, head)]
        end = tree.end[np.where(on_left, owner, dependent)]
        adds = end - start < tree.end[owner] - tree.start[owner]
        partial, example = distinct(tree.label[owner[adds]], side[adds])
        label_of = ints(np.append(np.arange(len(tree.labels)), tree.label[owner[adds][example]]))
        if len(label_of) > limits.LEXICALIZED_CATEGORIES:
            raise LimitError(
                f"the trees have {len(tree.labels):,} labels, which make {len(label_of):,} categories, and a "
                f"lexicalized model's limit is {limits.LEXICALIZED_CATEGORIES:,}; a markov model has none"
            )
        category = np.append(tree.label, len(tree.labels) + partial)

        # Each dependent makes a node: its owner if it is the last, or else a new one.
        made = np.arange(size)
        made[dependent] = np.where(adds, size + np.cumsum(adds) - 1, owner)
        before = np.where(on_left, tree.next_sibling[dependent], tree.previous_sibling[dependent])
        before = np.where(on_left & (before == head), self.last_child[owner], before)
        inner = np.where(before == head, head, made[before])
        parent = np.append(tree.parent, np.zeros(len(partial), np.int32))
        parent[dependent] = parent[inner] = made[dependent]

        left, right = np.where(on_left, dependent, inner), np.where(on_left, inner, dependent)
        rules = np.column_stack([category[left], category[right], category[made[dependent]], side])
        rule, example = distinct(*rules.T)
        rules, counts = ints(rules[example]), np.bincount(category)
        scores = np.log(np.bincount(rule) / counts[rules[:, 0]] / counts[rules[:, 1]]).astype(np.float32)
        root = int(tree.label[0])
        skeleton = HeadSkeleton(tree.labels, self.tags, root, label_of, rules, scores, *self._unaries(counts))

        start, end = np.append(tree.start, start[adds]), np.append(tree.end, end[adds])
        order = np.argsort((start.astype(np.int64) << 32) - end, kind="stable")
        place = np.full(len(order) + 1, -1)
        place[order] = np.arange(len(order))
        word = np.append(tree.word, np.full(len(partial), -1))
        columns = [ints(column[order]) for column in (category, place[parent], word, start, end)]
        label, parent, word, start, end = columns
        names = list(range(len(label_of)))
        return FlatTreebank(names, tree.words, label, parent, word, start, end, order < 0), skeleton  # type: ignore[arg-type]

    def _unaries(self, counts: Integers) -> tuple[Ints, Singles, Ints, Ints]:
        """In preorder, a chain of unary nodes and the node under it are consecutive."""
        unary, label = self.tree.arity == 1, self.tree.label.tolist()
        tops = np.flatnonzero(unary & ~np.roll(unary, 1)).tolist()
        bottoms = np.flatnonzero(~unary & np.roll(unary, 1)).tolist()
        seen = Counter((tuple(label[top:bottom]), label[bottom]) for top, bottom in zip(tops, bottoms))
        found = sorted(seen)
        scores = np.log([seen[unary] / counts[unary[1]] for unary in found]).astype(np.float32)
        chains: dict[tuple[int, ...], int] = {(index,): index for index in range(len(self.tree.labels))}
        unaries = [(chains.setdefault(chain, len(chains)), below) for chain, below in found]
        members = ints([member for chain in chains for member in chain])
        return ints(unaries).reshape(-1, 2), scores, offsets_of(list(map(len, chains))), members


def _head_children(tree: FlatTreebank, heads: HeadRules) -> Integers:
    """Asks the table once for each distinct rule."""
    rules, rule, children = tree.numbered_rules(tree.label)
    named = ([tree.labels[label] for label in labels] for labels in rules)
    position = ints([heads.head(parent, below) for parent, *below in named])
    phrases, head_child = tree.word < 0, np.arange(len(tree))
    head_child[phrases] = children[(np.cumsum(tree.arity) - tree.arity)[phrases] + position[rule]]
    return head_child
