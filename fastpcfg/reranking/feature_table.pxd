cimport cython
from libc.stdint cimport int32_t, uint64_t

from fastpcfg.kernels.item_table cimport ItemTable, find_item
from fastpcfg.kernels.memory cimport Buffer, Scratch


cdef enum:
    FIELDS = 7


cdef struct Feature:
    int32_t fields[FIELDS]  # a template, and the symbols that fill it


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef inline uint64_t key_of(const Feature* feature) noexcept nogil:
    cdef uint64_t key = mix(0x243F6A8885A308D3ULL, feature.fields[0])
    cdef int at
    for at in range(1, FIELDS, 2):
        key = mix(key, <uint64_t>feature.fields[at] << 32 | <uint64_t>feature.fields[at + 1])
    return key | 1


@cython.final
cdef class FeatureTable(Scratch):
    cdef ItemTable numbers
    cdef Buffer room
    cdef Feature* features
    cdef readonly Py_ssize_t size
    cdef Py_ssize_t add(self, uint64_t key, const Feature* feature) except -1 nogil


cdef inline Py_ssize_t find(FeatureTable table, uint64_t key) noexcept nogil:
    """The key's number, or -1."""
    return find_item(&table.numbers, 0, <int>(key >> 32), <int>key)
