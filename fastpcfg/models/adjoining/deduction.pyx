"""The general algorithm for tree-adjoining grammars: bottom-up deduction over items with one gap.

Items leave the agenda by their number of words and then by their symbol's rank, so each is complete
before it is used. Only items that exist are ever visited. In the worst case there are O(n^4) of them,
which combine in O(n^6) ways.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from fastpcfg.kernels.codes cimport CLOSE_CODE
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, release, reserve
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


cdef struct Entry:
    uint64_t key  # 0 if unused
    int item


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


cdef inline uint64_t key_of(Index index, int symbol, Cover cover) noexcept nogil:
    cdef uint64_t places = cover.start | cover.gap_start << 8 | cover.gap_end << 16 | <uint64_t>cover.end << 24
    return (<uint64_t>(symbol + 1) << 2 | <uint64_t>index) << 32 | places


@cython.final
cdef class Deduction:
    """One sentence's chart. One hash table finds both the items and the heads of their lists."""

    cdef DeductionRules program
    cdef Buffer item_buffer, table
    cdef Heap agenda
    cdef GappedItem* items
    cdef int count, bits
    cdef size_t used
    cdef long long work

    def __dealloc__(self):
        release(&self.item_buffer)
        release(&self.table)
        release(&self.agenda.buffer)

    cdef int fill(self, const int[::1] words) except -1 nogil:
        cdef int length = words.shape[0], start, end
        cdef Scaled one = Scaled(1, 0)
        self.resize(10)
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
        cdef Entry* entry = self.claim(key_of(ITSELF, symbol, cover))
        if entry.item == NONE:
            entry.item = self.add(symbol, cover)
        cdef GappedItem* item = &self.items[entry.item]
        scaled_add(&item.total, total)
        if cost < item.cost:
            item.cost, item.left, item.right = cost, left, right
        return 0

    cdef int add(self, int symbol, Cover cover) except -1 nogil:
        cdef double words = cover.end - cover.start - (cover.gap_end - cover.gap_start)
        self.check_room(self.table.size)
        self.items = <GappedItem*>reserve(&self.item_buffer, (self.count + 1) * sizeof(GappedItem))
        cdef GappedItem* item = &self.items[self.count]
        item.cost, item.total, item.symbol, item.cover = INFINITY, Scaled(0, 0), symbol, cover
        heap_push(&self.agenda, words * self.program.rank.shape[0] + self.program.rank[symbol], self.count)
        self.count += 1
        return self.count - 1

    cdef inline int enlist(self, int item, Index index, Cover place) except -1 nogil:
        cdef Entry* entry = self.claim(key_of(index, self.items[item].symbol, place))
        self.items[item].following[<int>index], entry.item = entry.item, item
        return 0

    cdef inline int find(self, Index index, int symbol, Cover place) noexcept nogil:
        cdef Entry* entry = self.probe(key_of(index, symbol, place))
        return entry.item if entry.key else NONE

    cdef inline Entry* probe(self, uint64_t key) noexcept nogil:
        cdef Entry* entries = <Entry*>self.table.block
        cdef size_t place = ((key ^ key >> 29) * 0x9E3779B97F4A7C15ULL) >> (64 - self.bits)
        while entries[place].key and entries[place].key != key:
            place = (place + 1) & ((<size_t>1 << self.bits) - 1)
        return &entries[place]

    cdef inline Entry* claim(self, uint64_t key) except NULL nogil:
        if 2 * self.used >= <size_t>1 << self.bits:
            self.resize(self.bits + 1)
        cdef Entry* entry = self.probe(key)
        if not entry.key:
            entry[0] = Entry(key, NONE)
            self.used += 1
        return entry

    cdef int resize(self, int bits) except -1 nogil:
        cdef Buffer old = self.table, new = Buffer(NULL, 0)
        cdef const Entry* entries = <Entry*>old.block
        cdef size_t size = sizeof(Entry) << bits, place
        self.check_room(old.size + size)
        memset(reserve(&new, size), 0, size)
        self.table, self.bits = new, bits
        for place in range(old.size // sizeof(Entry)):
            if entries[place].key:
                self.probe(entries[place].key)[0] = entries[place]
        release(&old)
        return 0

    cdef inline int check_room(self, size_t table_bytes) except -1 nogil:
        if table_bytes + self.count * sizeof(GappedItem) + self.agenda.buffer.size > self.program.max_bytes:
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
