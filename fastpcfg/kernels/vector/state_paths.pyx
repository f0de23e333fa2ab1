"""Viterbi for a linear grammar of few states, where the trellis and its reader would spend most on overhead.

A step is one small matrix, and a tree is written out in whole chains. Costs lie on a grid, so their sums do
not depend on the order, and the tree is the one that every kernel finds.
"""

cimport cython
from libc.math cimport INFINITY, floor
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastpcfg.kernels.chart_reader cimport Derivations
from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE
from fastpcfg.kernels.inputs cimport Batch, LeafTable, Words, any_pointer, double_pointer, int_pointer, on_grid
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_aligned
from fastpcfg.kernels.simd cimport F64x8, f64_add, f64_fill, f64_load, f64_min, f64_store

import numpy as np


cdef extern from "inlining.h":
    pass


cdef enum:
    # As grammar/compile/chains.py allows.
    MOST_VECTORS = 4  # of states
    LONGEST_CHAIN = 4
    # Costs are lowered once in so many steps, which keeps them small enough to add exactly.
    LOWERED_EVERY = 16

cdef struct Chain:
    int n_labels, n_costs
    int labels[LONGEST_CHAIN]
    double true_costs[LONGEST_CHAIN]

cdef struct Reading:
    # A top's best way to one word.
    int chain, entry
    double true_cost  # of the entry

cdef struct Writer:
    int* code
    int* entry
    double cost

cdef Chain any_chain
cdef object CHAIN = np.asarray(<Chain[:1]>&any_chain).dtype


@cython.final
cdef class StateTables:
    """`Chains` as pointers. A chain's number is `top * n_feet + foot`."""

    cdef object arrays
    cdef Emissions latest
    cdef int n_states, width, n_feet, first_leaf, n_nodes
    cdef size_t byte_limit
    cdef bint word_first
    cdef const Chain* chains
    cdef const double* cost
    cdef const int* rank
    cdef const double* matrix  # [state][next state], in whole vectors
    # For each top, the states by rank, and their chains' costs.
    cdef const int* ranked
    cdef const double* ranked_cost

    def __init__(self, chains, network, bint word_first):
        states = self.n_states = len(network.products)
        self.width, self.n_feet, self.word_first = (states + 7) & ~7, chains.cost.shape[1], word_first
        self.first_leaf, self.n_nodes, self.byte_limit = network.leaves.start, network.size, network.chart_bytes
        packed = np.empty(chains.cost.shape, CHAIN)
        packed["labels"], packed["n_labels"] = chains.labels, (chains.labels >= 0).sum(2)
        packed["true_costs"], packed["n_costs"] = chains.true_costs, (chains.true_costs != 0).sum(2)
        matrix = np.full((states, self.width), np.inf)
        matrix[:, :states] = chains.cost[:states, :states].T
        ranked = chains.rank[:, :states].argsort().astype(np.int32)
        ranked_cost = np.take_along_axis(chains.cost, ranked, 1)
        self.arrays = chains, packed, matrix, ranked, ranked_cost
        self.chains, self.matrix = <Chain*>any_pointer(packed), <double*>any_pointer(matrix)
        self.cost, self.rank = <double*>any_pointer(chains.cost), <int*>any_pointer(chains.rank)
        self.ranked, self.ranked_cost = int_pointer(ranked.ravel()), double_pointer(ranked_cost.ravel())

    def has_room_for(self, Batch batch):
        """For a batch that is sorted by length."""
        lines = batch.length(batch.size - 1) * (self.width + 1) * sizeof(double)
        return lines + len(batch.lexicon.first) * self.width * (sizeof(double) + sizeof(Reading)) <= self.byte_limit

    cdef double read(self, int top, const Words* words, int word, Reading* best) noexcept nogil:
        """The top's least cost on a word."""
        cdef double cost, least = INFINITY
        cdef int entry, chain
        for entry in range(words.first[word], words.first[word + 1]):
            chain = top * self.n_feet + self.n_states + words.leaf[entry] - self.first_leaf
            if self.cost[chain] < INFINITY:
                cost = self.cost[chain] + on_grid(words.cost[entry])
                if cost < least or (cost == least < INFINITY and self.rank[chain] < self.rank[best.chain]):
                    least, best[0] = cost, Reading(chain, entry, words.cost[entry])
        return least

    cdef Emissions emissions_of(self, LeafTable lexicon):
        """Most batches share the grammar's own lexicon."""
        cdef Emissions emissions = self.latest
        if emissions is None or emissions.lexicon is not lexicon:
            emissions = self.latest = Emissions(self, lexicon)
        return emissions


@cython.final
cdef class Emissions(Scratch):
    """How each state reads each word of a lexicon."""

    cdef LeafTable lexicon
    cdef Buffer cost_buffer, reading_buffer
    cdef double* costs  # [word][state], in whole vectors
    cdef Reading* readings  # [word][state]

    def __init__(self, StateTables tables, LeafTable lexicon):
        cdef Py_ssize_t word, state, n_words = len(lexicon.first) - 1, states = tables.n_states, width = tables.width
        cdef long long work = 0
        self.lexicon = lexicon
        self.costs = <double*>reserve_aligned(self, &self.cost_buffer, n_words * width * sizeof(double))
        self.readings = <Reading*>reserve(self, &self.reading_buffer, n_words * states * sizeof(Reading))
        with nogil:
            for word in range(n_words):
                for state in range(width):
                    self.costs[word * width + state] = INFINITY if state >= states else tables.read(
                        states + 1 + state, &lexicon.table, word, self.readings + word * states + state
                    )
                tick(&work, width * width)


cdef inline void advance(
    const double* matrix, const double* line, int states, F64x8* rests, int vectors
) noexcept nogil:
    """`vectors` is a constant, so that the costs stay in registers. Two minima halve the wait for each."""
    cdef F64x8[MOST_VECTORS] others
    cdef Py_ssize_t state, at
    for at in range(vectors):
        rests[at] = others[at] = f64_add(f64_fill(line[0]), f64_load(matrix + 8 * at))
    for state in range(states & 1, states, 2):
        for at in range(vectors):
            rests[at] = f64_min(rests[at], moved(matrix, line, state, at, vectors))
            others[at] = f64_min(others[at], moved(matrix, line, state + 1, at, vectors))
    for at in range(vectors):
        rests[at] = f64_min(rests[at], others[at])


cdef inline F64x8 moved(
    const double* matrix, const double* line, Py_ssize_t state, Py_ssize_t at, int vectors
) noexcept nogil:
    return f64_add(f64_fill(line[state]), f64_load(matrix + 8 * (state * vectors + at)))


cdef inline double least_whole(const double* line, int states) noexcept nogil:
    cdef double least = INFINITY
    cdef int state
    for state in range(states):
        least = min(least, line[state])
    return floor(least) if least < INFINITY else 0


cdef inline int open_chain(Writer* writer, const Chain* chain) noexcept nogil:
    """Returns how many nodes it has opened."""
    cdef int term
    memcpy(writer.code, chain.labels, sizeof(chain.labels))
    writer.code += chain.n_labels
    for term in range(chain.n_costs):
        writer.cost += chain.true_costs[term]
    return chain.n_labels


cdef inline void close_chain(Writer* writer, int n_labels) noexcept nogil:
    cdef int at
    for at in range(LONGEST_CHAIN):
        writer.code[at] = CLOSE_CODE
    writer.code += n_labels


cdef inline void write_word(Writer* writer, const Chain* chains, const Reading* reading) noexcept nogil:
    cdef int n_labels = open_chain(writer, chains + reading.chain)
    writer.code[0], writer.entry[0] = LEAF_CODE, reading.entry
    writer.code += 1
    writer.entry += 1
    writer.cost += reading.true_cost
    close_chain(writer, n_labels)


@cython.final
cdef class StatePath(Scratch):
    """One sentence at a time. Step 0 reads the word at the foot of the tree, and each later one ends in a state."""

    cdef StateTables tables
    cdef Emissions emissions
    cdef Words words
    cdef Buffer buffer
    cdef double* lines  # the states' costs at each step
    cdef int* path  # the state at each step, and then the root
    cdef long long work

    def __cinit__(self, StateTables tables, LeafTable lexicon):
        self.tables, self.emissions = tables, tables.emissions_of(lexicon)

    cdef inline size_t word_at(self, int step) noexcept nogil:
        return self.words.word[self.words.length - 1 - step if self.tables.word_first else step]

    cdef int fill(self, Words words) except -1 nogil:
        cdef size_t width = self.tables.width, length = words.length
        cdef int state
        cdef Reading reading
        self.words = words
        self.lines = <double*>reserve_aligned(self, &self.buffer, (length + 1) * (width * sizeof(double) + sizeof(int)))
        self.path = <int*>(self.lines + length * width)
        # No state ends at step 0, whose line holds the states' operands instead.
        for state in range(self.tables.width):
            self.lines[state] = INFINITY
        for state in range(self.tables.n_states):
            self.lines[state] = self.tables.read(state, &words, self.word_at(0), &reading)
        if width == 8:
            return self.forward(1)
        if width == 16:
            return self.forward(2)
        if width == 24:
            return self.forward(3)
        return self.forward(4)

    cdef inline int forward(self, int vectors) except -1 nogil:
        cdef F64x8[MOST_VECTORS] rests
        cdef F64x8 lower
        cdef const double* matrix = self.tables.matrix
        cdef const double* costs = self.emissions.costs
        cdef const double* emitted
        cdef double* line = self.lines
        cdef int step, at, states = self.tables.n_states
        for at in range(vectors):
            rests[at] = f64_load(line + 8 * at)
        for step in range(1, self.words.length):
            if step % LOWERED_EVERY == 0:
                lower = f64_fill(-least_whole(line, states))
                for at in range(vectors):
                    rests[at] = f64_add(rests[at], lower)
                tick(&self.work, LOWERED_EVERY * (20 + states * vectors))
            line, emitted = line + 8 * vectors, costs + self.word_at(step) * 8 * vectors
            for at in range(vectors):
                f64_store(line + 8 * at, f64_add(rests[at], f64_load(emitted + 8 * at)))
            advance(matrix, line, states, rests, vectors)
        return 0

    cdef bint trace(self) except -1 nogil:
        """Finds the path, if there is one."""
        cdef Py_ssize_t step, rank, found, states = self.tables.n_states, top = states
        cdef const double* line
        cdef const double* cost
        cdef const int* ranked
        cdef double value, least
        self.path[self.words.length] = top
        for step in reversed(range(1, self.words.length)):
            line, found, least = self.lines + step * self.tables.width, 0, INFINITY
            ranked, cost = self.tables.ranked + top * states, self.tables.ranked_cost + top * states
            for rank in range(states):
                value = cost[rank] + line[ranked[rank]]
                # A branch here could not be predicted.
                found, least = max(found, rank & -<Py_ssize_t>(value < least)), min(value, least)
            if least == INFINITY:
                return False
            top = ranked[found]
            self.path[step] = top
            tick(&self.work, 4 * states)
        return True

    cdef inline const Chain* chain_at(self, int step) noexcept nogil:
        return self.tables.chains + self.path[step + 1] * self.tables.n_feet + self.path[step]

    cdef inline const Reading* reading_at(self, int step) noexcept nogil:
        return self.emissions.readings + self.word_at(step) * self.tables.n_states + self.path[step]

    cdef int write(self, Derivations into) except -1 nogil:
        cdef size_t length = self.words.length, most_codes = length * (4 * LONGEST_CHAIN + 1)
        cdef int64_t items = length * self.tables.n_nodes
        cdef const Chain* chains = self.tables.chains
        cdef Reading foot
        cdef int step
        if not self.trace() or self.tables.read(self.path[1], &self.words, self.word_at(0), &foot) == INFINITY:
            return into.finish(-INFINITY, items)
        cdef int* codes = <int*>reserve(into, &into.code_buffer, (into.n_codes + most_codes) * sizeof(int))
        cdef int* entries = <int*>reserve(into, &into.entry_buffer, (into.n_entries + length) * sizeof(int))
        cdef Writer writer = Writer(codes + into.n_codes, entries + into.n_entries, 0)
        for step in reversed(range(1, self.words.length)):
            open_chain(&writer, self.chain_at(step))
            if self.tables.word_first:
                write_word(&writer, chains, self.reading_at(step))
        write_word(&writer, chains, &foot)
        for step in range(1, self.words.length):
            if not self.tables.word_first:
                write_word(&writer, chains, self.reading_at(step))
            close_chain(&writer, self.chain_at(step).n_labels)
        into.n_codes, into.n_entries = writer.code - codes, writer.entry - entries
        return into.finish(0.0 - writer.cost, items)


def best_trees(StateTables tables, Batch batch):
    cdef Derivations result = Derivations()
    cdef StatePath path = StatePath(tables, batch.lexicon)
    cdef int sentence
    with nogil:
        for sentence in range(batch.size):
            if batch.sentence(sentence).length:
                path.fill(batch.sentence(sentence))
                path.write(result)
            else:
                result.finish(-INFINITY, 0)
    return result
