"""Interpolated distributions over events, stored under 64-bit hashes of their contexts."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

import numpy as np

LEVELS = MAX_LEVELS

# A key is a sum of fields times these. They are part of the model file's format.
cdef uint64_t FACTORS[<int>FIELDS]


cdef uint64_t scrambled(uint64_t value) noexcept nogil:
    value = (value + 1) * 0x9E3779B97F4A7C15ULL
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL
    return value ^ value >> 31


for index in range(<int>FIELDS):
    FACTORS[index] = scrambled(index) | 1


cdef Level level_of(int outcome, int64_t mask) noexcept:
    cdef Level level
    cdef int field
    level.salt, level.size = scrambled((mask + 1) * FIELDS + outcome), 0
    for field in range(<int>FIELDS):
        if mask >> field & 1:
            level.fields[level.size] = field
            level.size += 1
    return level


cdef inline uint64_t context_key(const Level* level, const int32_t* event) noexcept nogil:
    cdef uint64_t key = level.salt
    cdef int at
    for at in range(level.size):
        key += FACTORS[level.fields[at]] * <uint64_t>(event[level.fields[at]] + 2)
    return key


cdef inline uint64_t outcome_term(int outcome, const int32_t* event) noexcept nogil:
    return FACTORS[outcome] * <uint64_t>(event[outcome] + 2)


def keys_of(const int32_t[:, ::1] events, int outcome, int64_t mask, bint with_outcome):
    """The key of each event's context, which is the fields in the mask, or of its outcome there."""
    result = np.empty(len(events), np.uint64)
    cdef uint64_t[::1] keys = result
    cdef Level level = level_of(outcome, mask)
    cdef Py_ssize_t row
    with nogil:
        for row in range(events.shape[0]):
            keys[row] = context_key(&level, &events[row, 0]) + with_outcome * outcome_term(outcome, &events[row, 0])
    return result


def numbered(const uint64_t[::1] keys):
    """Numbers the distinct keys as they come: each key's number, and the first place of each number."""
    cdef int bits = int(3 * len(keys) // 2 + 1).bit_length(), count = 0
    numbers, places = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    cdef int32_t[::1] number = numbers, place = places, slots = np.full(1 << bits, -1, np.int32)
    cdef uint64_t[::1] known = np.empty(len(keys), np.uint64)
    cdef Py_ssize_t row, slot
    with nogil:
        for row in range(keys.shape[0]):
            slot = keys[row] >> 64 - bits
            while slots[slot] >= 0 and known[slots[slot]] != keys[row]:
                slot = (slot + 1) & (slots.shape[0] - 1)
            if slots[slot] < 0:
                slots[slot], known[count], place[count] = count, keys[row], row
                count += 1
            number[row] = slots[slot]
    return numbers, places[:count]


def distance_classes(const int32_t[::1] words):
    result = np.empty(len(words), np.int32)
    cdef int32_t[::1] classes = result
    cdef Py_ssize_t row
    for row in range(words.shape[0]):
        classes[row] = distance_class(words[row])
    return result


@cython.final
cdef class EventTable:
    """One distribution. `keys` are sorted, and `masks` go from the widest context to the narrowest.

    A context's value is the share that it leaves to the level before, and an outcome's is its own share.
    """

    def __init__(self, int outcome, masks, const uint64_t[::1] keys, const float[::1] values):
        cdef int bits = max(len(keys), 1).bit_length()
        cdef int32_t[::1] first = np.zeros((1 << bits) + 1, np.int32)
        cdef Py_ssize_t at
        self.outcome, self.n_levels, self.shift = outcome, len(masks), 64 - bits
        for at in range(self.n_levels):
            self.levels[at] = level_of(outcome, masks[at])
        self.whole = level_of(outcome, np.bitwise_or.reduce(masks))
        for at in range(keys.shape[0]):
            first[(keys[at] >> self.shift) + 1] += 1
        for at in range(1, first.shape[0]):
            first[at] += first[at - 1]
        self.arrays, self.first, self.size = (keys, values, first), &first[0], len(keys)
        if len(keys):
            self.keys, self.values = &keys[0], &values[0]

    cdef uint64_t signature(self, const int32_t* event) noexcept nogil:
        """A hash of all the fields that the event's probability depends on."""
        return context_key(&self.whole, event) + outcome_term(self.outcome, event)

    cdef double probability(self, const int32_t* event, double base) noexcept nogil:
        # Each step is taken for all keys before the next, so that their cache misses overlap.
        cdef uint64_t wanted[2 * MAX_LEVELS]
        cdef uint64_t found[2 * MAX_LEVELS]
        cdef float value[2 * MAX_LEVELS]
        cdef int32_t place[2 * MAX_LEVELS]
        cdef uint64_t term = outcome_term(self.outcome, event)
        cdef int at
        if not self.size:
            return base
        for at in range(self.n_levels):
            wanted[2 * at] = context_key(self.levels + at, event)
            wanted[2 * at + 1] = wanted[2 * at] + term
        for at in range(2 * self.n_levels):
            place[at] = min(self.first[wanted[at] >> self.shift], self.size - 1)
        for at in range(2 * self.n_levels):
            found[at], value[at] = self.keys[place[at]], self.values[place[at]]
        for at in range(2 * self.n_levels):
            while found[at] < wanted[at] and place[at] + 1 < self.size:
                place[at] += 1
                found[at], value[at] = self.keys[place[at]], self.values[place[at]]
        for at in range(0, 2 * self.n_levels, 2):
            if found[at] == wanted[at]:
                base = (found[at + 1] == wanted[at + 1]) * value[at + 1] + value[at] * base
        return base

    def probabilities(self, const int32_t[:, ::1] events, const double[::1] base):
        """`base` is the probability of each event's outcome before any context is known."""
        return np.array([self.probability(&events[row, 0], base[row]) for row in range(len(events))])
