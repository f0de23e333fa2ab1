"""The edges of a forest, as forest/hypergraph.py describes them."""

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy


cdef enum:
    STAY = -1
    WORD = -2


cdef struct Edge:
    int32_t rule, left, right


cdef inline float power_of_two(int exponent) noexcept nogil:
    """Exact from -126 to 127, and 0 below that."""
    cdef uint32_t bits = <uint32_t>max(exponent + 127, 0) << 23
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline int exponent_of(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return <int>(bits >> 23) - 127
