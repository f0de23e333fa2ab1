"""Prefix probabilities under a latent grammar, with nothing pruned: an inside chart, then a forward pass.

models/latent/rule_rows.py lays the grammar out, and says what items, blocks and groups are. Each vector of
float32 has a power of two beside it. Sums run in an order that does not depend on the sentence's length,
so no later word changes a bit of a prefix's probability.
"""

from libc.math cimport INFINITY, M_LN2, exp, ldexp, log
from libc.string cimport memcpy, memset

from fastpcfg.kernels.edges cimport exponent_of, power_of_two
from fastpcfg.kernels.inputs cimport any_pointer, cell_of, int_pointer
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve_aligned
from fastpcfg.kernels.simd cimport (
    SIMD_ONE_REGISTER, F32x16, f32_add, f32_fill, f32_greatest, f32_load, f32_max, f32_mul, f32_mul_add, f32_store,
    f32_sum, simd_flush_to_zero, simd_restore,
)

import numpy as np


cdef extern from "inlining.h":
    pass


cdef extern from "simd_halves.h" nogil:
    F32x16 f32_load_halves(const float* low, const float* high)
    void f32_store_folded(float* to, F32x16)


cdef enum:
    LANES = 16
    TILE = 8  # spans of one width that share a pass over the weights
    # A vector's greatest value is near this power of two, which leaves more room below, and enough for products.
    PEAK = 32
    DEAD = -(1 << 28)  # the exponent of a vector of zeros

include "latent_prefixes_rows.pxi"
include "latent_prefixes_inside.pxi"
include "latent_prefixes_forward.pxi"


cdef class PrefixPass:
    """Room for one sentence at a time, which is kept for the next."""

    cdef InsideSpans spans
    cdef Goals goals

    def __init__(self, PrefixTables tables):
        self.spans = InsideSpans(tables)
        self.goals = Goals(self.spans)

    def costs(self, const float[:, ::1] emissions, double[:, ::1] leaves=None):
        """Minus the log of the weight of each prefix, from the empty one on, and then of the whole sentence.

        `emissions` is [word, state of a tag], in whole vectors. `leaves` has rows for the last prefixes, and is
        filled with the probability of each such state at the next word.
        """
        cdef int length = emissions.shape[0]
        costs = np.full(length + 2, INFINITY)
        cdef double[::1] cost = costs
        cdef unsigned state = simd_flush_to_zero()
        try:
            with nogil:
                self.spans.fill(&emissions[0, 0] if length else NULL, length)
                if leaves is None:
                    self.goals.follow(&cost[0], NULL, length + 1)
                else:
                    self.goals.follow(&cost[0], &leaves[0, 0], length + 1 - leaves.shape[0])
        finally:
            simd_restore(state)
        return costs
