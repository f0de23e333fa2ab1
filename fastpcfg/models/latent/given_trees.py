"""The forest of one given tree, for a grammar to score."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from fastpcfg.forest.hypergraph import STAY, WORD, Hypergraph
from fastpcfg.forest.lexicon import TagLexicon
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.trees.tree import Tree, fold


class _LowerNode(NamedTuple):
    """A node in the lower layer of its span, and the symbols of the unary chain over it, from the top."""

    node: int
    symbol: int
    chain: tuple[int, ...] = ()


class TreeReader:
    """Binarizes and numbers trees as training did."""

    def __init__(self, skeleton: Skeleton, lexicon: TagLexicon) -> None:
        self.skeleton, self.lexicon = skeleton, lexicon
        labels, children = skeleton.labels, list(zip(skeleton.left.tolist(), skeleton.right.tolist()))
        self.rules = {(*skeleton.chain(rule), *pair): rule for rule, pair in enumerate(children)}
        self.phrases: dict[Hashable, int] = {
            labels[symbol]: symbol for symbol in range(skeleton.tags, len(labels))
        }
        self.added = {parent: left for parent, *_, left, right in self.rules if labels[left] is None}

    def forest(self, tree: Tree) -> Hypergraph | None:
        """None if the skeleton cannot derive the tree."""
        nodes: list[tuple[int, int, int, int]] = []  # symbol and edge, children before parents

        def add(symbol: int, *edge: int) -> int:
            nodes.append((symbol, *edge))  # type: ignore[arg-type]
            return len(nodes) - 1

        def upper(part: _LowerNode) -> _LowerNode:
            rule = self.rules[(*part.chain, part.symbol, -1)] if part.chain else STAY
            symbol = part.chain[0] if part.chain else part.symbol
            return _LowerNode(add(symbol, rule, part.node, -1), symbol)

        def combine(node: Tree, children: list[Any]) -> _LowerNode:
            if len(children) == 1 and not isinstance(node.children[0], Tree):
                tag = self.skeleton.tag_ids[node.label]
                return _LowerNode(add(tag, WORD, 0, 0), tag)
            if not children or not all(isinstance(child, Tree) for child in node.children):
                raise KeyError(node.label)
            symbol, left = self.phrases[node.label], children[0]
            if len(children) == 1:
                return left._replace(chain=(symbol, *left.chain))
            for count, child in enumerate(children[1:], 2):
                parent, left, right = (
                    symbol if count == len(children) else self.added[symbol],
                    upper(left),
                    upper(child),
                )
                left = _LowerNode(
                    add(parent, self.rules[parent, left.symbol, right.symbol], left.node, right.node), parent
                )
            return left

        try:
            if upper(fold(tree, combine)).symbol != self.skeleton.root:
                return None
        except KeyError:
            return None
        table, size = np.array(nodes[::-1], np.int32), len(nodes)
        symbol, edges, weight = table[:, 0].copy(), table[:, 1:].copy(), np.ones(size, np.float32)
        edges[:, 1:] = np.where(edges[:, 1:] < 0, -1, size - 1 - edges[:, 1:])
        words = np.flatnonzero(edges[:, 0] == WORD)[::-1]
        terminals = np.array(self.lexicon.word_classes.terminal_ids(tree.leaves()))
        edges[words, 1], weight[words] = self.lexicon.look_up(terminals, symbol[words])
        no_spans = np.zeros(size, np.int32)
        return Hypergraph(
            np.array([0, size], np.int32),
            symbol,
            no_spans,
            no_spans,
            np.arange(size + 1, dtype=np.int32),
            edges,
            weight,
        )
