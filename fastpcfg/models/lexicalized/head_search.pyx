"""Giving a forest's nodes their head words, from the bottom up, with a beam on each node."""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.edges cimport STAY
from fastpcfg.kernels.edges cimport WORD as LEAF
from fastpcfg.models.lexicalized.bare_forest cimport Edge, Node, rows
from fastpcfg.models.lexicalized.event_tables cimport (
    CLASS, DEPENDENT, DEPENDENT_CLASS, DEPENDENT_TAG, DEPENDENT_WORD, DISTANCE, FIELDS, HEAD, HEAD_CHILD, LABEL,
    LEFT, OLDER_SISTER, PARENT, RIGHT, ROLE, SIDE, SISTER, SISTER_CLASS, TAG, WORD, EventTable, distance_class,
)
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve

import numpy as np


cdef struct State:
    # All that the rest of a phrase depends on. A whole phrase has only a head, which is a reading.
    int32_t head, head_child, side, sister, sister_class, older_sister


cdef struct Candidate:
    State state
    double score
    int32_t last_way


cdef struct Item:
    State state
    int32_t label, start, end, first_way


cdef struct Way:
    # An edge between items, or (LEAF, reading, -1). `link` is its candidate's way before, and then its item.
    int32_t chain, left, right, link
    double score


cdef struct Memo:
    uint64_t key
    double probability


cdef Item any_item
cdef Way any_way
cdef object ITEM = np.asarray(<Item[:1]>&any_item).dtype, WAY = np.asarray(<Way[:1]>&any_way).dtype


cdef inline State whole(int head) noexcept nogil:
    return State(head, -1, -1, -1, -1, -1)


@cython.final
cdef class HeadSearch(Scratch):
    """For one thread. It remembers the probabilities of recent events from sentence to sentence."""

    cdef EventTable head_children, dependents, tags, classes, words
    cdef const int32_t[:, ::1] entries
    cdef const double[:, ::1] shares
    cdef const int32_t[::1] chain_offsets, chains, first_reading, entry, position
    cdef const double[::1] weight
    cdef const Node* nodes
    cdef int32_t[:, ::1] items_of
    cdef int32_t event[<int>FIELDS]
    cdef Buffer memo_buffer, candidate_buffer, offer_buffer, item_buffer, score_buffer, way_buffer
    cdef int n_labels, n_tags, memo_bits, n_candidates, n_offers, n_items, n_ways
    cdef long long work, steps_left
    cdef double beam, best

    def __cinit__(self, skeleton, lexicon, tables, int memo_bits):
        self.head_children, self.dependents, self.tags, self.classes, self.words = tables
        self.entries, self.shares = lexicon.entries, lexicon.shares
        self.chain_offsets, self.chains = skeleton.chain_offsets, skeleton.chains
        self.n_labels, self.n_tags, self.memo_bits = len(skeleton.labels), skeleton.tags, memo_bits
        memset(reserve(self, &self.memo_buffer, sizeof(Memo) << memo_bits), 0, sizeof(Memo) << memo_bits)

    def run(self, forest, readings, double beam, long long max_steps):
        """The items and the ways to build them, children first, as arrays of their structs. None past `max_steps`.

        The last item is the whole sentence.
        """
        cdef const int32_t[:, ::1] nodes = forest.nodes, edges = forest.edges
        cdef const int32_t[::1] order = forest.order
        cdef int at
        self.first_reading, self.entry, self.weight = readings.first, readings.entry, readings.weight
        self.position, self.items_of = readings.position, np.zeros((len(nodes), 2), np.int32)
        self.nodes, self.beam, self.steps_left = <const Node*>&nodes[0, 0], beam, max_steps
        self.n_items = self.n_ways = self.n_candidates = self.n_offers = 0
        self.best = -INFINITY
        with nogil:
            for at in range(order.shape[0]):
                self.fill(order[at], <const Edge*>&edges[0, 0])
                if self.steps_left < 0:
                    break
            else:
                self.finish(order[order.shape[0] - 1])
        if self.steps_left < 0:
            return None
        items = rows(&self.item_buffer, self.n_items, sizeof(Item)).ravel().view(ITEM)
        return items, rows(&self.way_buffer, self.n_ways, sizeof(Way)).ravel().view(WAY)

    cdef inline const Item* item(self, int index) noexcept nogil:
        return <const Item*>self.item_buffer.block + index

    cdef inline double score(self, int item) noexcept nogil:
        return (<const double*>self.score_buffer.block)[item]

    cdef inline double chance(self, EventTable table, double base) noexcept nogil:
        cdef uint64_t key = table.signature(self.event)
        cdef Memo* memo = <Memo*>self.memo_buffer.block + (key >> 64 - self.memo_bits)
        if memo.key != key:
            memo[0] = Memo(key, table.probability(self.event, base))
        return memo.probability

    cdef inline void enter(self, int label, int parent, int role, int head) noexcept nogil:
        cdef const int32_t* entry = &self.entries[self.entry[head], 0]
        self.event[<int>LABEL], self.event[<int>PARENT], self.event[<int>ROLE] = label, parent, role
        self.event[<int>TAG], self.event[<int>CLASS], self.event[<int>WORD] = entry[0], entry[1], entry[2]

    cdef inline double begin(self, State* state, int head_child) noexcept nogil:
        state.head_child, state.side = head_child, RIGHT
        self.event[<int>HEAD_CHILD] = head_child
        return self.chance(self.head_children, 1.0 / self.n_labels)

    cdef inline void describe(self, const State* state, int dependent) noexcept nogil:
        self.event[<int>HEAD_CHILD], self.event[<int>SIDE] = state.head_child, state.side
        self.event[<int>SISTER], self.event[<int>SISTER_CLASS] = state.sister, state.sister_class
        self.event[<int>OLDER_SISTER], self.event[<int>DEPENDENT] = state.older_sister, dependent

    cdef inline double next_label(self, const State* state, int label, int start, int end) noexcept nogil:
        """The probability of a dependent with this label, or of none, beside the span so far."""
        cdef int position = self.position[state.head]
        self.describe(state, label)
        self.event[<int>DISTANCE] = distance_class(position - start if state.side == LEFT else end - 1 - position)
        return self.chance(self.dependents, 1.0 / (self.n_labels + 1))

    cdef inline double turn_left(self, State* state, int start, int end) noexcept nogil:
        if state.side == LEFT:
            return 1
        cdef double stop = self.next_label(state, -1, start, end)
        state[0] = State(state.head, state.head_child, LEFT, -1, -1, state.sister)
        return stop

    cdef inline double close(self, State* state, int start, int end) noexcept nogil:
        cdef double stops = self.turn_left(state, start, end)
        stops *= self.next_label(state, -1, start, end)
        state[0] = whole(state.head)
        return stops

    cdef inline double next_word(self, int head) noexcept nogil:
        """The probability of the head word of the dependent that was last described."""
        cdef const int32_t* entry = &self.entries[self.entry[head], 0]
        cdef const double* share = &self.shares[self.entry[head], 0]
        self.event[<int>DEPENDENT_TAG], self.event[<int>DEPENDENT_CLASS] = entry[0], entry[1]
        self.event[<int>DEPENDENT_WORD] = entry[2]
        cdef double tag = 1
        if self.event[<int>DEPENDENT] >= self.n_tags:
            tag = self.chance(self.tags, 1.0 / self.n_tags)
        return tag * self.chance(self.classes, share[0]) * self.chance(self.words, share[1]) * share[2]

    cdef int fill(self, int index, const Edge* edges) except -1 nogil:
        cdef const Node* node = self.nodes + index
        cdef int at
        if node.label < self.n_tags and node.first_edge == node.last_edge and node.end == node.start + 1:
            for at in range(self.first_reading[node.start], self.first_reading[node.end]):
                if self.entries[self.entry[at], 0] == node.label:
                    self.offer(whole(at), 0, Way(LEAF, at, -1, -1, self.weight[at]))
        for at in range(node.first_edge, node.last_edge):
            if edges[at].right < 0:
                self.add_chain(node, edges + at)
            else:
                self.add_dependent(node, edges + at)
            if self.steps_left < 0:
                break
        self.items_of[index, 0] = self.n_items
        self.keep(node)
        self.items_of[index, 1] = self.n_items
        return 0

    cdef int add_chain(self, const Node* node, const Edge* edge) except -1 nogil:
        cdef int below, at, parent, role, first = 0, last = 0
        cdef State state
        cdef double score, head_child
        if edge.chain != STAY:
            first, last = self.chain_offsets[edge.chain], self.chain_offsets[edge.chain + 1]
        for below in range(self.items_of[edge.left, 0], self.items_of[edge.left, 1]):
            state, score, parent, role = self.item(below).state, 0, node.parent, node.role
            for at in range(first, last):
                self.enter(self.chains[at], parent, role, state.head)
                head_child = self.begin(&state, self.chains[at + 1] if at + 1 < last else self.item(below).label)
                score += log(head_child * self.close(&state, node.start, node.end))
                parent, role = self.chains[at], HEAD
            self.offer(state, self.score(below), Way(edge.chain, below, -1, -1, score))
        return 0

    cdef int add_dependent(self, const Node* node, const Edge* edge) except -1 nogil:
        cdef bint on_left = edge.side == LEFT
        cdef int inner = edge.right if on_left else edge.left, outer = edge.left if on_left else edge.right
        cdef int start = self.nodes[inner].start, end = self.nodes[inner].end, label = self.nodes[outer].label
        cdef int head, dependent, word
        cdef State before, after
        cdef double opening, chance, below, promise = -INFINITY, reach
        for dependent in range(self.items_of[outer, 0], self.items_of[outer, 1]):
            promise = max(promise, self.promise(dependent))
        for head in range(self.items_of[inner, 0], self.items_of[inner, 1]):
            before, opening = self.item(head).state, 1
            reach = self.merit(before.head, self.score(head))
            if not reach + promise > self.best - self.beam:
                continue
            self.enter(node.label, node.parent, node.role, before.head)
            if before.head_child < 0:
                opening = self.begin(&before, self.nodes[inner].label)
            if on_left:
                opening *= self.turn_left(&before, start, end)
            opening *= self.next_label(&before, label, start, end)
            reach += log(opening)
            for dependent in range(self.items_of[outer, 0], self.items_of[outer, 1]):
                if reach + self.promise(dependent) < self.best - self.beam:
                    continue
                word, below = self.item(dependent).state.head, self.score(head) + self.score(dependent)
                self.describe(&before, label)
                chance = opening * self.next_word(word)
                after = State(
                    before.head, before.head_child, edge.side, label, self.entries[self.entry[word], 1], before.sister
                )
                if edge.chain != STAY:
                    chance *= self.close(&after, node.start, node.end)
                self.offer(after, below, Way(
                    edge.chain, dependent if on_left else head, head if on_left else dependent, -1, log(chance)
                ))
        return 0

    cdef int finish(self, int root) except -1 nogil:
        """The root is the one dependent of nothing."""
        cdef int top, field
        cdef double score
        for field in range(<int>FIELDS):
            self.event[field] = -1
        self.event[<int>DEPENDENT], self.beam = self.nodes[root].label, INFINITY
        for top in range(self.items_of[root, 0], self.items_of[root, 1]):
            score = log(self.next_word(self.item(top).state.head))
            self.offer(whole(0), self.score(top), Way(STAY, top, -1, -1, score))
        if not self.n_candidates:
            self.n_items = self.n_ways = 0
        return self.keep(self.nodes + root)

    cdef inline double merit(self, int head, double score) noexcept nogil:
        """A head word is paid for further up, so its plain frequency stands in."""
        return score + self.shares[self.entry[head], 3]

    cdef inline double promise(self, int item) noexcept nogil:
        """What a dependent will score with its head word, at a guess that leaves the word's tag free."""
        return self.score(item) + self.shares[self.entry[self.item(item).state.head], 4]

    cdef int offer(self, State state, double below, Way way) except -1 nogil:
        cdef double score = below + way.score, merit = self.merit(state.head, score)
        self.steps_left -= 1 + self.n_candidates // 32
        tick(&self.work, 200 + self.n_candidates)
        if not (merit >= self.best - self.beam and score > -INFINITY):
            return 0
        self.best = max(self.best, merit)
        cdef Candidate* found = <Candidate*>reserve(
            self, &self.candidate_buffer, (self.n_candidates + 1) * sizeof(Candidate)
        )
        cdef Candidate* new = found + self.n_candidates
        new[0] = Candidate(state, score, -1)
        while not same(&found.state, &state):
            found += 1
        self.n_candidates += found == new
        way.link = found.last_way
        found.score, found.last_way = max(found.score, score), self.n_offers
        (<Way*>reserve(self, &self.offer_buffer, (self.n_offers + 1) * sizeof(Way)))[self.n_offers] = way
        self.n_offers += 1
        return 0

    cdef int keep(self, const Node* node) except -1 nogil:
        """Makes items of the candidates that are within the beam."""
        cdef size_t room = self.n_items + self.n_candidates
        cdef Item* items = <Item*>reserve(self, &self.item_buffer, room * sizeof(Item))
        cdef double* scores = <double*>reserve(self, &self.score_buffer, room * sizeof(double))
        cdef Way* ways = <Way*>reserve(self, &self.way_buffer, <size_t>(self.n_ways + self.n_offers) * sizeof(Way))
        cdef const Candidate* candidate
        cdef int at, way
        for at in range(self.n_candidates):
            candidate = <Candidate*>self.candidate_buffer.block + at
            if self.merit(candidate.state.head, candidate.score) < self.best - self.beam:
                continue
            items[self.n_items] = Item(candidate.state, node.label, node.start, node.end, self.n_ways)
            scores[self.n_items], way = candidate.score, candidate.last_way
            while way >= 0:
                ways[self.n_ways] = (<Way*>self.offer_buffer.block)[way]
                way, ways[self.n_ways].link = ways[self.n_ways].link, self.n_items
                self.n_ways += 1
            self.n_items += 1
        self.n_candidates, self.n_offers, self.best = 0, 0, -INFINITY
        return 0


cdef inline bint same(const State* one, const State* other) noexcept nogil:
    return (
        one.head == other.head and one.head_child == other.head_child and one.side == other.side
        and one.sister == other.sister and one.sister_class == other.sister_class
        and one.older_sister == other.older_sister
    )
