"""Batches of binary trees as arrays of nodes, and the walk that reads them from a chart."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.errors import FastpcfgError
from fastpcfg.trees.tree import CLOSE, LEAF, Tree, from_codes

# A NumPy array or a tensor.
Values = TypeVar("Values", bound=Any)
Node = tuple[int, int, int]  # label, start, end
# The numbers of the trees that have made the same choices so far.
Draws = list[int]
# Picks an option for each draw from the options' scores, and groups the draws by their option.
Chooser = Callable[[np.ndarray, Draws], Iterable[tuple[int, Draws]]]
Children = Callable[[Node, Draws, Chooser], Iterable[tuple[Node, Node, Draws]]]


class TreeBatch(NamedTuple, Generic[Values]):
    """`nodes[b]` lists (label, start, end) in preorder, with half-open spans, and then rows of -1."""

    scores: Values
    nodes: Values

    def tree(
        self, index: int, tokens: Sequence[Any], labels: Iterable[Hashable] | None = None
    ) -> Tree | None:
        """One sentence's tree, or None if it has none. A node whose label is None is left out."""
        nodes = [node for node in self.nodes[index].tolist() if node[0] >= 0]
        if not nodes:
            return None
        needed = max(label for label, _, _ in nodes) + 1
        names: list[Any] = list(range(needed) if labels is None else labels)
        if len(tokens) != nodes[0][2] or len(names) < needed:
            raise FastpcfgError(
                f"tree {index} needs {nodes[0][2]} tokens and at least {needed} labels, "
                f"not {len(tokens)} and {len(names)}"
            )
        codes, ends = [], []
        for label, start, end in nodes:
            codes += [label, LEAF] if end - start == 1 else [label]
            ends.append(end)
            while end - start == 1 and ends and ends[-1] == end:
                codes.append(CLOSE)
                ends.pop()
        if names[codes[0]] is None:
            codes[0] = len(names)
            names.append("ROOT")
        return from_codes(np.array(codes, np.int32), names, list(tokens))


def choose_best(scores: np.ndarray, draws: Draws) -> list[tuple[int, Draws]]:
    return [(int(scores.argmax()), draws)]


def choose_at_random(
    random: np.random.Generator, scores: np.ndarray, draws: Draws
) -> Iterable[tuple[int, Draws]]:
    bounds = np.exp(scores - scores.max()).cumsum()
    options = (bounds / bounds[-1]).searchsorted(random.random(len(draws)), "right")
    alike = defaultdict(list)
    for option, draw in zip(options.tolist(), draws):
        alike[option].append(draw)
    return alike.items()


def walk_down(nodes: np.ndarray, roots: np.ndarray, length: int, children: Children, choose: Chooser) -> None:
    """Fills `nodes[draw]` with one sentence's trees. `roots` are the scores of the labels over all of it."""
    if not len(nodes) or roots.max() == -np.inf:
        return
    pending = [((label, 0, length), 0, draws) for label, draws in choose(roots, list(range(len(nodes))))]
    while pending:
        node, row, draws = pending.pop()
        nodes[draws if len(draws) > 1 else draws[0], row] = node
        _, start, end = node
        for left, right, alike in children(node, draws, choose) if end - start > 1 else ():
            _, _, split = left
            pending += [(right, row + 2 * (split - start), alike), (left, row + 1, alike)]


class NodeTable(NamedTuple):
    """Trees as arrays [..., sentence, node], and which nodes are `used`, and which of those have children."""

    sentences: np.ndarray
    labels: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    left_labels: np.ndarray
    right_labels: np.ndarray
    used: np.ndarray
    branches: np.ndarray


def node_table(values: ArrayLike, lengths: list[int], words: int, phrases: range, tags: range) -> NodeTable:
    """Checks that the nodes are binary trees over their sentences, with labels in the two ranges."""
    nodes, shape = np.asarray(values), (len(lengths), max(2 * words - 1, 0), 3)
    if nodes.shape[-3:] != shape or nodes.dtype.kind != "i":
        raise FastpcfgError(
            f"nodes has shape {nodes.shape} and type {nodes.dtype}; expected {shape} of integers"
        )
    rows, length = np.arange(shape[1]), np.array(lengths, int)[:, None]
    used = (nodes[..., :1, 0] >= 0) & (rows < 2 * length - 1)
    labels, starts, ends = np.moveaxis(np.where(used[..., None], nodes, 0).astype(np.int64), -1, 0)
    branches = ends - starts > 1

    def at(column: np.ndarray, places: np.ndarray) -> np.ndarray:
        return np.take_along_axis(column, np.where(branches, places.clip(0, shape[1] - 1), 0), -1)

    splits = at(ends, rows + 1)
    right = rows + 2 * (splits - starts)
    tiled = (at(starts, rows + 1) == starts) & (at(starts, right) == splits) & (at(ends, right) == ends)
    good = np.where(
        branches,
        tiled & (splits < ends) & (phrases.start <= labels) & (labels < phrases.stop),
        (ends - starts == 1) & (tags.start <= labels) & (labels < tags.stop),
    )
    good &= (rows > 0) | ((starts == 0) & (ends == length))
    if (wrong := np.argwhere(used & ~good)).size:
        raise FastpcfgError(
            f"nodes{wrong[0].tolist()} is {nodes[tuple(wrong[0])].tolist()}; expected (label, start, end) "
            f"of a binary tree over the whole sentence, in preorder, with labels from {phrases.start} to "
            f"{phrases.stop - 1} on phrases and from {tags.start} to {tags.stop - 1} on words"
        )
    sentences = np.arange(len(lengths))[:, None]
    return NodeTable(sentences, labels, starts, ends, at(labels, rows + 1), at(labels, right), used, branches)
