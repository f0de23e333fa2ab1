"""A treebank as arrays, on which transforms and counts are a few NumPy calls."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Flags, Ints, ints
from fastpcfg.errors import TreeError
from fastpcfg.grammar.rules import Numbering
from fastpcfg.training.flatten import flatten
from fastpcfg.trees.tree import Tree, escape


@dataclass(frozen=True)
class FlatTreebank:
    """The nodes of all trees in preorder: n's first child is n + 1, and its subtree ends at n + size[n].

    Words are not nodes. Tokens are numbered through the whole treebank, and -1 stands for none.
    """

    labels: list[Hashable]
    words: list[str]
    label: Ints
    parent: Ints
    word: Ints  # of a preterminal
    start: Ints
    end: Ints
    added: Flags  # it is in no tree; one from binarizing has the label of the node that it is part of

    @classmethod
    def from_trees(cls, trees: Iterable[Tree], any_shape: bool = False) -> Self:
        """With `any_shape` the roots may differ, and a word among phrases has a tag with the label -1."""
        labels, tokens, nodes = flatten(trees, any_shape)
        label, parent, token, start, end = (
            column.copy() for column in np.frombuffer(nodes, np.int32).reshape(-1, 5).T
        )
        roots = np.unique(label[parent < 0])
        if len(roots) > 1 and not any_shape:
            raise TreeError(
                f"the trees must share one root label, and these have {labels[roots[0]]} and "
                f"{labels[roots[1]]}; read_treebank puts each under ROOT"
            )
        if (token[parent < 0] >= 0).any() and not any_shape:
            raise TreeError("a tree needs a root above its tags; read_treebank puts each under ROOT")
        ids: dict[str, int] = {}
        spelled = np.array([ids.setdefault(escape(token), len(ids)) for token in tokens] + [-1], np.int32)
        return cls(labels, list(ids), label, parent, spelled[token], start, end, label < 0)

    def __len__(self) -> int:
        return len(self.label)

    @cached_property
    def roots(self) -> Ints:
        return _where(self.parent < 0)

    @cached_property
    def preterminals(self) -> Ints:
        """The node over each token."""
        return _where(self.word >= 0)

    @cached_property
    def size(self) -> Ints:
        return ints(self.preterminals[self.end - 1] + 1 - np.arange(len(self), dtype=np.int32))

    @cached_property
    def arity(self) -> Ints:
        """Each node's number of children: 0 for a preterminal."""
        return np.bincount(self.parent + 1, minlength=len(self) + 1)[1:].astype(np.int32)

    @cached_property
    def next_sibling(self) -> Ints:
        after = np.arange(len(self), dtype=np.int32) + self.size
        return np.where((self.parent >= 0) & (self.end < self.end[self.parent]), after, np.int32(-1))

    @cached_property
    def previous_sibling(self) -> Ints:
        previous = np.full(len(self) + 1, -1, np.int32)
        previous[self.next_sibling] = np.arange(len(self))
        return previous[:-1]

    @cached_property
    def left(self) -> Ints:
        """Each node's first child."""
        return np.where(self.word < 0, np.arange(1, len(self) + 1, dtype=np.int32), np.int32(-1))

    @cached_property
    def right(self) -> Ints:
        """Each node's second child."""
        return np.where(self.word < 0, self.next_sibling[self.left], np.int32(-1))

    def numbered_rules(self, code: Ints) -> tuple[list[list[int]], Ints, Ints]:
        """The distinct rules, as lists of codes; each phrase's rule; and all children, by parent."""
        phrases, children = _where(self.word < 0), _where(self.parent >= 0)
        order = np.argsort(np.concatenate([phrases, self.parent[children]]), kind="stable")
        nodes = np.concatenate([phrases, children])[order]
        # Bytes are the quickest slices to hash.
        text, rules = ints(code[nodes]).tobytes(), Numbering()
        bounds = 4 * np.append(0, np.cumsum(self.arity[phrases] + 1))
        rule = ints([rules[text[start:end]] for start, end in pairwise(bounds.tolist())])
        return [memoryview(key).cast("i").tolist() for key in rules], rule, nodes[order >= len(phrases)]  # type: ignore[arg-type]

    def binarized(self, branching: str = "right") -> "FlatTreebank":
        """A -> B C D becomes A -> B A' and A' -> C D, or branching "left", A -> A' D and A' -> B C."""
        mirrored = branching == "left"
        middle = _where((self.previous_sibling >= 0) & (self.next_sibling >= 0))
        owner = self.parent[middle]
        # One new node for each middle child. It stands just before that child, or the first child.
        ahead = ints(np.bincount(owner + 1 if mirrored else middle, minlength=len(self)))
        moved = np.cumsum(ahead + 1, dtype=np.int32) - 1
        if mirrored:
            order = np.argsort(owner, kind="stable")
            middle, owner = middle[order], owner[order]
            new = moved[owner + 1] - 1 - (np.arange(len(owner)) - np.searchsorted(owner, owner))
            inner, outer = self.previous_sibling[middle], self.next_sibling[middle]
            start, end = self.start[owner], self.end[middle]
        else:
            new = moved[middle] - 1
            inner, outer = self.next_sibling[middle], self.previous_sibling[middle]
            start, end = self.start[middle], self.end[owner]

        def merge(old: NDArray[Any], added: Any) -> NDArray[Any]:
            merged = np.empty(len(moved) + len(new), old.dtype)
            merged[moved], merged[new] = old, added
            return merged

        above = np.where(self.parent < 0, np.int32(-1), moved[self.parent])
        above[inner] = new
        above[middle] = new
        return FlatTreebank(
            self.labels,
            self.words,
            merge(self.label, self.label[owner]),
            merge(above, above[outer]),
            merge(self.word, -1),
            merge(self.start, start),
            merge(self.end, end),
            merge(self.added, True),
        )


def _where(condition: Flags) -> Ints:
    return np.flatnonzero(condition).astype(np.int32)
