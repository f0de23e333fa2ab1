"""Earley's algorithm over a network, in time and memory that follow the items that fit their left context.

An *item* is a row on a span. A *wait* is a product whose left operand has been found. A *column* has the items
that end at one position, by falling start and then by row, and the waits for what starts there. An item is
built only if it is predicted at its start and, as a rule, the next word can follow it. It then has its whole
inside value, so a ChartReader reads this chart as it reads any other.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from fastpcfg.kernels.chart_reader cimport ChartReader, Choice, Derivations, TermsByParent
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.inputs cimport Batch, Probes, Words, any_pointer, double_pointer, int_pointer, on_grid
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.item_table cimport (
    NO_ITEM, ItemSlot, ItemTable, claim_item, clear_items, find_item, first_place, item_table_bytes,
)
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_zeroed
from fastpcfg.kernels.scaled cimport (
    Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times, scaled_value,
)
from fastpcfg.kernels.simd cimport simd_prefetch
from fastpcfg.kernels.values cimport LINEAR, Values

import numpy as np

from fastpcfg.kernels.graphs import group
from fastpcfg.kernels.inputs import GRID

cdef enum:
    NONE = -1
    # Between sentences, a workspace keeps no more bytes of sets than this.
    KEPT_SETS = 1 << 25
    # With more rows than this for each word of a sentence, finding what a word can follow costs more than it saves.
    ROWS_A_WORD = 500

# Unused steps are saved for later: those of this many words, and of one word in so many of the rest. That pays for
# closing any depth of recursion at once, but not for a hopeless stretch after an easy one.
cdef double SAVED_WORDS = 5_000, SAVED_PART = 20

cdef double STEPS_A_NAT = GRID
# Two costs up to this can be added.
cdef int64_t DEAREST = <int64_t>1 << 61

ctypedef fused Number:
    int64_t  # a cost in steps of the grid, since a long sentence's would not be exact in a double
    Scaled  # a weight
    uint64_t  # a count, modulo a prime below 2 ** 32


cdef struct Found:
    int row, start
    int choice  # the best term, or split
    int spread  # no split is further from that one


cdef struct Wait:
    int goal, product, start
    int left  # an item


cdef struct Column:
    int first_item, first_wait
    int predicted  # a set of rows
    int offers  # the latest for a product that starts here and ends in the open column


cdef struct Offer:
    int wait, right, earlier


cdef struct Use:
    int row, term


cdef struct OpenRow:
    Scaled value  # or a narrower Number
    int choice, spread
    int waits  # how many of the open column's have this goal; while they are sorted, where the next goes
    unsigned char live, queued, listed


include "walk_sets.pxi"


@cython.final
cdef class Walk:
    """Corners with the sums of one semiring. The factors of the `edges` are costs, or residues if there is a modulus.

    Best trees name each edge's term, and only their edges may have cycles. Right recursion is leapt over once
    chains of `patience` waits are being completed again and again.
    """

    cdef object arrays, corners
    cdef list workspaces
    cdef int size, root, n_products, first_product, patience
    cdef bint summing
    cdef uint64_t modulus
    cdef size_t byte_limit
    cdef const int* row
    cdef const int* left
    cdef const int* right
    cdef const unsigned char* is_right
    cdef const int* first_join
    cdef const int* join
    cdef const int* first_use
    cdef const Use* uses
    cdef void* use_factor
    cdef const int* first_child
    cdef const int* child

    def __init__(
        self, network, corners, list workspaces, edges, size_t byte_limit, terms, uint64_t modulus, int patience
    ):
        cdef int index
        parent, child, factors = corners.row[edges[0]], corners.row[edges[1]], edges[2]
        self.corners, self.workspaces, self.size, self.root = corners, workspaces, network.size, corners.root
        self.n_products, self.first_product = len(network.products), network.products.start
        self.summing, self.modulus, self.byte_limit, self.patience = terms is None, modulus, byte_limit, patience
        first_use, order = group(self.size, child)
        uses, factors = np.column_stack((parent, parent if terms is None else terms))[order], factors[order]
        if not self.summing:
            factors = (factors * GRID).clip(-2.0 * DEAREST, 2.0 * DEAREST).astype(np.int64)
        elif not modulus:
            costs, factors = factors, np.empty(len(factors) * sizeof(Scaled), np.uint8)
            weights, given = <Scaled*>any_pointer(factors), double_pointer(costs)
            for index in range(len(costs)):
                weights[index] = scaled_from_cost(given[index])
        first_child, order = group(self.size, parent)
        child = child[order]
        self.arrays = first_use, uses, factors, first_child, child
        self.row, self.is_right = int_pointer(corners.row), <unsigned char*>any_pointer(corners.is_right)
        self.left, self.right = int_pointer(corners.left), int_pointer(corners.right)
        self.first_join, self.join = int_pointer(corners.joins.first), int_pointer(corners.joins.target)
        self.first_use, self.uses = int_pointer(first_use), <Use*>int_pointer(uses)
        self.use_factor = any_pointer(factors)
        self.first_child, self.child = int_pointer(first_child), int_pointer(child)


@cython.final
cdef class WalkSpace(Scratch):
    """What one thread needs only while it fills a column. The sets are worth keeping from one call to the next."""

    cdef Reached predictions, lookaheads, beginnings
    cdef Buffer row_buffer, list_buffer, offer_buffer, wait_buffer, seed_buffer
    cdef Heap queue, starts
    cdef OpenRow* rows
    cdef int* listed

    def __init__(self, Walk walk):
        self.predictions, self.lookaheads = Reached(walk.corners.predictions), Reached(walk.corners.lookahead)
        self.beginnings = Reached(walk.corners.beginnings)
        self.rows = <OpenRow*>reserve_zeroed(self, &self.row_buffer, walk.size * sizeof(OpenRow))
        self.listed = <int*>reserve(self, &self.list_buffer, walk.size * sizeof(int))

    cdef inline size_t set_bytes(self) noexcept nogil:
        return self.predictions.bytes() + self.lookaheads.bytes() + self.beginnings.bytes()


@cython.final
cdef class Items(Scratch):
    """One sentence's chart at a time.

    Each has two allowances, of steps to spare and of steps a word. Past them, or past the byte limit, it is given up.
    """

    cdef Walk walk
    cdef WalkSpace space
    cdef Words words
    cdef const double[:, ::1] allowances
    cdef long long work, steps
    cdef bint given_up

    cdef Buffer column_buffer, item_buffer, value_buffer, wait_buffer
    cdef Column* columns
    cdef Found* items
    cdef Wait* waits
    cdef int n_items, n_waits, last_column

    # The open column.
    cdef const uint64_t* lookahead
    cdef bint checks_ends
    cdef int n_offers, n_new_waits

    cdef Buffer link_buffer, leap_buffer, mark_buffer, stack_buffer
    cdef long long completions
    cdef int n_links, n_leaps, next_leap, n_stacked
    cdef bint leaping, retracing

    def __init__(self, Walk walk, const double[:, ::1] allowances):
        self.walk, self.allowances = walk, allowances
        try:
            self.space = walk.workspaces.pop()
        except IndexError:
            self.space = WalkSpace(walk)

    cdef hand_back(self):
        """Not after an exception, which leaves a column open."""
        if self.space.offer_buffer.size + self.space.set_bytes() < KEPT_SETS:
            self.walk.workspaces.append(self.space)
        self.space = None

    cdef int fill(self, Batch batch, int index) except -1 nogil:
        self.words, self.retracing, self.n_leaps = batch.sentence(index), False, 0
        self.pass_over(self.allowances[index, 0], self.allowances[index, 1])
        if self.n_leaps and self.root_item() != NONE:
            keep_useless_leaps(self)
            self.retracing = True
            self.pass_over(INFINITY, 0)
        return 0

    cdef int pass_over(self, double spare, double a_word) except -1 nogil:
        if self.walk.modulus:
            return fill_columns(self, spare, a_word, <uint64_t*>NULL)
        if self.walk.summing:
            return fill_columns(self, spare, a_word, <Scaled*>NULL)
        return fill_columns(self, spare, a_word, <int64_t*>NULL)

    cdef size_t bytes(self, size_t value_size) noexcept nogil:
        return (
            self.n_items * (sizeof(Found) + value_size) + self.n_waits * sizeof(Wait) + self.n_links * sizeof(Link)
            + self.n_offers * sizeof(Offer) + self.n_leaps * sizeof(Leap) + self.words.length * sizeof(Column)
            + self.space.set_bytes()
        )

    cdef inline int place(self, int row, int start, int end) noexcept nogil:
        """Where in its column an item is, or would be."""
        cdef int low = self.columns[end].first_item, size = self.columns[end + 1].first_item - low, half
        cdef int64_t key = (<int64_t>start << 32) - row
        while size:
            half = size >> 1
            if (<int64_t>self.items[low + half].start << 32) - self.items[low + half].row > key:
                low, size = low + half + 1, size - half - 1
            else:
                size = half
        return low

    cdef inline int find(self, int row, int start, int end) noexcept nogil:
        if end > self.last_column:
            return NONE
        cdef int item = self.place(row, start, end)
        if item < self.columns[end + 1].first_item and self.items[item].row == row and self.items[item].start == start:
            return item
        return NONE

    cdef inline int first_wait(self, int goal, int position) noexcept nogil:
        """Where the waits for a goal are in a column, or would be."""
        cdef int low = self.columns[position].first_wait, size = self.columns[position + 1].first_wait - low, half
        while size:
            half = size >> 1
            if self.waits[low + half].goal < goal:
                low, size = low + half + 1, size - half - 1
            else:
                size = half
        return low

    cdef int root_item(self) noexcept nogil:
        return NONE if self.given_up else self.find(self.walk.root, 0, self.words.length)

    cdef inline double cost(self, int item) noexcept nogil:
        if item == NONE:
            return INFINITY
        if self.walk.summing:
            return scaled_cost((<Scaled*>self.value_buffer.block)[item])
        return (<int64_t*>self.value_buffer.block)[item] / STEPS_A_NAT

    cdef double total(self) noexcept nogil:
        cdef int root = self.root_item()
        if self.given_up:
            return NAN
        if self.walk.modulus:
            return (<uint64_t*>self.value_buffer.block)[root] if root != NONE else 0
        return 0.0 - self.cost(root)


include "walk_inside.pxi"
include "walk_leaps.pxi"
include "walk_reader.pxi"
include "walk_outside.pxi"
include "walk_two_pass.pxi"


def best_trees(Walk walk, TermsByParent graph, Batch batch, allowances):
    """A sentence that is given up has the log probability NaN."""
    cdef Derivations result = Derivations()
    cdef Items chart = Items(walk, allowances)
    cdef ItemReader reader = ItemReader(graph, (chart, batch))
    reader.best_only = True
    with nogil:
        while result.size < batch.size:
            chart.fill(batch, result.size)
            if chart.given_up:
                result.finish(NAN, chart.n_items)
            else:
                reader.read_items()
                reader.best(result)
    chart.hand_back()
    return result


def reader(Walk walk, TermsByParent graph, Batch batch, allowances):
    """The chart of a batch's one sentence, or None if it is given up."""
    cdef Items chart = Items(walk, allowances)
    cdef ItemReader result = ItemReader(graph, (chart, batch))
    with nogil:
        chart.fill(batch, 0)
        result.read_items()
    chart.hand_back()
    return None if chart.given_up else result


def totals(Walk walk, Batch batch, allowances, Shares shares=None):
    """Each sentence's log weight, or with a modulus its residue; NaN if it is given up. Adds to the `shares`."""
    result = np.empty(batch.size)
    cdef double* totals = <double*>any_pointer(result)
    cdef Items chart = Items(walk, allowances)
    cdef bint backwards = shares is not None
    cdef int index
    with nogil:
        for index in range(batch.size):
            chart.fill(batch, index)
            totals[index] = chart.total()
            if backwards and -INFINITY < totals[index] < INFINITY:
                shares.add(chart)
    chart.hand_back()
    return result
