"""The entropy of the next word, from the leaves that are expected and the rules that take a word."""

from libc.stdint cimport int32_t

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.simd cimport (
    F64x8, f64_add, f64_fill, f64_load, f64_mul, f64_store, simd_flush_to_zero, simd_restore,
)

import numpy as np

include "entropy_terms.pxi"


cdef enum:
    LANES = 8  # prefixes at a time
    ROWS_AT_ONCE = 64


def entropies(
    const double[:, ::1] leaves, const int32_t[::1] first, const int32_t[::1] leaf, const double[::1] weight,
    const double[::1] sizes,
):
    """For each row of leaves. Row r of the lexicon has the entries first[r]:first[r + 1], for sizes[r] tokens."""
    cdef Py_ssize_t prefixes = leaves.shape[0], groups = (prefixes + LANES - 1) // LANES, group, row, count, at, entry
    padded, result = np.zeros((groups * LANES, leaves.shape[1] + 1)), np.zeros(groups * LANES)
    padded[:prefixes, :leaves.shape[1]] = leaves
    cdef double[:, :, ::1] expected = padded.reshape(groups, LANES, -1).transpose(0, 2, 1).copy()
    cdef double[::1] bits = result
    cdef double[ROWS_AT_ONCE * LANES] terms
    cdef F64x8 probability, total
    cdef long long work = 0
    cdef unsigned state = simd_flush_to_zero()
    try:
        with nogil:
            for group in range(groups):
                row, total = 0, f64_fill(0)
                while row < sizes.shape[0]:
                    count = min(ROWS_AT_ONCE, sizes.shape[0] - row)
                    for at in range(count):
                        probability = f64_fill(0)
                        for entry in range(first[row + at], first[row + at + 1]):
                            probability = weighted(probability, &expected[group, leaf[entry], 0], weight[entry])
                        f64_store(terms + at * LANES, probability)
                    for at in range(count * LANES):
                        terms[at] = entropy_term(terms[at])
                    for at in range(count):
                        total = weighted(total, terms + at * LANES, sizes[row + at])
                    row += count
                f64_store(&bits[group * LANES], total)
                tick(&work, 4 * leaf.shape[0])
    finally:
        simd_restore(state)
    return result[:prefixes]


cdef inline F64x8 weighted(F64x8 total, const double* values, double weight) noexcept nogil:
    return f64_add(total, f64_mul(f64_load(values), f64_fill(weight)))
