"""Random trees of a grammar: of any length, or of one given length."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport uint64_t

from fastpcfg.grammar.analysis.expansion cimport Expansion, Item
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, reserve
from fastpcfg.kernels.random cimport uniform

import numpy as np

cdef enum:
    BATCH_CODES = 1 << 14
    PATIENCE = 100_000_000  # nodes grown in vain before the search for a small enough tree ends
    CACHED_SUMS = 1 << 24


cdef class Sampler(Expansion):
    cdef uint64_t state

    def draw(self, uint64_t state, Py_ssize_t count, int length, Py_ssize_t max_words):
        """Up to `count` trees, and none only if all that grew were too large.

        Returns the next random state, the codes, the words, and where each tree ends in those two.
        """
        cdef int[:, ::1] ends = np.empty((min(count, <Py_ssize_t>BATCH_CODES), 2), np.int32)
        cdef Py_ssize_t done = 0
        cdef long long wasted = 0
        self.state = state
        with nogil:
            while done < count and self.n_codes < BATCH_CODES and wasted < PATIENCE:
                if self.expand(length, max_words):
                    ends[done, 0], ends[done, 1] = self.n_codes, self.n_words
                    done += 1
                else:
                    wasted += self.n_nodes
                tick(&self.work, self.n_nodes)
        return self.state, *self.output(), np.asarray(ends)[:done]

    cdef int pick(self, const double* sums, int count) noexcept nogil:
        """An index drawn in proportion to the steps between running sums."""
        cdef double target
        cdef int low = 0, half
        if count == 1:
            return 0
        # Above 0, so that a step of nothing is never drawn.
        target = (uniform(&self.state) + DBL_EPSILON / 2) * sums[count - 1]
        while count > 1:
            half = count >> 1
            low += half * (sums[low + half - 1] < target)
            count -= half
        return low


cdef class FreeSampler(Sampler):
    cdef double[::1] sums

    def __init__(self, first_rule, offsets, rhs, int start, int max_nodes, weights):
        super().__init__(first_rule, offsets, rhs, start, max_nodes)
        self.sums = weights.copy()
        cdef int symbol, rule
        for symbol in range(self.first_rule.shape[0] - 1):
            for rule in range(self.first_rule[symbol] + 1, self.first_rule[symbol + 1]):
                self.sums[rule] += self.sums[rule - 1]

    cdef int choose(self, int symbol, int length) except -1 nogil:
        cdef int first = self.first_rule[symbol]
        return first + self.pick(&self.sums[first], self.first_rule[symbol + 1] - first)


cdef class LengthSampler(Sampler):
    """Samples a network's nodes, given the cost (minus log weight) of each node's trees at each length.

    A product splits its length between `left` and `right`. Any other node's rule hands its whole length
    to `child`, where it has one, beside siblings that are empty.
    """

    cdef const int[::1] labels, child, left, right
    cdef const double[::1] costs
    cdef double[:, ::1] table
    cdef int[::1] shortest, longest
    cdef int[:, ::1] cached  # where a node's running sums at a length start, just after their number
    cdef Buffer sums
    cdef Py_ssize_t n_sums
    cdef int first_empty

    def __init__(
        self, first_rule, offsets, rhs, start, max_nodes, labels, child, costs, left, right, first_empty
    ):
        super().__init__(first_rule, offsets, rhs, start, max_nodes)
        self.labels, self.child, self.costs, self.left, self.right = labels, child, costs, left, right
        self.first_empty = first_empty

    def fill(
        self,
        int length,
        const double[::1] one_word,
        const int[::1] order,
        const int[::1] first_edge,
        const int[::1] below,
        const double[::1] edge_costs,
    ):
        """Returns the table of costs. The edges have no cycles, and `order` puts children first."""
        cdef int n_nodes = order.shape[0], width, i, node, edge, count
        cdef double* options
        self.table = np.full((n_nodes, length + 1), INFINITY)
        self.cached = np.zeros((n_nodes, length + 1), np.int32)
        self.shortest, self.longest = np.full(n_nodes, length + 1, np.int32), np.zeros(n_nodes, np.int32)
        cdef double[::1] now = np.empty(n_nodes)
        with nogil:
            options = <double*>reserve(self, &self.sums, (length + below.shape[0] + 1) * sizeof(double))
            for width in range(1, length + 1):
                for i in range(n_nodes):
                    node = order[i]
                    if self.left[node] >= 0:
                        count = self.splits(node, width, options)
                    else:
                        options[0], count = one_word[node] if width == 1 else INFINITY, 1
                        for edge in range(first_edge[node], first_edge[node + 1]):
                            if now[below[edge]] < INFINITY:
                                options[count] = edge_costs[edge] + now[below[edge]]
                                count += 1
                    now[node] = total(options, count)
                    if now[node] < INFINITY:
                        self.table[node, width] = now[node]
                        self.shortest[node], self.longest[node] = min(self.shortest[node], width), width
                    tick(&self.work, 8 * count + 1)
        return np.asarray(self.table)

    cdef int first_split(self, int node, int length) noexcept nogil:
        return max(self.shortest[self.left[node]], length - self.longest[self.right[node]], 1)

    cdef int splits(self, int node, int length, double* options) noexcept nogil:
        """Writes the cost of each split that may be possible, and returns their number."""
        cdef int left = self.left[node], right = self.right[node], first = self.first_split(node, length)
        cdef int split, last = min(self.longest[left], length - self.shortest[right])
        for split in range(first, last + 1):
            options[split - first] = times(self.table[left, split], self.table[right, length - split])
        return max(last + 1 - first, 0)

    cdef int draw_option(self, int node, int length) except -1 nogil:
        cdef int i, child, first = self.first_rule[node], count = self.first_rule[node + 1] - first
        cdef double* block
        cdef double least = INFINITY, running = 0
        if count == 1:
            return 0
        if not self.cached[node, length]:
            if self.n_sums > CACHED_SUMS:
                self.cached[:, :], self.n_sums = 0, 0
            block = <double*>reserve(self, &self.sums, (self.n_sums + count + length + 1) * sizeof(double))
            block += self.n_sums + 1
            for i in range(count):
                child = self.child[first + i]
                block[i] = times(self.costs[first + i], self.table[child, length] if child >= 0 else 0)
            if self.left[node] >= 0:
                count = self.splits(node, length, block)
            for i in range(count):
                least = min(least, block[i])
            for i in range(count):
                running += exp(least - block[i])
                block[i] = running
            (block - 1)[0] = count
            self.cached[node, length] = self.n_sums + 1
            self.n_sums += count + 1
        block = <double*>self.sums.block + self.cached[node, length]
        return self.pick(block, <int>(block - 1)[0])

    cdef int choose(self, int node, int length) except -1 nogil:
        return self.first_rule[node] + self.draw_option(node, length if node < self.first_empty else 0)

    cdef int rewrite(self, int node, int length) except -1 nogil:
        if self.left[node] < 0:
            return Expansion.rewrite(self, node, length)
        cdef int split = self.first_split(node, length) + self.draw_option(node, length)
        cdef Item* items = self.push(2)
        items[0], items[1] = Item(self.right[node], length - split), Item(self.left[node], split)
        return 0

    cdef int label(self, int node) noexcept nogil:
        return self.labels[node]


cdef inline double times(double one, double other) noexcept nogil:
    """The cost of a product, in which nothing times a sum that diverges is nothing."""
    return one + other if max(one, other) < INFINITY else INFINITY


cdef inline double total(const double* costs, int count) noexcept nogil:
    cdef double least = INFINITY, relative = 0
    cdef int i
    for i in range(count):
        least = min(least, costs[i])
    if not -INFINITY < least < INFINITY:
        return least
    for i in range(count):
        if costs[i] == least:
            relative += 1
        elif costs[i] < least + 40:
            relative += exp(least - costs[i])
    return least if relative == 1 else least - log(relative)
