"""The general algorithm for tree-adjoining grammars: bottom-up deduction over items with one gap.

Items leave the agenda by their number of words and then by their symbol's rank, so each is complete
before it is used. Only items that exist are ever visited. In the worst case there are O(n^4) of them,
which combine in O(n^6) ways.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from fastpcfg.kernels.codes cimport CLOSE_CODE
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.item_table cimport ItemTable, claim_item, clear_items, find_item, item_table_bytes
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.scaled cimport Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times

from array import array

import numpy as np

from fastpcfg.errors import LimitError
from fastpcfg.kernels.graphs import group

cdef enum:
    NONE = -1
    NO_GAP = 255

# The lists that a complete item is on. The last is by its gap if it wraps others, or else by its span.
cdef enum Index:
    BY_START, BY_END, BY_FIT, ITSELF


cdef struct Cover:
    uint8_t start, gap_start, gap_end, end


cdef struct GappedItem:
    double cost  # of its best derivation, whose children are `left` and `right`
    Scaled total
    int symbol, left, right
    int following[3]
    Cover cover


@cython.final
cdef class DeductionRules:
    """Rule r is parent[r] -> left[r] right[r]. If wraps[r], the right child fills the left one's gap."""

    cdef const int[::1] parent, left, right, rank, left_starts, by_left, right_starts, by_right
    cdef const uint8_t[::1] wraps, is_wrapper, is_wrapped
    cdef const double[::1] cost
    cdef int root, empty, gap
    cdef size_t max_bytes

    def __init__(self, parent, left, right, wraps, cost, rank, int root, int empty, int gap, size_t max_bytes):
        self.parent, self.left, self.right, self.cost, self.rank = parent, left, right, cost, rank
        self.root, self.empty, self.gap, self.max_bytes = root, empty, gap, max_bytes
        self.wraps = wraps.view(np.uint8)
        self.is_wrapper = np.isin(np.arange(len(rank)), left[wraps]).view(np.uint8)
        self.is_wrapped = np.isin(np.arange(len(rank)), right[wraps]).view(np.uint8)
        self.left_starts, self.by_left = group(len(rank), left)
        self.right_starts, self.by_right = group(len(rank) + 1, np.where(right < 0, np.int32(len(rank)), right))


def parse(DeductionRules program not None, const int[::1] words):
    """From each word's symbol: the logs of the best derivation's weight and of their sum, its codes, and the items."""
    if words.shape[0] >= NO_GAP:
        raise LimitError(f"the sentence has {words.shape[0]:,} tokens, and an item has room for {NO_GAP - 1}")
    cdef Deduction chart = Deduction()
    chart.program = program
    with nogil:
        chart.fill(words)
    cdef int root = chart.find(ITSELF, program.root, Cover(0, NO_GAP, NO_GAP, words.shape[0]))
    if root == NONE:
        return -INFINITY, -INFINITY, array("i"), chart.count
    return 0.0 - chart.items[root].cost, 0.0 - scaled_cost(chart.items[root].total), chart.codes(root), chart.count


cdef inline Cover point(int first, int second) noexcept nogil:
    return Cover(first, second, 0, 0)


cdef inline int packed(Cover cover) noexcept nogil:
    return <int>(cover.start | cover.gap_start << 8 | cover.gap_end << 16 | <unsigned>cover.end << 24)


@cython.final
cdef class Deduction(Scratch):
    """One sentence's chart. One hash table finds both the items and the heads of their lists."""

    cdef DeductionRules program
    cdef Buffer item_buffer
    cdef ItemTable table
    cdef Heap agenda
    cdef GappedItem* items
    cdef int count
    cdef long long work

    cdef int fill(self, const int[::1] words) except -1 nogil:
        cdef int length = words.shape[0], start, end
        cdef Scaled one = Scaled(1, 0)
        clear_items(self, &self.table, 10)
        for start in range(length + 1):
            if start < length:
                self.offer(words[start], Cover(start, NO_GAP, NO_GAP, start + 1), 0, one, NONE, NONE)
            self.offer(self.program.empty, Cover(start, NO_GAP, NO_GAP, start), 0, one, NONE, NONE)
            for end in range(start, length + 1):
                self.offer(self.program.gap, Cover(start, start, end, end), 0, one, NONE, NONE)
        while self.agenda.size:
            self.complete(<int>heap_pop(&self.agenda).value)
        return 0

    cdef int complete(self, int item) except -1 nogil:
        """Combines the item with each complete one. It is listed in between, so as to meet itself once."""
        cdef int symbol = self.items[item].symbol, place, rule, other
        cdef Cover cover = self.items[item].cover
        cdef Cover span = point(cover.start, cover.end), gap = point(cover.gap_start, cover.gap_end)
        cdef Index index
        self.items[item].total = scaled_normal(self.items[item].total)
        tick(&self.work, 100)
        for place in range(self.program.left_starts[symbol], self.program.left_starts[symbol + 1]):
            rule = self.program.by_left[place]
            if self.program.right[rule] == NONE:
                self.combine(rule, item, NONE)
                continue
            index = BY_FIT if self.program.wraps[rule] else BY_START
            other = self.find(index, self.program.right[rule], gap if index == BY_FIT else point(cover.end, 0))
            while other != NONE:
                self.combine(rule, item, other)
                other = self.items[other].following[<int>index]

        self.enlist(item, BY_START, point(cover.start, 0))
        self.enlist(item, BY_END, point(cover.end, 0))
        if self.program.is_wrapper[symbol] or self.program.is_wrapped[symbol]:
            self.enlist(item, BY_FIT, gap if self.program.is_wrapper[symbol] else span)

        for place in range(self.program.right_starts[symbol], self.program.right_starts[symbol + 1]):
            rule = self.program.by_right[place]
            index = BY_FIT if self.program.wraps[rule] else BY_END
            other = self.find(index, self.program.left[rule], span if index == BY_FIT else point(cover.start, 0))
            while other != NONE:
                self.combine(rule, other, item)
                other = self.items[other].following[<int>index]
        return 0

    cdef inline int combine(self, int rule, int left, int right) except -1 nogil:
        cdef Cover cover = self.items[left].cover
        cdef double cost = self.program.cost[rule]
        cdef Scaled total = self.items[left].total
        cdef const GappedItem* second
        tick(&self.work, 20)
        if cost != 0:
            total = scaled_times(total, scaled_from_cost(cost))
        if right != NONE:
            second = &self.items[right]
            cost, total = cost + second.cost, scaled_times(total, second.total)
            if self.program.wraps[rule] or cover.gap_start == NO_GAP:
                cover.gap_start, cover.gap_end = second.cover.gap_start, second.cover.gap_end
            if not self.program.wraps[rule]:
                cover.end = second.cover.end
        return self.offer(self.program.parent[rule], cover, cost + self.items[left].cost, total, left, right)

    cdef int offer(self, int symbol, Cover cover, double cost, Scaled total, int left, int right) except -1 nogil:
        cdef int* known = claim_item(self, &self.table, symbol, ITSELF, packed(cover))
        if known[0] == NONE:
            known[0] = self.add(symbol, cover)
        cdef GappedItem* item = &self.items[known[0]]
        scaled_add(&item.total, total)
        if cost < item.cost:
            item.cost, item.left, item.right = cost, left, right
        return 0

    cdef int add(self, int symbol, Cover cover) except -1 nogil:
        cdef double words = cover.end - cover.start - (cover.gap_end - cover.gap_start)
        self.check_room()
        self.items = <GappedItem*>reserve(self, &self.item_buffer, (self.count + 1) * sizeof(GappedItem))
        cdef GappedItem* item = &self.items[self.count]
        item.cost, item.total, item.symbol, item.cover = INFINITY, Scaled(0, 0), symbol, cover
        heap_push(self, &self.agenda, words * self.program.rank.shape[0] + self.program.rank[symbol], 0, self.count)
        self.count += 1
        return self.count - 1

    cdef inline int enlist(self, int item, Index index, Cover place) except -1 nogil:
        cdef int* first = claim_item(self, &self.table, self.items[item].symbol, index, packed(place))
        self.items[item].following[<int>index], first[0] = first[0], item
        return 0

    cdef inline int find(self, Index index, int symbol, Cover place) noexcept nogil:
        return find_item(&self.table, symbol, index, packed(place))

    cdef inline int check_room(self) except -1 nogil:
        cdef size_t size = item_table_bytes(&self.table) + self.count * sizeof(GappedItem) + self.agenda.buffer.size
        if size > self.program.max_bytes:
            with gil:
                raise LimitError(f"the sentence's chart is past the limit of {self.program.max_bytes >> 20:,} MB")
        return 0

    cdef codes(self, int root):
        """The best derivation. Words are left out, since wrapping puts them out of order."""
        cdef int item
        codes, waiting = array("i"), [root]
        while waiting:
            item = waiting.pop()
            codes.append(CLOSE_CODE if item == NONE else self.items[item].symbol)
            if item != NONE:
                waiting.append(NONE)
                waiting += [child for child in (self.items[item].right, self.items[item].left) if child != NONE]
        return codes
