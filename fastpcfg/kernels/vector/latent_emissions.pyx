"""How likely each terminal is under each state of each tag of a latent grammar.

Any state can be any word, which is too many weights to write out. A terminal has those of its class, but for
the few tags that it has an entry with.
"""

from libc.stdint cimport int32_t
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport check
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve_aligned
from fastpcfg.kernels.simd cimport (
    F32x16, f32_add, f32_fill, f32_load, f32_mul_add, f32_store, simd_flush_to_zero, simd_prefetch, simd_restore,
)

import numpy as np

from fastpcfg.arrays import ints

include "entropy_terms.pxi"


cdef enum:
    LANES = 16  # prefixes at a time
    TERMINALS_AT_ONCE = 64
    ENTRIES_AHEAD = 24


cdef struct Expected:
    # A lane for each prefix.
    float* leaves
    float* of_entry  # the leaves times the weights, for the entries that classes use
    float* of_class  # the probability of a terminal of that class that has no entry


cdef class StateEmitter:
    """An `Emitter` whose leaves are the states of the tags. Those of one treebank tag count as that tag."""

    cdef readonly object tags, totals
    cdef int room, n_tags, n_terminals, shared_entries
    cdef const float[:, ::1] weights
    cdef const int32_t[::1] first_state, class_of, tag_of
    cdef const int32_t[::1] first_entry, entries  # by terminal
    cdef const int32_t[:, ::1] class_entries
    # The probability of the terminal given the tag.
    cdef const float[::1] entry_share
    cdef const float[:, ::1] class_share

    def __init__(self, lexicon, weights, items):
        self.weights, self.first_state, self.tags, self.room = weights, items.first_state, items.symbol, items.room
        self.class_of, self.tag_of = ints(lexicon.class_of), ints(lexicon.tag)
        self.class_entries = ints(lexicon.class_entries)
        self.n_tags, self.n_terminals = lexicon.class_entries.shape[1], len(lexicon.class_of)
        self.shared_entries = lexicon.class_entries.max() + 1
        self.entries = order = ints(lexicon.terminal.argsort(kind="stable"))
        self.first_entry = ints(lexicon.terminal[order].searchsorted(np.arange(self.n_terminals + 1)))
        counts = lexicon.counts + lexicon.class_counts[lexicon.class_of[lexicon.terminal], lexicon.tag]
        self.entry_share = (counts / lexicon.tag_totals[lexicon.tag]).astype(np.float32)
        self.class_share = (lexicon.class_counts / lexicon.tag_totals).astype(np.float32, "C")
        self.totals = np.ones(items.states)

    def vectors(self, terminals):
        """[terminal, leaf]: the probability of the one given the other, with zeros up to the items' room."""
        result = np.zeros((len(terminals), self.room), np.float32)
        cdef float[:, ::1] vectors = result
        cdef int place, terminal, word_class, tag, at
        for place, terminal in enumerate(terminals):
            word_class = self.class_of[terminal]
            for tag in range(self.n_tags):
                self.write(
                    &vectors[place, 0], tag, self.class_entries[word_class, tag], self.class_share[word_class, tag]
                )
            for at in range(self.first_entry[terminal], self.first_entry[terminal + 1]):
                tag = self.tag_of[self.entries[at]]
                self.write(&vectors[place, 0], tag, self.entries[at], self.entry_share[self.entries[at]])
        return result

    cdef inline void write(self, float* vector, int tag, int entry, float share) noexcept:
        cdef int first = self.first_state[tag], state
        for state in range(self.first_state[tag + 1] - first):
            vector[first + state] = share * self.weights[entry, state]

    def of(self, terminals):
        return self.vectors(terminals)[:, :len(self.tags)].astype(float)

    def emitted(self, const double[:, ::1] leaves):
        """Each terminal's probability, for one row of expected leaves."""
        result = np.empty(self.n_terminals)
        cdef double[::1] probability = result
        cdef Scratch scratch = Scratch()
        cdef Expected expected = self.make_room(scratch)
        cdef float[LANES] lanes
        cdef int terminal
        with nogil:
            self.expect(expected, leaves, 0)
            for terminal in range(self.n_terminals):
                f32_store(lanes, self.probability(expected, terminal))
                probability[terminal] = max(lanes[0], 0)
        return result

    def entropy(self, const double[:, ::1] leaves):
        result = np.zeros(leaves.shape[0] + LANES)
        cdef double[::1] bits = result
        cdef Scratch scratch = Scratch()
        cdef Expected expected = self.make_room(scratch)
        cdef int first
        cdef unsigned state
        for first in range(0, leaves.shape[0], 16):
            check()
            with nogil:
                state = simd_flush_to_zero()
                self.expect(expected, leaves, first)
                self.add_bits(expected, &bits[first])
                simd_restore(state)
        return result[:leaves.shape[0]]

    cdef Expected make_room(self, Scratch scratch) except *:
        cdef Buffer buffer = Buffer(NULL, 0, 0)
        cdef size_t vectors = self.room + self.shared_entries + self.class_entries.shape[0]
        cdef float* room = <float*>reserve_aligned(scratch, &buffer, vectors * LANES * sizeof(float))
        return Expected(room, room + self.room * LANES, room + (self.room + self.shared_entries) * LANES)

    cdef void expect(self, Expected expected, const double[:, ::1] leaves, int first) noexcept nogil:
        """For the prefixes from `first` on."""
        cdef Py_ssize_t lane, leaf, entry, word_class, tag
        cdef F32x16 total
        memset(expected.leaves, 0, self.room * LANES * sizeof(float))
        for lane in range(min(LANES, leaves.shape[0] - first)):
            for leaf in range(leaves.shape[1]):
                expected.leaves[leaf * LANES + lane] = <float>leaves[first + lane, leaf]
        for entry in range(self.shared_entries):
            f32_store(expected.of_entry + entry * LANES, self.weighted(expected.leaves, entry))
        for word_class in range(self.class_entries.shape[0]):
            total = f32_fill(0)
            for tag in range(self.n_tags):
                total = f32_mul_add(
                    f32_load(expected.of_entry + self.class_entries[word_class, tag] * LANES),
                    f32_fill(self.class_share[word_class, tag]),
                    total,
                )
            f32_store(expected.of_class + word_class * LANES, total)

    cdef inline F32x16 weighted(self, const float* leaves, Py_ssize_t entry) noexcept nogil:
        """Four states at a time: past a tag's states, its entries have zeros."""
        cdef int tag = self.tag_of[entry], state
        cdef const float* weights = &self.weights[entry, 0]
        cdef F32x16 even = f32_fill(0), odd = f32_fill(0)
        simd_prefetch(weights + ENTRIES_AHEAD * self.weights.shape[1])
        simd_prefetch(weights + ENTRIES_AHEAD * self.weights.shape[1] + LANES)
        leaves += self.first_state[tag] * LANES
        for state in range(0, self.first_state[tag + 1] - self.first_state[tag], 4):
            even = f32_mul_add(f32_load(leaves), f32_fill(weights[state]), even)
            odd = f32_mul_add(f32_load(leaves + LANES), f32_fill(weights[state + 1]), odd)
            even = f32_mul_add(f32_load(leaves + 2 * LANES), f32_fill(weights[state + 2]), even)
            odd = f32_mul_add(f32_load(leaves + 3 * LANES), f32_fill(weights[state + 3]), odd)
            leaves += 4 * LANES
        return f32_add(even, odd)

    cdef inline F32x16 probability(self, Expected expected, Py_ssize_t terminal) noexcept nogil:
        cdef Py_ssize_t word_class = self.class_of[terminal], at, entry, tag
        cdef F32x16 total = f32_load(expected.of_class + word_class * LANES), replaced
        for at in range(self.first_entry[terminal], self.first_entry[terminal + 1]):
            entry = self.entries[at]
            tag = self.tag_of[entry]
            replaced = f32_load(expected.of_entry + self.class_entries[word_class, tag] * LANES)
            total = f32_mul_add(replaced, f32_fill(-self.class_share[word_class, tag]), total)
            total = f32_mul_add(self.weighted(expected.leaves, entry), f32_fill(self.entry_share[entry]), total)
        return total

    cdef void add_bits(self, Expected expected, double* bits) noexcept nogil:
        cdef float[TERMINALS_AT_ONCE * LANES] terms
        cdef F32x16 total
        cdef int first = 0, count, at
        while first < self.n_terminals:
            count = min(TERMINALS_AT_ONCE, self.n_terminals - first)
            for at in range(count):
                f32_store(terms + at * LANES, self.probability(expected, first + at))
            for at in range(count * LANES):
                terms[at] = entropy_term(terms[at])
            total = f32_fill(0)
            for at in range(count):
                total = f32_add(total, f32_load(terms + at * LANES))
            f32_store(terms, total)
            for at in range(LANES):
                bits[at] += terms[at]
            first += count
