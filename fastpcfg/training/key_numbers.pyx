"""Numbering keys that are too far apart for a table of all possible ones."""

from libc.stdint cimport int64_t, uint64_t

from fastpcfg.kernels.interrupt cimport tick

import numpy as np

ctypedef fused Key:
    int
    int64_t


cdef inline size_t slot_for(const int[::1] slots, const int64_t[::1] keys, int64_t key, int bits) noexcept nogil:
    cdef size_t at = <uint64_t>key * 0x9E3779B97F4A7C15ULL >> (64 - bits)
    while slots[at] >= 0 and keys[slots[at]] != key:
        at = (at + 1) & ((<size_t>1 << bits) - 1)
    return at


def first_seen(const Key[::1] given):
    """Each key's number, in the order of first appearance, and the key of each number."""
    numbers, found = np.empty(given.shape[0], np.int32), np.empty(0, np.int64)
    cdef int[::1] number = numbers, slots
    cdef int64_t[::1] keys
    cdef Py_ssize_t done = 0, count = 0, known
    cdef long long work = 0
    cdef int bits = 12
    cdef size_t slot
    while done < given.shape[0]:
        bits += 2 if bits < 20 else 1
        found = np.concatenate((found, np.empty((<size_t>1 << (bits - 1)) - count, np.int64)))
        slots, keys = np.full(<size_t>1 << bits, -1, np.int32), found
        with nogil:
            for known in range(count):
                slots[slot_for(slots, keys, keys[known], bits)] = known
            while done < given.shape[0] and count < keys.shape[0]:
                slot = slot_for(slots, keys, given[done], bits)
                if slots[slot] < 0:
                    slots[slot], keys[count] = count, given[done]
                    count += 1
                number[done] = slots[slot]
                done += 1
                tick(&work, 10)
    return numbers, found[:count]
