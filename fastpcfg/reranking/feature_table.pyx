"""Numbers features in the order in which they are first seen. Two are the same if their 63-bit keys are."""

cimport cython
from libc.string cimport memcpy

from fastpcfg.kernels.item_table cimport NO_ITEM, claim_item, clear_items
from fastpcfg.kernels.memory cimport reserve

import numpy as np

WIDTH = FIELDS


@cython.final
cdef class FeatureTable(Scratch):
    def __cinit__(self, const int32_t[:, ::1] rows=None):
        cdef Py_ssize_t at, count = 0 if rows is None else len(rows)
        if count and rows.shape[1] != FIELDS:
            raise ValueError(f"a feature has {FIELDS} fields")
        clear_items(self, &self.numbers, max(int(2 * count).bit_length(), 8))
        for at in range(count):
            self.add(key_of(<const Feature*>&rows[at, 0]), <const Feature*>&rows[at, 0])

    cdef Py_ssize_t add(self, uint64_t key, const Feature* feature) except -1 nogil:
        """The key's number, which is `size - 1` afterwards if it is new."""
        cdef int* number = claim_item(self, &self.numbers, 0, <int>(key >> 32), <int>key)
        if number[0] == NO_ITEM:
            self.features = <Feature*>reserve(self, &self.room, (self.size + 1) * sizeof(Feature))
            self.features[self.size], number[0] = feature[0], self.size
            self.size += 1
        return number[0]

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
