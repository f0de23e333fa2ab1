"""CKY for sparse charts: the work follows the live items, whatever the size of the grammar.

It is also the general case, for lattices, barred constituents and weights beyond a float's range.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memset

from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, TermsByParent
from fastpcfg.kernels.inputs cimport (
    Batch, Probes, Words, any_pointer, cell_of, double_pointer, entry_end, int_pointer, on_grid,
)
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_zeroed
from fastpcfg.kernels.scaled cimport (
    Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times, scaled_value,
)
from fastpcfg.kernels.simd cimport lowest_bit
from fastpcfg.kernels.values cimport ITEMS, Values

import numpy as np

from fastpcfg.errors import LimitError
from fastpcfg.kernels.graphs import components, group


@cython.final
cdef class CellTables:
    """A network indexed from children to parents, its nodes renumbered as rows, children first.

    The factors of the sums' `edges` are costs, or residues if there is a modulus. Unless `summing`,
    the edges may have cycles. `bars[b]` marks the symbols that no cell with the byte b in `Words.crossed` has.
    """

    cdef dict arrays
    cdef object rows
    cdef int size, n_left, root
    cdef bint summing
    cdef uint64_t modulus
    cdef size_t byte_limit
    cdef const int* row
    cdef const int* first_use
    cdef const int* use_row
    cdef void* use_factor
    cdef const int* first_join  # by right operand
    cdef const int* join_left
    cdef const int* join_row
    cdef const int* left_place  # of each row among the left operands, or -1
    cdef const unsigned char* bars

    def __init__(self, network, edges, bars, size_t byte_limit, bint summing=False, uint64_t modulus=0):
        cdef int index
        parent, child, factors = edges
        self.size, self.summing, self.modulus, self.byte_limit = network.size, summing, modulus, byte_limit
        self.rows = rows = np.empty(self.size, np.int32)
        rows.put(group(self.size, components(self.size, parent, child))[1], np.arange(self.size))
        first_use, order = group(self.size, rows.take(child))
        use_row, factors = rows.take(parent.take(order)), factors.take(order)
        if summing and not modulus:
            costs, factors = factors, np.empty(len(factors) * sizeof(Scaled), np.uint8)
            weights, given = <Scaled*>any_pointer(factors), double_pointer(costs)
            for index in range(len(costs)):
                weights[index] = scaled_from_cost(given[index])
        first_join, order = group(self.size, rows.take(network.right))
        left_place, left = np.full(self.size, -1, np.int32), rows.take(network.left.take(order))
        left_place.put(left, 0)
        lefts = (left_place == 0).nonzero()[0]
        left_place[lefts] = np.arange(len(lefts))
        join_left, join_row = left_place.take(left), rows.take(order + network.products.start)
        row_bars = np.zeros((len(bars), self.size), bool)
        row_bars[:, rows[:bars.shape[1]]] = bars
        self.arrays = dict(
            first_use=first_use, use_row=use_row, factors=factors, first_join=first_join, join_left=join_left,
            join_row=join_row, left_place=left_place, bars=row_bars,
        )
        self.row, self.root, self.n_left = int_pointer(rows), rows[network.grammar.start_id], len(lefts)
        self.first_use, self.use_row = int_pointer(first_use), int_pointer(use_row)
        self.use_factor = any_pointer(factors)
        self.first_join, self.join_left = int_pointer(first_join), int_pointer(join_left)
        self.join_row, self.left_place = int_pointer(join_row), int_pointer(left_place)
        self.bars = <unsigned char*>any_pointer(row_bars)


@cython.final
cdef class CellChart(Scratch):
    """One sentence's items at a time."""

    cdef CellTables circuit
    cdef Words words
    cdef uint64_t modulus
    cdef long long work

    cdef Buffer open_buffer, flag_buffer, cell_buffer, left_buffer, row_buffer, value_buffer
    cdef size_t n_items
    cdef size_t* cell_start
    cdef int* cell_size

    # The cell being filled, as dense rows.
    cdef void* open_values
    cdef uint64_t* live
    cdef uint64_t* queued
    cdef const unsigned char* barred  # by row, or NULL
    cdef int n_bit_words, first_live, last_live, first_queued

    # For the current start: the ends of the cells that hold left operands, and 1 + each such item, or 0.
    cdef int n_splits
    cdef int* splits
    cdef int* lefts

    def __init__(self, CellTables circuit):
        self.circuit, self.modulus, self.n_bit_words = circuit, circuit.modulus, circuit.size // 64 + 1
        self.open_values = reserve(self, &self.open_buffer, circuit.size * sizeof(Scaled))
        self.live = <uint64_t*>reserve_zeroed(self, &self.flag_buffer, 2 * self.n_bit_words * sizeof(uint64_t))
        self.queued = self.live + self.n_bit_words

    cdef int refuse(self) except -1 with gil:
        raise LimitError(
            f"a chart for {self.words.length:,} tokens takes more with this grammar "
            f"than the limit of {self.circuit.byte_limit >> 20:,} MB"
        )

    cdef int prepare(self, Words words) except -1 nogil:
        cdef size_t cells = cell_of(0, words.length + 1) + 1
        cdef size_t index = cells * (sizeof(size_t) + sizeof(int))
        cdef size_t table = <size_t>words.length * self.circuit.n_left * sizeof(int)
        self.words, self.n_items = words, 0
        if index + table > self.circuit.byte_limit:
            self.refuse()
        self.cell_start = <size_t*>reserve(self, &self.cell_buffer, index + words.length * sizeof(int))
        self.cell_size = <int*>(self.cell_start + cells)
        self.splits = self.cell_size + cells
        if table >= self.left_buffer.size:
            reserve(self, &self.left_buffer, table)
            self.lefts = <int*>memset(self.left_buffer.block, 0, self.left_buffer.size)
        return 0

    cdef int fill(self, Words words) except -1 nogil:
        self.prepare(words)
        if self.modulus:
            return walk(self, <uint64_t*>NULL)
        return walk(self, <Scaled*>NULL) if self.circuit.summing else walk(self, <double*>NULL)

    cdef inline void bar(self, int start, int end) noexcept nogil:
        self.barred = NULL
        if self.words.crossed != NULL:
            self.barred = self.circuit.bars + <size_t>self.words.crossed[cell_of(start, end)] * self.circuit.size

    cdef inline bint is_barred(self, int row) noexcept nogil:
        return self.barred != NULL and self.barred[row]

    cdef void index_lefts(self, int start, int end) noexcept nogil:
        if self.mark_lefts(self.n_splits, cell_of(start, end), True):
            self.splits[self.n_splits] = end
            self.n_splits += 1

    cdef void forget_lefts(self, int start) noexcept nogil:
        while self.n_splits:
            self.n_splits -= 1
            self.mark_lefts(self.n_splits, cell_of(start, self.splits[self.n_splits]), False)

    cdef bint mark_lefts(self, int index, size_t cell, bint present) noexcept nogil:
        cdef int* lefts = self.lefts + <size_t>index * self.circuit.n_left
        cdef bint found = False
        cdef size_t item
        cdef int place
        for item in range(self.cell_start[cell], self.cell_start[cell] + self.cell_size[cell]):
            place = self.circuit.left_place[(<int*>self.row_buffer.block)[item]]
            if place >= 0:
                lefts[place], found = item + 1 if present else 0, True
        return found

    cdef int root_item(self) noexcept nogil:
        cdef size_t cell = cell_of(0, self.words.length), item
        if self.words.length:
            for item in range(self.cell_start[cell], self.cell_start[cell] + self.cell_size[cell]):
                if (<int*>self.row_buffer.block)[item] == self.circuit.root:
                    return item
        return -1

    cdef double total(self) noexcept nogil:
        """The root's residue if there is a modulus, or else its log weight."""
        cdef int root = self.root_item()
        if self.modulus:
            return (<uint64_t*>self.value_buffer.block)[root] if root >= 0 else 0
        if root < 0:
            return -INFINITY
        if self.circuit.summing:
            return 0.0 - scaled_cost((<Scaled*>self.value_buffer.block)[root])
        return 0.0 - (<double*>self.value_buffer.block)[root]

    cdef int show(self, ChartReader forest) except -1 nogil:
        """Hands the items to a forest. Weights become costs, in place."""
        cdef double* costs = <double*>self.value_buffer.block
        cdef Values values
        cdef size_t item
        for item in range(self.n_items if self.circuit.summing else 0):
            costs[item] = scaled_cost((<Scaled*>self.value_buffer.block)[item])
        memset(&values, 0, sizeof(values))
        values.storage, values.row = ITEMS, self.circuit.row
        values.cell_start, values.cell_size = self.cell_start, self.cell_size
        values.item_row, values.item_cost = <int*>self.row_buffer.block, costs
        return forest.attach(&values, &self.words, self.n_items)


include "cells_inside.pxi"
include "cells_outside.pxi"
include "cells_beam.pxi"


def best_trees(CellTables circuit, TermsByParent graph, Batch batch):
    cdef Derivations result = Derivations()
    cdef ChartReader forest = ChartReader(graph)
    cdef CellChart chart = CellChart(circuit)
    with nogil:
        while result.size < batch.size:
            chart.fill(batch.sentence(result.size))
            chart.show(forest)
            forest.best(result)
    return result


def forest(CellTables circuit, TermsByParent graph, Batch batch):
    """The chart of a batch's one sentence."""
    cdef CellChart chart = CellChart(circuit)
    cdef ChartReader result = ChartReader(graph, (chart, batch))
    with nogil:
        chart.fill(batch.sentence(0))
        chart.show(result)
    return result


def totals(CellTables circuit, Batch batch, CellOutside outside=None):
    """Each sentence's log weight, which is inf if its sum diverges; with a modulus, its residue."""
    result = np.empty(batch.size)
    cdef double* totals = <double*>any_pointer(result)
    cdef CellChart chart = CellChart(circuit)
    cdef bint backwards = outside is not None
    cdef int index
    with nogil:
        for index in range(batch.size):
            chart.fill(batch.sentence(index))
            totals[index] = chart.total()
            if backwards and -INFINITY < totals[index] < INFINITY:
                outside.run(chart)
    return result


def expectations(CellTables circuit, Batch batch, Probes probes, bint by_span):
    """Log weights; the probes' sums, by start and end if asked; each lexicon entry's expected count."""
    table, entry_counts = batch.blank_results(probes, by_span)
    return totals(circuit, batch, CellOutside(circuit, probes, by_span, table, entry_counts)), table, entry_counts
