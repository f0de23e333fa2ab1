"""A schedule in which every product has one word on the same side, as steps of a recurrence.

Such a grammar is right- or left-linear, and needs two spans at each word: the word itself, and all
from there to one end of the sentence. A row of the schedule is a value of one or the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from fastpcfg.arrays import Floats, Ints, group_starts, ints
from fastpcfg.grammar.compile.closures import Edges
from fastpcfg.grammar.compile.network import Network
from fastpcfg.grammar.compile.schedule import Schedule
from fastpcfg.kernels.graphs import sweep

# Sums go in a matrix if each has this many terms, and together they fill this much of it.
_DENSE_TERMS = 6
_DENSE_FILL = 0.15
_LANES = 8


class Products(NamedTuple):
    row: Ints
    word: Ints  # the operand over one word
    rest: Ints  # the operand from the step before
    cost: Floats


class Matrix(NamedTuple):
    parents: Ints
    children: Ints
    by_child: Floats  # costs, each line padded to whole vectors
    by_parent: Floats


class Layer(NamedTuple):
    """Work that is done in this order. The edges come children first."""

    products: Products
    edges: Edges
    matrix: Matrix


@dataclass(frozen=True)
class Recurrence:
    schedule: Schedule
    word_first: bool  # right-linear, so that steps run from the last word to the first
    stages: list[list[Layer]]  # for the first step, the second, and all later ones


_NO_ROWS, _NO_COSTS = ints([]), np.empty(0)
_NO_PRODUCTS = Products(_NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_COSTS)
_NO_MATRIX = Matrix(_NO_ROWS, _NO_ROWS, _NO_COSTS, _NO_COSTS)


def linear_side(network: Network) -> Literal["right", "left"] | None:
    """The side on which all recursion lies, if every product has one word on its other side."""
    is_long = network.above(np.arange(network.products.start, network.products.stop))
    if not is_long[network.left].any():
        return "right"
    return None if is_long[network.right].any() else "left"


def build_recurrence(schedule: Schedule, word_first: bool, summing: bool) -> Recurrence:
    on_left = word_first != schedule.mirrored
    operands = [schedule.product_left, schedule.product_right][:: 1 if on_left else -1]
    products = Products(schedule.product_row, operands[0], operands[1], schedule.product_cost)
    longer = Products._make(column[schedule.widest[products.rest] > 1] for column in products)
    first, second, later = (schedule.terms_at(stage) for stage in range(3))
    on_word = first.take(schedule.widest[first.parent] <= 1)

    def layers(edges: Edges, products: Products = _NO_PRODUCTS) -> list[Layer]:
        return list(_layers(products, edges, len(schedule.widest), summing))

    word = layers(on_word) if len(on_word.parent) else []
    stages = [layers(first), word + layers(second, products), word + layers(later, longer)]
    return Recurrence(schedule, word_first, stages)


def _layers(products: Products, edges: Edges, rows: int, summing: bool) -> Iterator[Layer]:
    """Cuts the edges at each height where a matrix would do some of them faster."""
    is_long = np.bincount(edges.parent, minlength=rows)[edges.parent] >= _DENSE_TERMS
    done = 0
    if is_long.any():
        height = -sweep(np.zeros(rows), edges.parent, edges.child, np.full(len(is_long), -1.0))
        key = 2 * height[edges.parent] + is_long
        order = key.argsort(kind="stable")
        edges, is_long, starts = edges.take(order), is_long[order], group_starts(key[order])
        for start, stop in pairwise(starts):
            if is_long[start] and (matrix := _matrix(edges.take(slice(start, stop)), summing)):
                yield Layer(products, edges.take(slice(done, start)), matrix)
                products, done = _NO_PRODUCTS, stop
    yield Layer(products, edges.take(slice(done, None)), _NO_MATRIX)


def _matrix(edges: Edges, summing: bool) -> Matrix | None:
    parents, parent = np.unique(edges.parent, return_inverse=True)
    children, child = np.unique(edges.child, return_inverse=True)
    height, width = (-(-len(rows) // _LANES) * _LANES for rows in (children, parents))
    if len(edges.cost) < _DENSE_FILL * height * width:
        return None
    gains = np.full((height, width), -np.inf)
    (np.logaddexp if summing else np.maximum).at(gains, (child, parent), -edges.cost)
    return Matrix(parents, children, -gains, np.ascontiguousarray(-gains.T))
