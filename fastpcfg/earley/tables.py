"""A network indexed for the left-to-right walk."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Flags, Ints, ints
from fastpcfg.grammar.compile.binarize import NONE
from fastpcfg.grammar.compile.network import Network
from fastpcfg.kernels.graphs import components, group


class Arrows(NamedTuple):
    """A directed graph: those from node n lead to `target[first[n]:first[n + 1]]`."""

    first: Ints
    target: Ints


def arrows(size: int, *blocks: tuple[np.ndarray, np.ndarray]) -> Arrows:
    """From blocks of sources and their targets."""
    sources, targets = (ints(np.concatenate(side)) for side in zip(*blocks))
    first, order = group(size, sources)
    return Arrows(first, targets[order])


def children_first(size: int, parent: np.ndarray, child: np.ndarray) -> Ints:
    """The nodes in an order in which only a cycle puts a parent before its child."""
    return group(size, components(size, ints(parent), ints(child)))[1]


def places(order: np.ndarray) -> Ints:
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return place


@dataclass(frozen=True)
class Corners:
    """What no weight changes. Nodes are renumbered as rows: the products, then children before parents."""

    row: Ints  # of each node
    root: int
    left: Ints  # the operands of each product
    right: Ints
    is_right: Flags  # of each row
    joins: Arrows  # from a row to the products whose left operand it is
    predictions: Arrows  # from a row to those that can begin it
    # Over twice the rows. A leaf reaches r if it can begin row r, and size + r if it can follow it.
    lookahead: Arrows
    beginnings: Arrows  # the first half of that alone


def build_corners(network: Network) -> Corners:
    size, terms = network.size, network.terms
    spanning = terms.child != NONE
    order = children_first(size, terms.parent[spanning], terms.child[spanning])
    is_product = (network.products.start <= order) & (order < network.products.stop)
    row = places(
        np.concatenate((np.arange(network.products.start, network.products.stop), order[~is_product]))
    )
    parent, child = row[terms.parent[spanning]], row[terms.child[spanning]]
    product, left, right = np.arange(len(network.products)), row[network.left], row[network.right]
    is_right = np.zeros(size, bool)
    is_right[right] = True
    begins = (child, parent), (left, product)
    follows = (right, size + left), (size + parent, size + child), (size + product, size + right)
    return Corners(
        row,
        int(row[network.grammar.start_id]),
        left,
        right,
        is_right,
        joins=arrows(size, (left, product)),
        predictions=arrows(size, (parent, child), (product, left)),
        beginnings=arrows(size, *begins),
        lookahead=arrows(2 * size, *begins, *follows),
    )
