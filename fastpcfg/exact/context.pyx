"""What lies outside an item, estimated from the tags that can stand on either side of it."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from fastpcfg.kernels.inputs cimport any_pointer, double_pointer, int_pointer, on_grid
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport reserve

import numpy as np

# Shrinks a number by more than single precision can add to it, so that bounds stay bounds.
cdef double ROUNDING = 1e-6


def settle(
    double[:, ::1] table, const int[::1] order, const int[::1] first, const int[::1] source,
    const double[::1] factor, bint summing, int rounds,
):
    """Adds to each row its sources' rows, times their factors, until little changes (Gauss-Seidel).

    Unless `summing`, rows and factors are costs, and the least is kept.
    """
    cdef double[:, ::1] seeds = np.array(table)
    cdef double[::1] total = np.empty(table.shape[1])
    cdef Py_ssize_t place, row, edge, column, columns = table.shape[1]
    cdef const double* other
    cdef double weight
    cdef bint changed = True
    cdef long long work = 0
    with nogil:
        while changed and rounds:
            changed, rounds = False, rounds - 1
            for place in range(order.shape[0]):
                row = order[place]
                memcpy(&total[0], &seeds[row, 0], columns * sizeof(double))
                for edge in range(first[row], first[row + 1]):
                    other, weight = &table[source[edge], 0], factor[edge]
                    if summing:
                        for column in range(columns):
                            total[column] += weight * other[column]
                    else:
                        for column in range(columns):
                            total[column] = min(total[column], weight + other[column])
                for column in range(columns):
                    if summing:
                        total[column] = min(total[column], 1e100)
                        changed |= total[column] > 1.001 * table[row, column]
                    else:
                        changed |= total[column] < table[row, column]
                    table[row, column] = total[column]
            tick(&work, columns * (order.shape[0] + source.shape[0]))


@cython.final
cdef class Context:
    """Costs by neighbour and node: `before` for the word on a node's left, `after` for that on its right.

    Each leaf belongs to a `column`, and the last column is the sentence's edge. A word counts for the
    least of its entries' costs, each with its `leaf_cost`; a neighbour adds what its entry costs more.
    """

    def __init__(self, before, after, column, leaf_cost, int first_leaf):
        before, after = [
            np.ascontiguousarray(table.T * np.where(table.T > 0, 1 - ROUNDING, 1 + ROUNDING), np.float32)
            for table in (before, after)
        ]
        self.arrays, self.first_leaf = (before, after, column, leaf_cost), first_leaf
        self.columns, self.size = before.shape
        self.before, self.after = <float*>any_pointer(before), <float*>any_pointer(after)
        self.column, self.leaf_cost = int_pointer(column), double_pointer(leaf_cost)


@cython.final
cdef class Surroundings(Scratch):
    """A context's costs at each position of one sentence at a time."""

    def __cinit__(self, Context context):
        self.context = context

    cdef size_t bytes_for(self, int length) noexcept nogil:
        return (length + 1 + self.context.columns) * sizeof(double) + 2 * sizeof(float) * length * self.context.size

    cdef int read(self, const Words* words) except -1 nogil:
        cdef size_t size = self.context.size
        cdef int length = words.length, edge = self.context.columns - 1, position, entry, column, leaf
        cdef double* costs = <double*>reserve(self, &self.buffer, self.bytes_for(length))
        cdef double least
        cdef float excess
        cdef bint fresh
        self.word_costs = costs + edge + 1
        self.before = <float*>(self.word_costs + length + 1)
        self.after = self.before + length * size
        self.word_costs[0] = 0
        lower(self.before, self.context.before + edge * size, 0, size, True)
        lower(self.after + (length - 1) * size, self.context.after + edge * size, 0, size, True)
        for position in range(length):
            least, fresh = INFINITY, True
            for column in range(edge):
                costs[column] = INFINITY
            for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
                leaf = words.leaf[entry] - self.context.first_leaf
                column = self.context.column[leaf]
                costs[column] = min(costs[column], on_grid(words.cost[entry]) + self.context.leaf_cost[leaf])
                least = min(least, costs[column])
            if least == INFINITY:
                least = costs[0] = 0
            self.word_costs[position + 1] = self.word_costs[position] + least
            for column in range(edge):
                if costs[column] < INFINITY:
                    excess = (costs[column] - least) * (1 - ROUNDING)
                    if position + 1 < length:
                        lower(
                            self.before + (position + 1) * size, self.context.before + column * size,
                            excess, size, fresh,
                        )
                    if position:
                        lower(
                            self.after + (position - 1) * size, self.context.after + column * size,
                            excess, size, fresh,
                        )
                    fresh = False
        return 0


cdef inline void lower(float* least, const float* costs, float excess, size_t size, bint fresh) noexcept nogil:
    cdef size_t node
    if fresh:
        for node in range(size):
            least[node] = costs[node] + excess
    else:
        for node in range(size):
            least[node] = min(least[node], costs[node] + excess)
