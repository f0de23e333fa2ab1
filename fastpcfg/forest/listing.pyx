"""Writing out a hypergraph's trees: the best by the sum of their edges' scores, or random ones.

A tree is the list of its edges in preorder. Each but the best is an earlier tree with one edge
swapped for the next best at its node, and the best edges from there on (Lawler's partition).
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE
from fastpcfg.kernels.edges cimport STAY, WORD, Edge
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.random cimport uniform

from collections import namedtuple

import numpy as np

# Sentence s has the trees first_tree[s]:first_tree[s + 1], and those have their codes and edges likewise.
Listed = namedtuple("Listed", "first_tree scores first_code codes first_edge edges")

cdef enum:
    NONE = -1

cdef struct Written:
    double score
    Py_ssize_t first_code, first_edge

cdef struct Swap:
    # In an earlier tree, whose own swap was at `first`, the edge to take at `position`, and what that loses.
    int tree, first, position, edge
    double loss


@cython.final
cdef class Lister(Scratch):
    cdef const int32_t[::1] roots, symbol, start, end, first_edge, head, chain_offsets, chains
    cdef const int32_t[:, ::1] edges
    cdef const double[::1] scores, posteriors
    cdef Py_ssize_t longest_chain
    cdef double[::1] total  # of each edge: its score and that of the best trees below it
    cdef int32_t[::1] best  # of each node
    cdef bint drawing
    cdef uint64_t random
    cdef long long work

    cdef Heap waiting
    cdef Buffer swap_room, tree_room, code_room, edge_room, stack_room
    cdef Written* trees  # and after the last, where the next begins
    cdef Py_ssize_t n_swaps, n_trees

    def __init__(self, graph, labelling, const double[::1] scores):
        self.roots, self.symbol, self.first_edge = graph.roots, graph.symbol, graph.first_edge
        self.start, self.end, self.edges, self.head = graph.start, graph.end, graph.edges, graph.head
        self.chain_offsets, self.chains, self.scores = labelling.chain_offsets, labelling.chains, scores
        self.longest_chain = np.diff(labelling.chain_offsets).max()
        # A last, dummy edge is the best of a node that has none.
        self.total, self.best = np.append(scores, -INFINITY), np.full(len(self.symbol), len(scores), np.int32)
        self.trees = <Written*>reserve(self, &self.tree_room, sizeof(Written))
        self.trees[0] = Written(0, 0, 0)

    cdef inline const Edge* edge(self, Py_ssize_t number) noexcept nogil:
        return <const Edge*>&self.edges[number, 0]

    cdef void find_best_edges(self) noexcept nogil:
        cdef Py_ssize_t n, e
        for n in range(self.symbol.shape[0] - 1, -1, -1):
            for e in range(self.first_edge[n], self.first_edge[n + 1]):
                if self.edge(e).rule != WORD:
                    self.total[e] += self.total[self.best[self.edge(e).left]]
                    if self.edge(e).right >= 0:
                        self.total[e] += self.total[self.best[self.edge(e).right]]
                if self.total[e] > self.total[self.best[n]]:
                    self.best[n] = e

    cdef int next_edge(self, int edge) noexcept nogil:
        """The edge of the same node that ranks just below this one, or NONE."""
        cdef int e, found = NONE, n = self.head[edge]
        cdef double bar = self.total[edge], most = -INFINITY
        for e in range(self.first_edge[n], self.first_edge[n + 1]):
            if self.total[e] > most and (self.total[e] < bar or (self.total[e] == bar and e > edge)):
                found, most = e, self.total[e]
        return found

    cdef int draw(self, int node) noexcept nogil:
        cdef int e, found = NONE
        cdef double remaining = 0
        for e in range(self.first_edge[node], self.first_edge[node + 1]):
            remaining += self.posteriors[e]
        remaining *= uniform(&self.random)
        for e in range(self.first_edge[node], self.first_edge[node + 1]):
            if self.posteriors[e] > 0 and remaining >= 0:
                found, remaining = e, remaining - self.posteriors[e]
        return found

    cdef int write(self, int root, Swap swap, double score) except -1 nogil:
        """Adds the tree that follows an earlier one up to the swap. A random tree gets its own score."""
        cdef Written at = self.trees[self.n_trees]
        cdef Py_ssize_t most = 4 * (self.end[root] - self.start[root]) + 2, count = 0, depth = 1, k
        cdef Py_ssize_t most_codes = at.first_code + most * (3 + 2 * self.longest_chain)
        cdef int32_t* edges = <int32_t*>reserve(self, &self.edge_room, (at.first_edge + most) * sizeof(int32_t))
        cdef int32_t* codes = <int32_t*>reserve(self, &self.code_room, most_codes * sizeof(int32_t))
        # Nodes to visit, and as -k, k brackets to close.
        cdef int32_t* stack = <int32_t*>reserve(self, &self.stack_room, 2 * most * sizeof(int32_t))
        cdef Py_ssize_t written = at.first_code
        cdef int node, chosen
        cdef const Edge* edge
        stack[0] = root
        while depth:
            depth -= 1
            node = stack[depth]
            if node < 0:
                for k in range(-node):
                    codes[written + k] = CLOSE_CODE
                written -= node
                continue
            if self.drawing:
                chosen = self.draw(node)
                score += self.scores[chosen]
            elif count < swap.position:
                chosen = edges[self.trees[swap.tree].first_edge + count]
            else:
                chosen = swap.edge if count == swap.position else self.best[node]
            edges[at.first_edge + count], edge = chosen, self.edge(chosen)
            count += 1
            if edge.rule == WORD:
                codes[written], codes[written + 1], codes[written + 2] = self.symbol[node], LEAF_CODE, CLOSE_CODE
                written += 3
                continue
            if edge.rule != STAY:
                stack[depth] = self.chain_offsets[edge.rule] - self.chain_offsets[edge.rule + 1]
                depth += 1
                for k in range(self.chain_offsets[edge.rule], self.chain_offsets[edge.rule + 1]):
                    codes[written] = self.chains[k]
                    written += 1
            if edge.right >= 0:
                stack[depth] = edge.right
                depth += 1
            stack[depth] = edge.left
            depth += 1
        self.trees = <Written*>reserve(self, &self.tree_room, (self.n_trees + 2) * sizeof(Written))
        self.trees[self.n_trees].score = score
        self.n_trees += 1
        self.trees[self.n_trees] = Written(0, written, at.first_edge + count)
        return tick(&self.work, 100 * count)

    cdef int offer_swap(self, int tree, int first, double bar, int last) except -1 nogil:
        """Queues the tree's cheapest swap, at `first` or later, that ranks below the loss `bar` at `last`."""
        cdef const int32_t* chosen = <int32_t*>self.edge_room.block + self.trees[tree].first_edge
        cdef Swap least = Swap(tree, first, NONE, NONE, INFINITY)
        cdef int position, edge
        cdef double loss
        for position in range(first, self.trees[tree + 1].first_edge - self.trees[tree].first_edge):
            edge = self.next_edge(chosen[position])
            if edge != NONE:
                loss = self.total[chosen[position]] - self.total[edge]
                if loss < least.loss and (loss > bar or (loss == bar and position > last)):
                    least.position, least.edge, least.loss = position, edge, loss
        if least.edge != NONE:
            (<Swap*>reserve(self, &self.swap_room, (self.n_swaps + 1) * sizeof(Swap)))[self.n_swaps] = least
            heap_push(self, &self.waiting, least.loss - self.trees[tree].score, self.n_swaps, self.n_swaps)
            self.n_swaps += 1
        return 0

    cdef int add_sentence(self, Py_ssize_t sentence, Py_ssize_t count) except -1 nogil:
        cdef int root = self.roots[sentence]
        cdef Py_ssize_t stop = self.n_trees + count
        cdef Swap swap = Swap(NONE, 0, NONE, NONE, 0)
        if not count or root == self.roots[sentence + 1] or self.total[self.best[root]] == -INFINITY:
            return 0
        self.waiting.size = self.n_swaps = 0
        self.write(root, swap, 0 if self.drawing else self.total[self.best[root]])
        while self.n_trees < stop:
            if self.drawing:
                self.write(root, swap, 0)
                continue
            self.offer_swap(self.n_trees - 1, max(swap.position, 0), -1, 0)
            if not self.waiting.size:
                break
            swap = (<Swap*>self.swap_room.block)[heap_pop(&self.waiting).value]
            self.offer_swap(swap.tree, swap.first, swap.loss, swap.position)
            self.write(root, swap, self.trees[swap.tree].score - swap.loss)
        return 0

    cdef object list_trees(self, Py_ssize_t count):
        cdef Py_ssize_t[::1] first_tree = np.zeros(self.roots.shape[0], np.intp)
        cdef Py_ssize_t at
        with nogil:
            self.find_best_edges()
            for at in range(self.roots.shape[0] - 1):
                self.add_sentence(at, count)
                first_tree[at + 1] = self.n_trees
        return Listed(
            list(first_tree),
            [self.trees[at].score for at in range(self.n_trees)],
            [self.trees[at].first_code for at in range(self.n_trees + 1)],
            copied(&self.code_room, self.trees[self.n_trees].first_code),
            [self.trees[at].first_edge for at in range(self.n_trees + 1)],
            copied(&self.edge_room, self.trees[self.n_trees].first_edge),
        )


cdef object copied(const Buffer* room, Py_ssize_t count):
    return np.frombuffer(room.block[:count * sizeof(int32_t)] if count else b"", np.int32)


def best_trees(graph, labelling, scores, Py_ssize_t k):
    """Up to k trees of each sentence, the best first."""
    return Lister(graph, labelling, scores).list_trees(k)


def drawn_trees(graph, labelling, scores, posteriors, Py_ssize_t count, uint64_t seed):
    """For each sentence that has any, trees whose edges are drawn in proportion to their posteriors."""
    cdef Lister lister = Lister(graph, labelling, scores)
    lister.posteriors, lister.drawing, lister.random = posteriors, True, seed
    return lister.list_trees(count)
