"""Thinning a forest, and listing its trees from the best down."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t

from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE
from fastpcfg.kernels.edges cimport STAY, WORD

from heapq import heappop, heappush

import numpy as np


def thin(forest, const float[::1] posterior, float threshold):
    """The edges' weights, with 0 for the unlikely. Every node that can be reached keeps its best edge."""
    cdef const int32_t[::1] first_edge = forest.first_edge
    cdef const int32_t[:, ::1] edges = forest.edges
    cdef const float[::1] old = forest.weight
    result = np.zeros(len(old), np.float32)
    marks = np.zeros(len(first_edge), np.uint8)
    marks[forest.roots] = 1
    cdef float[::1] new = result
    cdef uint8_t[::1] reached = marks
    cdef Py_ssize_t n, e
    cdef float bar
    with nogil:
        for n in range(first_edge.shape[0] - 1):
            if not reached[n]:
                continue
            bar = 0
            for e in range(first_edge[n], first_edge[n + 1]):
                bar = max(bar, posterior[e])
            bar = min(bar, threshold)
            for e in range(first_edge[n], first_edge[n + 1]):
                if posterior[e] >= bar and old[e] > 0:
                    new[e] = old[e]
                    if edges[e, 0] != WORD:
                        reached[edges[e, 1]] = 1
                        reached[edges[e, 2] if edges[e, 2] >= 0 else n] = 1
    return result


@cython.final
cdef class Decoder:
    """Ranks a forest's trees by the sum of their edges' scores.

    A tree is the list of its edges in preorder. Each but the best is an earlier tree with one edge
    swapped for the next best at its node, and the best edges from there on (Lawler's partition).
    """

    cdef const int32_t[::1] roots, symbol, start, end, first_edge, chain_offsets, chains
    cdef const int32_t[:, ::1] edges
    cdef double[::1] total  # of each edge: its score and that of the best trees below it
    cdef int32_t[::1] best, head
    cdef Py_ssize_t longest_chain, pushes

    def __init__(self, forest, skeleton, const double[::1] scores):
        self.roots, self.symbol, self.first_edge = forest.roots, forest.symbol, forest.first_edge
        self.start, self.end, self.edges = forest.start, forest.end, forest.edges
        self.chain_offsets, self.chains = skeleton.chain_offsets, skeleton.chains
        self.longest_chain = np.diff(skeleton.chain_offsets).max()
        # A last, dummy edge is the best of a node that has none.
        self.total = np.append(scores, -INFINITY)
        self.best, self.head = np.full(len(self.symbol), len(scores), np.int32), forest.head
        cdef Py_ssize_t n, e
        with nogil:
            for n in range(self.symbol.shape[0] - 1, -1, -1):
                for e in range(self.first_edge[n], self.first_edge[n + 1]):
                    if self.edges[e, 0] != WORD:
                        self.total[e] += self.total[self.best[self.edges[e, 1]]]
                        if self.edges[e, 2] >= 0:
                            self.total[e] += self.total[self.best[self.edges[e, 2]]]
                    if self.total[e] > self.total[self.best[n]]:
                        self.best[n] = e

    cdef int next_edge(self, int edge) noexcept:
        """The edge of the same node that ranks just below this one, or -1."""
        cdef int e, found = -1, n = self.head[edge]
        cdef double bar = self.total[edge], most = -INFINITY
        for e in range(self.first_edge[n], self.first_edge[n + 1]):
            if self.total[e] > most and (self.total[e] < bar or (self.total[e] == bar and e > edge)):
                found, most = e, self.total[e]
        return found

    cdef tuple complete(self, int root, const int32_t[::1] earlier, Py_ssize_t position, int swapped):
        """The edges and codes of the tree that follows `earlier` up to `swapped` at `position`."""
        cdef Py_ssize_t size = 4 * (self.end[root] - self.start[root]), count = 0, depth = 1, written = 0, k
        cdef int node, edge, rule
        room = np.empty(2 * size + 2 + size * (2 + self.longest_chain), np.int32)
        cdef int32_t[::1] view = room
        cdef int32_t* chosen = &view[0]
        cdef int32_t* stack = chosen + size  # nodes to visit, and as -k, k brackets to close
        cdef int32_t* codes = stack + size + 2
        stack[0] = root
        while depth:
            depth -= 1
            node = stack[depth]
            if node < 0:
                for k in range(-node):
                    codes[written + k] = CLOSE_CODE
                written -= node
                continue
            edge = earlier[count] if count < position else swapped if count == position else self.best[node]
            chosen[count], rule = edge, self.edges[edge, 0]
            count += 1
            if rule == WORD:
                codes[written], codes[written + 1], codes[written + 2] = self.symbol[node], LEAF_CODE, CLOSE_CODE
                written += 3
                continue
            if rule != STAY:
                stack[depth] = self.chain_offsets[rule] - self.chain_offsets[rule + 1]
                depth += 1
                for k in range(self.chain_offsets[rule], self.chain_offsets[rule + 1]):
                    codes[written] = self.chains[k]
                    written += 1
            if self.edges[edge, 2] >= 0:
                stack[depth] = self.edges[edge, 2]
                depth += 1
            stack[depth] = self.edges[edge, 1]
            depth += 1
        return room[:count], room[2 * size + 2:2 * size + 2 + written]

    cdef int push_swap(self, list heap, double score, tree, int first, double bar, int last) except -1:
        """Queues the tree's cheapest swap, at `first` or later, that ranks below the loss `bar` at `last`."""
        cdef const int32_t[::1] chosen = tree
        cdef Py_ssize_t position, found = -1
        cdef int edge, swapped = -1
        cdef double loss, least = INFINITY
        for position in range(first, chosen.shape[0]):
            edge = self.next_edge(chosen[position])
            if edge >= 0:
                loss = self.total[chosen[position]] - self.total[edge]
                if loss < least and (loss > bar or (loss == bar and position > last)):
                    found, swapped, least = position, edge, loss
        if found >= 0:
            self.pushes += 1
            heappush(heap, (least - score, self.pushes, score, tree, first, least, found, swapped))
        return 0

    def ranked(self, Py_ssize_t sentence):
        """The score, edges and codes of each tree of a sentence, the best first."""
        cdef int root = self.roots[sentence]
        if root == self.roots[sentence + 1] or self.total[self.best[root]] == -INFINITY:
            return
        cdef double score = self.total[self.best[root]]
        cdef list heap = []
        tree, codes = self.complete(root, self.best, -1, 0)
        position = 0
        while True:
            yield score, tree, codes
            self.push_swap(heap, score, tree, position, -1, 0)
            if not heap:
                return
            cost, _, earlier_score, earlier, first, loss, position, swapped = heappop(heap)
            self.push_swap(heap, earlier_score, earlier, first, loss, position)
            score = -cost
            tree, codes = self.complete(root, earlier, position, swapped)
