"""The coarse pass: inside scores without latent states, and then the forest of the likely edges.

A cell has two layers of items. The lower is made by binary rules or from words; the upper by one
unary rule, or by staying the same symbol. Cells are ordered by their end and then their start.
"""

cimport cython
from libc.math cimport exp, frexp, ldexp
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.edges cimport STAY, WORD, Edge, power_of_two
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve

import numpy as np

from fastpcfg.errors import LimitError


cdef enum:
    EDGE_BYTES = 256  # with what the later passes keep for it


cdef struct CoarseItem:
    int32_t symbol, node
    float boost
    double inside, posterior


cdef struct Cell:
    int32_t lower, upper, stop  # bounds of its items
    int32_t exponent


cdef struct Split:
    Cell* left
    Cell* right
    double scale


cdef struct CoarseNode:
    int32_t symbol, start, end, first_edge


cdef inline Py_ssize_t cell_at(Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    return end * (end - 1) // 2 + start


@cython.final
cdef class CoarseWalk(Scratch):
    cdef const int32_t[:, ::1] pair_ids, pair_rules
    cdef const int32_t[::1] parent, unary_offsets, chain_offsets, chains
    cdef const float[::1] probability, stay
    cdef int tags, symbols, root
    # The batch.
    cdef const int32_t[::1] word_offsets, word_tag, word_row, mask_of
    cdef const float[::1] word_weight
    cdef const float[:, ::1] logits
    cdef const uint8_t[:, ::1] masks
    cdef float gate, sharpness
    cdef double threshold
    cdef Py_ssize_t budget
    # The sentence.
    cdef Py_ssize_t length, first_token, first_cell, item_count, split_count
    cdef Cell* cells
    cdef CoarseItem* items
    cdef Split* splits
    cdef Buffer cell_room, item_room, split_room
    # The cell.
    cdef double[::1] pair_sums, sums
    cdef float[::1] boosts
    cdef int32_t[::1] touched, opened
    cdef const uint8_t* mask
    # The forest, and the node being added to it.
    cdef Buffer node_room, edge_room, weight_room
    cdef Py_ssize_t node_count, edge_count
    cdef Edge spare
    cdef float spare_weight
    cdef double spare_posterior
    cdef long long work

    cdef int open_cell(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        """Weighs the phrase symbols that the cell may hold, and counts them."""
        cdef Py_ssize_t at = self.first_cell + cell_at(start, end)
        cdef const float* logits = &self.logits[at, 0]
        cdef int phrases = self.symbols - self.tags, count = 0, k, mask = self.mask_of[at]
        cdef float gate = self.gate, logit
        if mask == 0:
            return 0
        self.mask = &self.masks[mask, 0] if mask > 0 else NULL
        if end - start == self.length:
            gate = -1e30
        for k in range(phrases):
            count += logits[k] > gate
        if not count and end - start > 1:
            return 0
        memset(&self.boosts[0], 0, self.symbols * sizeof(float))
        count = 0
        for k in range(phrases):
            self.opened[count] = self.tags + k
            count += logits[k] > gate
        for k in range(count):
            logit = logits[self.opened[k] - self.tags]
            self.boosts[self.opened[k]] = exp(self.sharpness * min(max(logit, -20), 20))
        return count

    cdef int find_splits(self, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
        """Lists the splits with items on both sides, and returns the exponent that they are scaled to."""
        cdef Py_ssize_t middle, k, count = 0
        cdef int top = -(1 << 30)
        cdef Split* split
        for middle in range(start + 1, end):
            split = &self.splits[count]
            split.left, split.right = &self.cells[cell_at(start, middle)], &self.cells[cell_at(middle, end)]
            count += (split.left.stop > split.left.upper) & (split.right.stop > split.right.upper)
        for k in range(count):
            top = max(top, self.splits[k].left.exponent + self.splits[k].right.exponent)
        for k in range(count):
            split = &self.splits[k]
            split.scale = power_of_two(split.left.exponent + split.right.exponent - top)
        self.split_count = count
        return top

    cdef inline void add_item(self, int symbol, float boost, double inside) noexcept nogil:
        self.items[self.item_count] = CoarseItem(symbol, -1, boost, inside, 0)
        self.item_count += inside > 0

    cdef int add_binary_items(self, int opened) except -1 nogil:
        cdef Py_ssize_t k, b, c, touched = 0, steps = 0
        cdef int pair, symbol
        cdef double left, total
        cdef Split* split
        cdef const int32_t* pair_ids
        for k in range(self.split_count):
            split = &self.splits[k]
            steps += (split.left.stop - split.left.upper) * (split.right.stop - split.right.upper)
            for b in range(split.left.upper, split.left.stop):
                left, pair_ids = self.items[b].inside * split.scale, &self.pair_ids[self.items[b].symbol, 0]
                for c in range(split.right.upper, split.right.stop):
                    pair, total = pair_ids[self.items[c].symbol], left * self.items[c].inside
                    self.touched[touched] = pair
                    touched += (self.pair_sums[pair] == 0) & (total > 0)
                    self.pair_sums[pair] += total
        for k in range(opened):
            symbol, total = self.opened[k], 0
            for b in range(touched):
                pair = self.touched[b]
                total += self.pair_sums[pair] * self.probability[self.pair_rules[pair, symbol - self.tags]]
            self.add_item(symbol, self.boosts[symbol], total * self.boosts[symbol])
        for b in range(touched):
            self.pair_sums[self.touched[b]] = 0
        return tick(&self.work, 2 * steps + opened * touched)

    cdef void add_tag_items(self, Py_ssize_t token) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.word_offsets[token], self.word_offsets[token + 1]):
            self.sums[self.word_tag[k]] += self.word_weight[k]
        for k in range(self.word_offsets[token], self.word_offsets[token + 1]):
            self.add_item(self.word_tag[k], 1, self.sums[self.word_tag[k]])
            self.sums[self.word_tag[k]] = 0

    cdef inline float unary_boost(self, int rule) noexcept nogil:
        cdef float boost = self.boosts[self.parent[rule]]
        cdef Py_ssize_t k
        if boost == 0 or (self.mask != NULL and not self.mask[self.symbols + rule]):
            return 0
        for k in range(self.chain_offsets[rule] + 1, self.chain_offsets[rule + 1]):
            boost *= self.boosts[self.chains[k]]
        return boost

    cdef inline bint may_stay(self, int symbol) noexcept nogil:
        return self.mask == NULL or self.mask[symbol]

    cdef void add_upper_items(self, Cell* cell, int opened) noexcept nogil:
        cdef Py_ssize_t k
        cdef int rule, symbol
        cdef double inside, weight
        for k in range(cell.lower, cell.upper):
            symbol, inside = self.items[k].symbol, self.items[k].inside
            if symbol < self.tags:
                self.add_item(symbol, 1, inside * self.may_stay(symbol))
            elif self.may_stay(symbol):
                self.sums[symbol] += inside * self.stay[symbol]
            if opened:
                for rule in range(self.unary_offsets[symbol], self.unary_offsets[symbol + 1]):
                    if self.boosts[self.parent[rule]] != 0:
                        weight = self.probability[rule] * self.unary_boost(rule)
                        self.sums[self.parent[rule]] += inside * weight
        for k in range(opened):
            self.add_item(self.opened[k], 1, self.sums[self.opened[k]])
            self.sums[self.opened[k]] = 0

    cdef int fill_cell(self, Py_ssize_t start, Py_ssize_t end) except -1 nogil:
        cdef Cell* cell = &self.cells[cell_at(start, end)]
        cdef int opened = self.open_cell(start, end), exponent
        cdef Py_ssize_t k
        cdef double largest = 0
        cell[0] = Cell(self.item_count, self.item_count, self.item_count, 0)
        if not opened and end - start > 1:
            return 0
        self.check_size(self.item_count * sizeof(CoarseItem))
        self.items = <CoarseItem*>reserve(
            self, &self.item_room, (self.item_count + 2 * self.symbols + 1) * sizeof(CoarseItem)
        )
        if end - start == 1:
            self.add_tag_items(self.first_token + start)
        else:
            cell.exponent = self.find_splits(start, end)
            self.add_binary_items(opened)
        cell.upper = self.item_count
        self.add_upper_items(cell, opened)
        cell.stop = self.item_count
        for k in range(cell.upper, cell.stop):
            largest = max(largest, self.items[k].inside)
        frexp(largest, &exponent)
        cell.exponent += exponent
        largest = ldexp(1, -exponent)
        for k in range(cell.lower, cell.stop):
            self.items[k].inside *= largest
        return tick(&self.work, end - start)

    cdef inline int check_size(self, Py_ssize_t size) except -1 nogil:
        if size > self.budget:
            with gil:
                raise LimitError(f"the chart of a sentence of {self.length} tokens is too large")
        return 0

    cdef int add_edge(self, Edge edge, float weight, double posterior) except -1 nogil:
        self.check_size(self.edge_count * EDGE_BYTES)
        (<Edge*>reserve(self, &self.edge_room, (self.edge_count + 1) * sizeof(Edge)))[self.edge_count] = edge
        (<float*>reserve(self, &self.weight_room, (self.edge_count + 1) * sizeof(float)))[self.edge_count] = weight
        self.edge_count += 1
        posterior = max(posterior, 1e-300)
        if edge.rule != WORD:
            self.items[edge.left].posterior += posterior
            if edge.right >= 0:
                self.items[edge.right].posterior += posterior
        return 0

    cdef inline int offer(self, Edge edge, float weight, double posterior) except -1 nogil:
        """Adds a likely edge, and remembers the best of the others, in case the node gets none."""
        if posterior > self.threshold:
            return self.add_edge(edge, weight, posterior)
        if posterior > self.spare_posterior:
            self.spare, self.spare_weight, self.spare_posterior = edge, weight, posterior
        return 0

    cdef int offer_unary_edges(self, Cell* cell, CoarseItem* item) except -1 nogil:
        cdef int k, rule, symbol
        cdef double share
        cdef float boost
        for k in range(cell.lower, cell.upper):
            symbol, share = self.items[k].symbol, item.posterior * (self.items[k].inside / item.inside)
            if symbol == item.symbol and self.may_stay(symbol):
                self.offer(Edge(STAY, k, -1), 1, share * self.stay[symbol])
            if item.symbol >= self.tags:
                for rule in range(self.unary_offsets[symbol], self.unary_offsets[symbol + 1]):
                    if self.parent[rule] == item.symbol:
                        boost = self.unary_boost(rule)
                        if boost > 0:
                            self.offer(Edge(rule, k, -1), boost, share * self.probability[rule] * boost)
        return 0

    cdef int offer_binary_edges(self, CoarseItem* item, double scale) except -1 nogil:
        cdef int k, b, c, rule, phrase = item.symbol - self.tags
        cdef double left, posterior
        cdef Split* split
        cdef const int32_t* pair_ids
        scale *= item.posterior * item.boost / item.inside
        for k in range(self.split_count):
            split = &self.splits[k]
            for b in range(split.left.upper, split.left.stop):
                left = self.items[b].inside * split.scale * scale
                pair_ids = &self.pair_ids[self.items[b].symbol, 0]
                for c in range(split.right.upper, split.right.stop):
                    rule = self.pair_rules[pair_ids[self.items[c].symbol], phrase]
                    if self.probability[rule] > 0:
                        posterior = left * self.items[c].inside * self.probability[rule]
                        self.offer(Edge(rule, b, c), item.boost, posterior)
                tick(&self.work, 3 * (split.right.stop - split.right.upper))
        return 0

    cdef int offer_words(self, CoarseItem* item, Py_ssize_t token, double scale) except -1 nogil:
        cdef int k
        for k in range(self.word_offsets[token], self.word_offsets[token + 1]):
            if self.word_tag[k] == item.symbol and self.word_weight[k] > 0:
                self.offer(
                    Edge(WORD, self.word_row[k], k),
                    self.word_weight[k],
                    item.posterior * self.word_weight[k] * scale / item.inside,
                )
        return 0

    cdef int extract_cell(self, Py_ssize_t start, Py_ssize_t end) except -1 nogil:
        cdef Cell* cell = &self.cells[cell_at(start, end)]
        cdef Py_ssize_t k, edges_before
        cdef CoarseItem* item
        cdef double scale = 0
        for k in range(cell.stop - 1, cell.lower - 1, -1):
            item = &self.items[k]
            if item.posterior == 0:
                continue
            if scale == 0:
                self.open_cell(start, end)
                scale = ldexp(1, (self.find_splits(start, end) if end - start > 1 else 0) - cell.exponent)
            item.node, edges_before, self.spare_posterior = self.node_count, self.edge_count, -1
            nodes = <CoarseNode*>reserve(self, &self.node_room, (self.node_count + 1) * sizeof(CoarseNode))
            nodes[self.node_count] = CoarseNode(item.symbol, start, end, self.edge_count)
            self.node_count += 1
            if k >= cell.upper:
                self.offer_unary_edges(cell, item)
            elif end - start > 1:
                self.offer_binary_edges(item, scale)
            else:
                self.offer_words(item, self.first_token + start, scale)
            if self.edge_count == edges_before and self.spare_posterior >= 0:
                self.add_edge(self.spare, self.spare_weight, self.spare_posterior)
        return 0

    cdef int add_sentence(self) except -1 nogil:
        cdef Py_ssize_t start, end, k, first_edge = self.edge_count
        cdef Cell* whole
        cdef Edge* edge
        self.cells = <Cell*>reserve(self, &self.cell_room, cell_at(0, self.length + 1) * sizeof(Cell))
        self.splits = <Split*>reserve(self, &self.split_room, self.length * sizeof(Split))
        self.item_count = 0
        for end in range(1, self.length + 1):
            for start in range(end - 1, -1, -1):
                self.fill_cell(start, end)
        whole = &self.cells[cell_at(0, self.length)]
        for k in range(whole.upper, whole.stop):
            self.items[k].posterior = self.items[k].symbol == self.root
        for end in range(self.length, 0, -1):
            for start in range(end):
                self.extract_cell(start, end)
        for k in range(first_edge, self.edge_count):
            edge = <Edge*>self.edge_room.block + k
            if edge.rule != WORD:
                edge.left = self.items[edge.left].node
                edge.right = self.items[edge.right].node if edge.right >= 0 else -1
        return 0


cdef copied(Buffer* room, Py_ssize_t size, dtype):
    return np.frombuffer(bytearray(room.block[:size] if size else b""), dtype)


def build_forest(skeleton, words, const int32_t[::1] offsets, spans, double threshold, Py_ssize_t byte_limit):
    """The roots, nodes, edges and weights of the forest of edges whose posterior passes `threshold`."""
    cdef CoarseWalk run = CoarseWalk()
    run.pair_ids, run.pair_rules = skeleton.pair_tables
    run.parent, run.unary_offsets = skeleton.parent, skeleton.unary_offsets
    run.chain_offsets, run.chains = skeleton.chain_offsets, skeleton.chains
    run.probability, run.stay = skeleton.layered
    run.tags, run.symbols, run.root = skeleton.tags, len(skeleton.labels), skeleton.root
    run.word_offsets, run.word_tag, run.word_row = words.offsets, words.tag, words.row
    run.word_weight = words.weight
    run.logits, run.mask_of, run.masks = spans.logits, spans.masks.of_cell, spans.masks.rows
    run.gate, run.sharpness = spans.gate, spans.sharpness
    run.threshold, run.budget = threshold, byte_limit // 4
    run.pair_sums, run.touched = np.zeros(len(run.pair_rules)), np.empty(len(run.pair_rules) + 1, np.int32)
    run.sums, run.boosts = np.zeros(run.symbols), np.zeros(run.symbols, np.float32)
    run.opened = np.empty(run.symbols + 1, np.int32)
    root_array = np.zeros(len(offsets), np.int32)
    cdef int32_t[::1] roots = root_array
    cdef Py_ssize_t s
    with nogil:
        for s in range(offsets.shape[0] - 1):
            run.first_token, run.length = offsets[s], offsets[s + 1] - offsets[s]
            run.add_sentence()
            run.first_cell += cell_at(0, run.length + 1)
            roots[s + 1] = run.node_count
    return (
        root_array,
        copied(&run.node_room, run.node_count * sizeof(CoarseNode), np.int32).reshape(-1, 4),
        copied(&run.edge_room, run.edge_count * sizeof(Edge), np.int32).reshape(-1, 3),
        copied(&run.weight_room, run.edge_count * sizeof(float), np.float32),
    )
