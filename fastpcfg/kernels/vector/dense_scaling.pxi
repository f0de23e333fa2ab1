# A cell holds weights below 1, and has a power of two of its own. fastpcfg/dense/scaling.py says why that is safe.

cdef enum:
    EMPTY = -(1 << 28)  # the exponent of a cell of zeros


cdef inline double power_of_two(int exponent) noexcept nogil:
    cdef uint64_t bits = <uint64_t>max(exponent + 1023, 0) << 52
    cdef double power
    memcpy(&power, &bits, sizeof(power))
    return power


cdef inline int share_exponent(floating* factors, const int* exponents, Py_ssize_t splits) noexcept nogil:
    """The greatest of the splits' exponents, and the factor that brings each split to it."""
    cdef int greatest = EMPTY
    cdef Py_ssize_t split
    for split in range(splits):
        greatest = max(greatest, exponents[split])
    for split in range(splits):
        factors[split] = <floating>power_of_two(exponents[split] - greatest)
    return greatest


cdef inline bint settle(floating* cell, int* exponent, Py_ssize_t size, double faint, bint upper) noexcept nogil:
    """Scales a new cell. Returns whether it had a faint weight, which becomes an upper bound or 0."""
    cdef floating greatest = 0, factor
    cdef Py_ssize_t symbol
    cdef bint bounded = False
    cdef int shift
    for symbol in range(size):
        if cell[symbol] < faint:
            cell[symbol], bounded = <floating>(2 * faint * upper), True
        greatest = max(greatest, cell[symbol])
    frexp(greatest, &shift)
    factor = <floating>power_of_two(-shift)
    for symbol in range(size):
        cell[symbol] *= factor
    exponent[0] = exponent[0] + shift if greatest > 0 else EMPTY
    return bounded


cdef inline void unsettle(
    floating* out, const floating* outside, const floating* cell, int shift, Py_ssize_t size
) noexcept nogil:
    """The outside weights of a cell as it was before `settle`. What cannot be built gets none."""
    cdef floating factor = <floating>power_of_two(min(-shift, 1023))
    cdef Py_ssize_t symbol
    for symbol in range(size):
        out[symbol] = outside[symbol] * factor if cell[symbol] > 0 else 0
