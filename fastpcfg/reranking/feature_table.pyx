"""Numbers features in the order in which they are first seen. Two are the same if their 63-bit keys are."""

cimport cython
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from fastpcfg.kernels.memory cimport release, reserve

import numpy as np

WIDTH = FIELDS


@cython.final
cdef class FeatureTable:
    def __cinit__(self, const int32_t[:, ::1] rows=None):
        cdef Py_ssize_t at, count = 0 if rows is None else len(rows)
        if count and rows.shape[1] != FIELDS:
            raise ValueError(f"a feature has {FIELDS} fields")
        self.resize(max(int(2 * count).bit_length(), 8))
        for at in range(count):
            self.add(key_of(<const Feature*>&rows[at, 0]), <const Feature*>&rows[at, 0])

    def __dealloc__(self):
        free(self.slots)
        release(&self.room)

    cdef int resize(self, int bits) except -1 nogil:
        cdef Slot* slots = <Slot*>calloc(1ULL << bits, sizeof(Slot))
        cdef Py_ssize_t at
        if slots == NULL:
            with gil:
                raise MemoryError("no room for the table of features")
        for at in range(1LL << self.bits if self.slots else 0):
            if self.slots[at].key:
                slot_for(slots, bits, self.slots[at].key)[0] = self.slots[at]
        free(self.slots)
        self.slots, self.bits = slots, bits
        return 0

    cdef Py_ssize_t add(self, uint64_t key, const Feature* feature) except -1 nogil:
        """The key's number, which is `size - 1` afterwards if it is new."""
        cdef Slot* slot = slot_for(self.slots, self.bits, key)
        if slot.key:
            return slot.number
        self.features = <Feature*>reserve(&self.room, (self.size + 1) * sizeof(Feature))
        self.features[self.size], slot[0] = feature[0], Slot(key, self.size)
        self.size += 1
        if 2 * self.size > 1LL << self.bits:
            self.resize(self.bits + 1)
        return self.size - 1

    def number(self, tuple fields, bint growing):
        """A feature's number. If it is new, it is added when `growing`, and otherwise has -1."""
        cdef Feature feature
        feature.fields = (fields + (0,) * FIELDS)[:FIELDS]
        return self.add(key_of(&feature), &feature) if growing else find(self, key_of(&feature))

    def rows(self):
        result = np.empty((self.size, FIELDS), np.int32)
        cdef int32_t[:, ::1] out = result
        if self.size:
            memcpy(&out[0, 0], self.features, self.size * sizeof(Feature))
        return result
