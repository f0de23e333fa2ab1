cimport cython
from libc.stdint cimport int32_t, uint64_t

from fastpcfg.kernels.memory cimport Buffer


cdef enum:
    FIELDS = 7


cdef struct Feature:
    int32_t fields[FIELDS]  # a template, and the symbols that fill it


cdef struct Slot:
    uint64_t key  # 0 if the slot is free
    Py_ssize_t number


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef inline uint64_t key_of(const Feature* feature) noexcept nogil:
    cdef uint64_t key = mix(0x243F6A8885A308D3ULL, feature.fields[0])
    cdef int at
    for at in range(1, FIELDS, 2):
        key = mix(key, <uint64_t>feature.fields[at] << 32 | <uint64_t>feature.fields[at + 1])
    return key | 1


cdef inline Slot* slot_for(Slot* slots, int bits, uint64_t key) noexcept nogil:
    """The slot that holds the key, or the free one that would."""
    cdef uint64_t at = key >> (64 - bits)
    while slots[at].key != 0 and slots[at].key != key:
        at = (at + 1) & ((1ULL << bits) - 1)
    return &slots[at]


@cython.final
cdef class FeatureTable:
    cdef Slot* slots
    cdef int bits
    cdef Buffer room
    cdef Feature* features
    cdef readonly Py_ssize_t size
    cdef int resize(self, int bits) except -1 nogil
    cdef Py_ssize_t add(self, uint64_t key, const Feature* feature) except -1 nogil


cdef inline Py_ssize_t find(FeatureTable table, uint64_t key) noexcept nogil:
    """The key's number, or -1."""
    cdef Slot* slot = slot_for(table.slots, table.bits, key)
    return slot.number if slot.key else -1
