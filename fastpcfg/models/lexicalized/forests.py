"""Forests for the search to put head words on: what pruning leaves of a sentence, or one given tree."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastpcfg.arrays import Flags, Floats, Ints, ints, offsets_of, owners
from fastpcfg.forest.hypergraph import STAY
from fastpcfg.models.lexicalized.bare_forest import build_forest
from fastpcfg.models.lexicalized.event_tables import Side
from fastpcfg.models.lexicalized.skeleton import HeadSkeleton
from fastpcfg.parsing.sentence import Sentence, Span
from fastpcfg.parsing.spans import cell_spans, crossing, unknown_label
from fastpcfg.trees.heads import HeadRules
from fastpcfg.trees.tree import Tree, fold

# Minus the log of the least posterior that a node and an edge may have, at a breadth of 1.
NODES = 4.7
EDGES = 7.5
MAX_EDGES = 2_000_000


class BareForest(NamedTuple):
    """Rows as in models/lexicalized/bare_forest.pxd. `order` goes from the words up to the root."""

    nodes: Ints
    edges: Ints
    order: Ints


def pruned_forest(
    skeleton: HeadSkeleton, sentence: Sentence, posteriors: Floats, breadth: float
) -> BareForest | None:
    """The trees that fit the caller's spans and whose nodes and edges are all likely enough."""
    length, categories = len(sentence.tokens), len(skeleton.label_of)
    least = math.exp(-NODES * breadth)
    alive = posteriors >= least
    if sentence.has_spans():
        _constrain(alive, sentence, skeleton)
    places = np.flatnonzero(alive)
    cell, category = np.divmod(places, categories)
    logs = np.log(np.maximum(posteriors.take(places), max(least, 1e-300))).astype(np.float32)
    first = ints(cell.searchsorted(np.arange((length + 1) ** 2 + 1)))
    built = build_forest(skeleton, length, first, ints(category), logs, -EDGES * breadth, MAX_EDGES)
    if built is None:
        return None
    forest = BareForest(*built)
    for span in sentence.require:
        forest = _requiring(forest, span, skeleton) if len(span) == 3 else forest
    return forest if len(forest.edges) else None


def _named(span: Span, skeleton: HeadSkeleton) -> list[int]:
    """The labels that a span speaks of. Without a name, those of all phrases."""
    if len(span) == 2:
        return list(range(skeleton.tags, len(skeleton.labels)))
    named = [ids[span[0]] for ids in (skeleton.tag_ids, skeleton.phrase_ids) if span[0] in ids]
    if not named:
        raise unknown_label(span)
    return named


def _constrain(alive: Flags, sentence: Sentence, skeleton: HeadSkeleton) -> None:
    length, whole = len(sentence.tokens), len(skeleton.labels)
    starts, ends = cell_spans(length)
    for span in sentence.require:
        # A span that nothing crosses is a node of every binary tree, and must then be a whole phrase.
        alive[span[-2], span[-1], whole:] = False
        alive[span[-2], span[-1], _named(span, skeleton)] |= len(span) == 3 or span[-1] - span[-2] > 1
    for span in sentence.forbid:
        alive[span[-2], span[-1], _named(span, skeleton)] = False
    for spans, barred in (sentence.brackets, slice(whole)), (sentence.require, slice(None)):
        if (crossed := crossing(spans, range(length + 1))) is not None:
            alive[starts[crossed], ends[crossed], barred] = False


def _requiring(forest: BareForest, span: Span, skeleton: HeadSkeleton) -> BareForest:
    """Drops the edges that enter the span's nodes and would leave it without its label."""
    (label, parent, role, start, end, *edge_bounds), (chain, left, right, _) = forest.nodes.T, forest.edges.T
    named = _named(span, skeleton)
    lacking = (start == span[-2]) & (end == span[-1]) & ~np.isin(label, named)
    bare_tag = lacking & (label < skeleton.tags)
    has_label = np.zeros(len(skeleton.chain_offsets), bool)  # of each chain, and last of STAY
    has_label[owners(skeleton.chain_offsets)[np.isin(skeleton.chains, named)]] = True
    kept = ~np.where(right < 0, lacking[left] & ~has_label[chain], bare_tag[left] | bare_tag[right])
    nodes = np.column_stack(
        (label, parent, role, start, end, *(offsets_of(kept)[each] for each in edge_bounds))
    )
    return BareForest(nodes, forest.edges[kept], forest.order)


def tree_forest(skeleton: HeadSkeleton, heads: HeadRules, tree: Tree) -> BareForest | None:
    """The tree's one derivation. None if it has a label that the model lacks, or a word without a tag."""
    nodes: list[list[int]] = []
    edges: list[tuple[int, int, int, int]] = []
    parts: dict[int, range] = {}  # of each whole phrase or tag, the nodes that have its place in the tree

    def add(label: int, start: int, end: int, *edge: tuple[int, int, int, int]) -> int:
        nodes.append([label, -1, Side.RIGHT, start, end, len(edges), len(edges) + len(edge)])
        edges.extend(edge)
        return len(nodes) - 1

    def build(node: Tree, children: list[Any]) -> int | None:
        first = len(nodes)
        if len(children) == 1 and not isinstance(node.children[0], Tree) and node.label in skeleton.tag_ids:
            start = nodes[-1][4] if nodes else 0
            top = add(skeleton.tag_ids[node.label], start, start + 1)
        else:
            label = skeleton.phrase_ids.get(node.label)
            if label is None or None in children or {type(child) for child in node.children} != {Tree}:
                return None
            head = heads.head_index(node)
            top = children[head]
            for place, child in enumerate(children):
                for part in parts[child]:
                    nodes[part][1:3] = label, Side.HEAD if place == head else int(place > head)
            if len(children) == 1:
                top = add(label, *nodes[top][3:5], (label, top, -1, Side.HEAD))
            outwards = [*range(head + 1, len(children)), *reversed(range(head))]
            for place in outwards:
                left, right = (top, children[place]) if place > head else (children[place], top)
                edge = label if place == outwards[-1] else STAY, left, right, int(place > head)
                top = add(label, nodes[left][3], nodes[right][4], edge)
        parts[top] = range(first, top + 1)
        return top

    root = fold(tree, build)
    if root is None or nodes[root][0] != skeleton.root:
        return None
    return BareForest(ints(nodes), ints(edges), ints(range(len(nodes))))
