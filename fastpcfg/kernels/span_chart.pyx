"""CKY over one score a span. Arrays are [first word, last word], and only the upper triangle counts."""

from libc.math cimport INFINITY

from fastpcfg.kernels.interrupt cimport tick

import numpy as np


def best_splits(const double[:, ::1] scores):
    """The score of the best binary tree, and the last word of each span's best left child."""
    cdef Py_ssize_t size = scores.shape[0], first, last, split, chosen
    # The lower triangle mirrors the upper, so that both halves of a split are read along a row.
    cdef double[:, ::1] chart = np.empty((size, size))
    splits = np.zeros((size, size), np.intp)
    cdef Py_ssize_t[:, ::1] best_split = splits
    cdef double best, score
    cdef long long work = 0
    with nogil:
        for last in range(size):
            chart[last, last] = scores[last, last]
            for first in range(last - 1, -1, -1):
                tick(&work, 8 * (last - first))
                best, chosen = -INFINITY, first
                for split in range(first, last):
                    score = chart[first, split] + chart[last, split + 1]
                    if score > best:
                        best, chosen = score, split
                chart[first, last] = chart[last, first] = best + scores[first, last]
                best_split[first, last] = chosen
    return chart[0, size - 1] if size else -INFINITY, splits
