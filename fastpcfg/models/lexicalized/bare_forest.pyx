"""Joining the categories that pruning leaves on each span into a forest.

From the words up, the skeleton's own rule frequencies rank the ways to build each survivor. From the
root down, the likely ways become edges, once for each label that stands above them.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.edges cimport STAY
from fastpcfg.models.lexicalized.event_tables cimport HEAD, LEFT, RIGHT
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve

import numpy as np


cdef struct Survivor:
    float below, on_top  # its best scores under the span's unary chain, and over it
    int32_t last_join, last_node


cdef struct Join:
    int32_t left, right, split, side, earlier
    float score


cdef struct Origin:
    int32_t survivor, earlier, on_top


@cython.final
cdef class ForestBuilder(Scratch):
    cdef const int32_t[::1] first, category, label_of, first_rule, first_unary, chain_offsets, chains
    cdef const int32_t[:, ::1] rules, unaries
    cdef const float[::1] posterior, rule_scores, unary_scores
    cdef int32_t[::1] present  # the survivor of each category on the span in view, or -1
    cdef Survivor* survivors
    cdef Buffer survivor_buffer, join_buffer, node_buffer, origin_buffer, edge_buffer
    cdef int length, n_tags, n_labels, n_joins, n_nodes, n_edges
    cdef float least
    cdef long long work

    def __cinit__(self, skeleton, int length, first, category, posterior, float least):
        self.length, self.first, self.category, self.posterior = length, first, category, posterior
        self.n_tags, self.n_labels, self.least = skeleton.tags, len(skeleton.labels), least
        self.label_of, self.rules, self.unaries = skeleton.label_of, skeleton.rules, skeleton.unaries
        self.first_rule, self.first_unary = skeleton.first_rule, skeleton.first_unary
        self.rule_scores, self.unary_scores = skeleton.rule_scores, skeleton.unary_scores
        self.chain_offsets, self.chains = skeleton.chain_offsets, skeleton.chains
        self.present = np.full(len(self.label_of), -1, np.int32)
        self.survivors = <Survivor*>reserve(self, &self.survivor_buffer, len(category) * sizeof(Survivor))

    cdef inline int cell(self, int start, int end) noexcept nogil:
        return start * (self.length + 1) + end

    cdef inline void show(self, int cell, bint shown) noexcept nogil:
        cdef int at
        for at in range(self.first[cell], self.first[cell + 1]):
            self.present[self.category[at]] = at if shown else -1

    cdef inline int under(self, int unary) noexcept nogil:
        """The survivor under a unary chain, if the span in view has that and all of the chain."""
        cdef int at, chain = self.unaries[unary, 0], below = self.present[self.unaries[unary, 1]]
        if below < 0 or self.survivors[below].below == -INFINITY:
            return -1
        for at in range(self.chain_offsets[chain], self.chain_offsets[chain + 1]):
            if self.present[self.chains[at]] < 0:
                return -1
        return below

    cdef int fill(self, int start, int end) except -1 nogil:
        cdef int at, split, unary, below, cell = self.cell(start, end)
        cdef Survivor* survivor
        self.show(cell, True)
        for at in range(self.first[cell], self.first[cell + 1]):
            self.survivors[at] = Survivor(-INFINITY, -INFINITY, -1, -1)
            if end == start + 1 and self.category[at] < self.n_tags:
                self.survivors[at].below = self.posterior[at]
        for split in range(start + 1, end if self.first[cell] < self.first[cell + 1] else 0):
            self.join(self.cell(start, split), self.cell(split, end), split)
        for at in range(self.first[cell], self.first[cell + 1]):
            survivor = self.survivors + at
            survivor.on_top = survivor.below
            if self.category[at] < self.n_labels:
                for unary in range(self.first_unary[self.category[at]], self.first_unary[self.category[at] + 1]):
                    below = self.under(unary)
                    if below >= 0:
                        survivor.on_top = max(survivor.on_top, self.survivors[below].below + self.unary_scores[unary])
        self.show(cell, False)
        return 0

    cdef int join(self, int before, int after, int split) except -1 nogil:
        cdef int left, right, pair, rule, parent
        cdef float score
        cdef Survivor* above
        for left in range(self.first[before], self.first[before + 1]):
            tick(&self.work, 8 * (self.first[after + 1] - self.first[after]))
            for right in range(self.first[after], self.first[after + 1]):
                pair = self.category[left] * self.label_of.shape[0] + self.category[right]
                for rule in range(self.first_rule[pair], self.first_rule[pair + 1]):
                    parent = self.present[self.rules[rule, 2]]
                    if parent < 0:
                        continue
                    score = self.rule_scores[rule] + self.survivors[left].on_top + self.survivors[right].on_top
                    if self.is_likely(parent, score - self.survivors[parent].below):
                        above = self.survivors + parent
                        joins = <Join*>reserve(self, &self.join_buffer, (self.n_joins + 1) * sizeof(Join))
                        joins[self.n_joins] = Join(
                            left, right, split, self.rules[rule, 3], above.last_join, score
                        )
                        above.below, above.last_join = max(above.below, score), self.n_joins
                        self.n_joins += 1
        return 0

    cdef inline bint is_likely(self, int survivor, float lead) noexcept nogil:
        """For a way to build the survivor that scores `lead` more than the best."""
        return self.posterior[survivor] + lead > self.least

    cdef int node(self, int survivor, bint on_top, int parent, int role, int start, int end) except -1 nogil:
        cdef Node* nodes = <Node*>reserve(self, &self.node_buffer, (self.n_nodes + 1) * sizeof(Node))
        cdef Origin* origins = <Origin*>reserve(self, &self.origin_buffer, (self.n_nodes + 1) * sizeof(Origin))
        cdef int at = self.survivors[survivor].last_node
        if self.category[survivor] < self.n_tags:
            on_top, parent, role = False, -1, HEAD  # a word's own node is the same anywhere
        while at >= 0:
            if nodes[at].parent == parent and nodes[at].role == role and origins[at].on_top == on_top:
                return at
            at = origins[at].earlier
        nodes[self.n_nodes] = Node(self.label_of[self.category[survivor]], parent, role, start, end, 0, 0)
        origins[self.n_nodes] = Origin(survivor, self.survivors[survivor].last_node, on_top)
        self.survivors[survivor].last_node = self.n_nodes
        self.n_nodes += 1
        return self.n_nodes - 1

    cdef int child(self, const Node* above, int survivor, int role, int start, int end) except -1 nogil:
        if self.category[survivor] >= self.n_labels:
            return self.node(survivor, False, above.parent, above.role, start, end)
        return self.node(survivor, True, above.label, role, start, end)

    cdef int add(self, Edge edge) except -1 nogil:
        (<Edge*>reserve(self, &self.edge_buffer, (self.n_edges + 1) * sizeof(Edge)))[self.n_edges] = edge
        self.n_edges += 1
        return 0

    cdef int add_chains(self, Node top, int survivor) except -1 nogil:
        cdef int unary, chain, lowest, below
        cdef float best = self.survivors[survivor].on_top
        if self.is_likely(survivor, self.survivors[survivor].below - best):
            self.add(Edge(STAY, self.node(survivor, False, top.parent, top.role, top.start, top.end), -1, HEAD))
        self.show(self.cell(top.start, top.end), True)
        for unary in range(self.first_unary[top.label], self.first_unary[top.label + 1]):
            chain, below = self.unaries[unary, 0], self.under(unary)
            if below >= 0 and self.is_likely(survivor, self.survivors[below].below + self.unary_scores[unary] - best):
                lowest = self.chains[self.chain_offsets[chain + 1] - 1]
                self.add(Edge(chain, self.node(below, False, lowest, HEAD, top.start, top.end), -1, HEAD))
        self.show(self.cell(top.start, top.end), False)
        return 0

    cdef int add_joins(self, Node above, int survivor) except -1 nogil:
        cdef int left, right, at = self.survivors[survivor].last_join
        cdef int chain = above.label if self.category[survivor] < self.n_labels else STAY
        cdef int first_edge = self.n_edges
        cdef const Join* join
        cdef Edge* edges
        while at >= 0:
            join = <Join*>self.join_buffer.block + at
            if self.is_likely(survivor, join.score - self.survivors[survivor].below):
                left = self.child(&above, join.left, LEFT if join.side == LEFT else HEAD, above.start, join.split)
                right = self.child(&above, join.right, HEAD if join.side == LEFT else RIGHT, join.split, above.end)
                self.add(Edge(chain, left, right, join.side))
                if join.score == self.survivors[survivor].below:
                    # The best goes first, to set the search's beam.
                    edges = <Edge*>self.edge_buffer.block
                    edges[first_edge], edges[self.n_edges - 1] = edges[self.n_edges - 1], edges[first_edge]
            at = join.earlier
        return 0

    cdef int build(self, int root, int max_edges) except -1 nogil:
        """Says whether the forest stayed within its size."""
        cdef int at, width, start, first_edge, whole = self.cell(0, self.length)
        cdef Node* done
        cdef Origin origin
        for width in range(1, self.length + 1):
            for start in range(self.length - width + 1):
                self.fill(start, start + width)
                if self.n_joins > max_edges:
                    return False
        for at in range(self.first[whole], self.first[whole + 1]):
            if self.category[at] == root:
                self.node(at, True, -1, RIGHT, 0, self.length)
        at = 0
        while at < self.n_nodes and self.n_edges <= max_edges:
            first_edge, origin = self.n_edges, (<Origin*>self.origin_buffer.block)[at]
            if origin.on_top:
                self.add_chains((<Node*>self.node_buffer.block)[at], origin.survivor)
            else:
                self.add_joins((<Node*>self.node_buffer.block)[at], origin.survivor)
            done = <Node*>self.node_buffer.block + at
            done.first_edge, done.last_edge = first_edge, self.n_edges
            at += 1
        return self.n_edges <= max_edges


def build_forest(skeleton, int length, first, category, posterior, float least, int max_edges):
    """Nodes, edges, and an order of the nodes from the words up to the root. None past `max_edges`.

    The span (i, j) has the categories `category[first[c]:first[c + 1]]`, where c = i * (length + 1) + j.
    `posterior` has their log posteriors, and `least` is the lowest that an edge may have.
    """
    cdef ForestBuilder builder = ForestBuilder(skeleton, length, first, category, posterior, least)
    cdef int root = skeleton.root, fits
    with nogil:
        fits = builder.build(root, max_edges)
    if not fits:
        return None
    nodes = rows(&builder.node_buffer, builder.n_nodes, sizeof(Node))
    on_top = rows(&builder.origin_buffer, builder.n_nodes, sizeof(Origin))[:, 2]
    order = (2 * (nodes[:, 4] - nodes[:, 3]) + on_top).argsort(kind="stable").astype(np.int32)
    return nodes, rows(&builder.edge_buffer, builder.n_edges, sizeof(Edge)), order


cdef object rows(const Buffer* buffer, size_t count, size_t size):
    """A copy of structs of 32-bit fields, as an array."""
    return np.frombuffer(buffer.block[:count * size] if count else b"", np.int32).reshape(count, size // 4)
