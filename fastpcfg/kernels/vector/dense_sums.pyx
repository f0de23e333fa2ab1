"""Inside and outside sums over dense arrays of scores, in single or double precision.

fastpcfg.dense makes every array that these functions see, so they check no shapes.
"""

from cython cimport floating
from libc.math cimport INFINITY, M_LN2, M_LOG2E, NAN, ceil, frexp, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fastpcfg.kernels cimport simd
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.simd cimport F32x16, F64x8

import numpy as np


cdef extern from *:
    """
    /* The tiles of a matrix product are fast only where their sizes are known. */
    #if defined(__GNUC__) && defined(__OPTIMIZE__)
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    """


include "dense_vectors.pxi"
include "dense_matrices.pxi"
include "dense_scaling.pxi"
include "dense_rules.pxi"
include "dense_ranks.pxi"
include "dense_labels.pxi"
include "dense_spans.pxi"
