# Vector arithmetic that reads the same in both precisions. An argument named `kind` gives only its type.

ctypedef fused Vector:
    F32x16
    F64x8

cdef enum:
    VECTOR_BYTES = 64

# Adding this rounds a double to a whole number, and leaves that in the lowest bits with the bias of an exponent.
cdef double DOUBLE_ROUNDER = 6755399441055744.0 + 1023
cdef double SINGLE_ROUNDER = 12582912.0 + 127
cdef double[13] INVERSE_FACTORIALS = [
    1, 1, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0, 1 / 40320.0, 1 / 362880.0,
    1 / 3628800.0, 1 / 39916800.0, 1 / 479001600.0,
]


cdef inline Vector load(const Vector* kind, const void* source) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_load(<const float*>source)
    else:
        return simd.f64_load(<const double*>source)


cdef inline void store(void* target, Vector value) noexcept nogil:
    if Vector is F32x16:
        simd.f32_store(<float*>target, value)
    else:
        simd.f64_store(<double*>target, value)


cdef inline Vector fill(const Vector* kind, double value) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_fill(<float>value)
    else:
        return simd.f64_fill(value)


cdef inline Vector add(Vector a, Vector b) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_add(a, b)
    else:
        return simd.f64_add(a, b)


cdef inline Vector mul(Vector a, Vector b) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_mul(a, b)
    else:
        return simd.f64_mul(a, b)


cdef inline Vector mul_add(Vector a, Vector b, Vector c) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_mul_add(a, b, c)
    else:
        return simd.f64_mul_add(a, b, c)


cdef inline Vector maximum(Vector a, Vector b) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_max(a, b)
    else:
        return simd.f64_max(a, b)


cdef inline double sum_lanes(Vector a) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_sum(a)
    else:
        return simd.f64_sum(a)


cdef inline double greatest_lane(Vector a) noexcept nogil:
    if Vector is F32x16:
        return simd.f32_greatest(a)
    else:
        return simd.f64_greatest(a)


cdef inline Vector exp_of(Vector x) noexcept nogil:
    """e to a power that is at most 0, as 2 ** whole * e ** rest. It is 0 below the normal numbers."""
    cdef Vector* kind = NULL
    cdef Vector biased, whole, rest, series, power
    cdef double rounder
    cdef int degree, term
    if Vector is F32x16:
        x, rounder, degree = simd.f32_max(simd.f32_fill(-88), x), SINGLE_ROUNDER, 7
    else:
        x, rounder, degree = simd.f64_max(simd.f64_fill(-709.1), x), DOUBLE_ROUNDER, 12
    biased = mul_add(x, fill(kind, M_LOG2E), fill(kind, rounder))
    whole = add(biased, fill(kind, -rounder))
    # log(2) in two parts, of which the first multiplies exactly.
    rest = mul_add(whole, fill(kind, 2.1219444005469058e-4), mul_add(whole, fill(kind, -0.693359375), x))
    series = fill(kind, INVERSE_FACTORIALS[degree])
    for term in range(degree - 1, -1, -1):
        series = mul_add(series, rest, fill(kind, INVERSE_FACTORIALS[term]))
    if Vector is F32x16:
        power = simd.f32_to_exponent(biased)
    else:
        power = simd.f64_to_exponent(biased)
    return mul(series, power)


cdef inline void exponentiate_vector(floating* weights, const floating* scores, floating shift) noexcept nogil:
    if floating is float:
        simd.f32_store(weights, exp_of(simd.f32_add(simd.f32_load(scores), simd.f32_fill(-shift))))
    else:
        simd.f64_store(weights, exp_of(simd.f64_add(simd.f64_load(scores), simd.f64_fill(-shift))))


cdef void exponentiate(floating* weights, const floating* scores, floating shift, Py_ssize_t size) noexcept nogil:
    """weights = exp(scores - shift), in place or not."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), whole = size - size % lanes, index
    cdef floating[16] rest
    for index in range(whole // lanes):
        exponentiate_vector(weights + index * lanes, scores + index * lanes, shift)
    if whole < size:
        memset(rest, 0, sizeof(rest))
        memcpy(rest, scores + whole, (size - whole) * sizeof(floating))
        exponentiate_vector(&rest[0], &rest[0], shift)
        memcpy(weights + whole, rest, (size - whole) * sizeof(floating))


cdef inline floating dot(const floating* a, const floating* b, Py_ssize_t size) noexcept nogil:
    """`size` is in whole vectors."""
    cdef F32x16 singles = simd.f32_fill(0)
    cdef F64x8 doubles = simd.f64_fill(0)
    cdef Py_ssize_t index
    if floating is float:
        for index in range(0, size, 16):
            singles = mul_add(simd.f32_load(a + index), simd.f32_load(b + index), singles)
        return simd.f32_sum(singles)
    else:
        for index in range(0, size, 8):
            doubles = mul_add(simd.f64_load(a + index), simd.f64_load(b + index), doubles)
        return simd.f64_sum(doubles)


cdef inline void scale(floating* out, const floating* values, floating factor, Py_ssize_t size) noexcept nogil:
    """`size` is in whole vectors."""
    cdef Py_ssize_t index
    if floating is float:
        for index in range(0, size, 16):
            store(out + index, mul(simd.f32_load(values + index), simd.f32_fill(factor)))
    else:
        for index in range(0, size, 8):
            store(out + index, mul(simd.f64_load(values + index), simd.f64_fill(factor)))


cdef inline void times(floating* out, const floating* a, const floating* b, Py_ssize_t size) noexcept nogil:
    """`size` is in whole vectors."""
    cdef Py_ssize_t index
    if floating is float:
        for index in range(0, size, 16):
            store(out + index, mul(simd.f32_load(a + index), simd.f32_load(b + index)))
    else:
        for index in range(0, size, 8):
            store(out + index, mul(simd.f64_load(a + index), simd.f64_load(b + index)))


def aligned(shape, dtype, bint zeroed=False):
    """An array that starts on a cache line."""
    cdef Py_ssize_t size = np.dtype(dtype).itemsize, side
    for side in shape:
        size *= side
    block = (np.zeros if zeroed else np.empty)(size + VECTOR_BYTES, np.uint8)
    cdef const unsigned char[::1] view = block
    return np.ndarray(shape, dtype, block, -<size_t>&view[0] % VECTOR_BYTES)


def padded(Py_ssize_t size, dtype):
    """The size, rounded up to whole vectors."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // np.dtype(dtype).itemsize
    return (size + lanes - 1) // lanes * lanes


def to_weights(floating[::1] scores):
    """Exponentiates scores of at most 0 in place, with no subnormal results."""
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        exponentiate(&scores[0], &scores[0], 0, scores.shape[0])
        simd.simd_restore(state)
