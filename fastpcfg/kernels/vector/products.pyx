"""Stacks of matrix products in log space, where a product of weights is a sum of scores."""

from libc.math cimport INFINITY, exp, log

from fastpcfg.kernels.interrupt cimport tick

import numpy as np


cdef inline void raise_row(double* best, double score, const double* row, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t column
    cdef double candidate
    for column in range(size):
        candidate = score + row[column]
        best[column] = candidate if candidate > best[column] else best[column]


def max_matmul(const double[:, :, :] left, const double[:, :, ::1] right):
    """For each pair of matrices, the greatest left[i, k] + right[k, j] over k."""
    cdef Py_ssize_t inner = left.shape[2], columns = right.shape[2], matrix, row, k
    if right.shape[0] != left.shape[0] or right.shape[1] != inner:
        raise ValueError("the matrices do not fit each other")
    result = np.full((left.shape[0], left.shape[1], columns), -INFINITY)
    if result.size == 0:
        return result
    cdef double[:, :, ::1] out = result
    cdef long long work = 0
    with nogil:
        for matrix in range(left.shape[0]):
            for row in range(left.shape[1]):
                tick(&work, inner * columns)
                for k in range(inner):
                    raise_row(&out[matrix, row, 0], left[matrix, row, k], &right[matrix, k, 0], columns)
    return result


def log_dots(
    const double[:, :, :] left, const double[:, :, :] right, const Py_ssize_t[:, :] places,
    const double[:, :, :] left_slopes=None, const double[:, :, :] right_slopes=None,
):
    """For each (matrix, i, j) in `places`, the log-sum-exp of left[i, k] + right[k, j] over k, and its slope."""
    cdef Py_ssize_t inner = left.shape[2], place, matrix, row, column, k
    scores, slopes = np.empty(places.shape[0]), np.zeros(places.shape[0])
    cdef double[::1] score = scores, slope = slopes
    cdef bint sloped = left_slopes is not None
    cdef double best, total, gap, weight
    cdef long long work = 0
    with nogil:
        for place in range(places.shape[0]):
            tick(&work, 4 * inner)
            matrix, row, column = places[place, 0], places[place, 1], places[place, 2]
            best, total = -INFINITY, 0
            for k in range(inner):
                best = max(best, left[matrix, row, k] + right[matrix, k, column])
            for k in range(inner if best > -INFINITY else 0):
                gap = left[matrix, row, k] + right[matrix, k, column] - best
                if gap > -700:
                    weight = exp(gap)
                    total += weight
                    if sloped:
                        slope[place] += weight * (left_slopes[matrix, row, k] + right_slopes[matrix, k, column])
            score[place] = best + log(total)
            slope[place] /= max(total, 1.0)
    return scores, slopes
