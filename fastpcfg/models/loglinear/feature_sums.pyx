"""Hashed features and their weights."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, uint32_t

import numpy as np


def hashed(
    const int32_t[:, ::1] tokens,
    const int32_t[:, ::1] anchors,
    const int32_t[:, ::1] parts,
    const int32_t[::1] keys,
    uint32_t size,
):
    """[item, template]: a place in a table whose size is a power of two, shifted by the item's key.

    A part (template, anchor, offset, column) reads `tokens[anchors[item, anchor] + offset, column]`, or
    with the column -1, the anchor itself. A template's parts are together, and any number may name it.
    """
    cdef Py_ssize_t item, k, count = parts.shape[0], at
    result = np.empty((anchors.shape[0], len(np.unique(np.asarray(parts)[:, 0]))), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef uint32_t state, value
    with nogil:
        for item in range(anchors.shape[0]):
            at, state = 0, 0
            for k in range(count):
                value = anchors[item, parts[k, 1]]
                if parts[k, 3] >= 0:
                    value = tokens[<int32_t>value + parts[k, 2], parts[k, 3]]
                state = (state + value + <uint32_t>parts[k, 0]) * 2654435761u
                state ^= state >> 15
                if k + 1 == count or parts[k + 1, 0] != parts[k, 0]:
                    out[item, at] = ((state * 2246822519u >> 8) + <uint32_t>keys[item]) & (size - 1)
                    at, state = at + 1, 0
    return result


def sum_weights(const float[::1] weights, const int32_t[:, ::1] places):
    """weights[places].sum(axis=1)"""
    result = np.zeros(places.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t item, k
    cdef double total
    with nogil:
        for item in range(places.shape[0]):
            total = 0
            for k in range(places.shape[1]):
                total += weights[places[item, k]]
            out[item] = total
    return result


def spread_slopes(float[::1] gradient, const int32_t[:, ::1] places, const double[::1] slopes):
    """Adds to the gradient of the weights of `sum_weights`."""
    cdef Py_ssize_t item, k
    with nogil:
        for item in range(places.shape[0]):
            if not -1e-5 < slopes[item] < 1e-5:
                for k in range(places.shape[1]):
                    gradient[places[item, k]] += <float>slopes[item]


def descend(float[::1] weights, float[::1] squares, float[::1] gradient, float rate, float penalty):
    """An AdaGrad step with an implicit one for a Gaussian prior. Clears the gradient."""
    cdef Py_ssize_t k
    cdef float stiffness
    with nogil:
        for k in range(weights.shape[0]):
            squares[k] += gradient[k] * gradient[k]
            stiffness = sqrtf(squares[k]) / rate
            weights[k] = (stiffness * weights[k] - gradient[k]) / (stiffness + penalty)
            gradient[k] = 0
