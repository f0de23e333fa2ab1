from cython cimport floating
from libc.math cimport M_LOG2E
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline floating entropy_term(floating value) noexcept nogil:
    """-value * log2(|value|), by the series of atanh, in a form that vectorizes. 0 gives 0."""
    # Adding the bits from the root of a half up to 1 puts the mantissa between that root and its double.
    cdef uint32_t short_bits
    cdef uint64_t bits, exponent_bits
    cdef floating exponent, mantissa, ratio, series = 0, one = 1
    cdef int term
    if floating is float:
        memcpy(&short_bits, &value, 4)
        short_bits = (short_bits & 0x7FFFFFFFU) + (0x3F800000U - 0x3F3504F3U)
        exponent, short_bits = <int>(short_bits >> 23) - 127, (short_bits & 0x7FFFFFU) + 0x3F3504F3U
        memcpy(&mantissa, &short_bits, 4)
    else:
        memcpy(&bits, &value, 8)
        bits = (bits & 0x7FFFFFFFFFFFFFFFULL) + (0x3FF0000000000000ULL - 0x3FE6A09E667F3BCDULL)
        # Few instruction sets convert 64-bit integers, so the exponent is made the low bits of 2 ** 52.
        exponent_bits = bits >> 52 | 0x4330000000000000ULL
        bits = (bits & 0xFFFFFFFFFFFFFULL) + 0x3FE6A09E667F3BCDULL
        memcpy(&mantissa, &bits, 8)
        memcpy(&exponent, &exponent_bits, 8)
        exponent -= 4503599627370496.0 + 1023
    ratio = (mantissa - one) / (mantissa + one)
    for term in range(7 if floating is float else 19, 0, -2):
        series = series * (ratio * ratio) + one / <floating>term
    return -value * (exponent + <floating>(2 * M_LOG2E) * ratio * series)
