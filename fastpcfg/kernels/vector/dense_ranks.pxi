# The splits of one width, for several sentences under low-rank rules.
#
# Each span has a row: first[sentence, width] + start. `sides[row, 0]` is its weight as the left child of each rank,
# and `sides[row, 1]` as the right child. Ranks are padded with zeros to whole vectors.


cdef inline int child_rows(
    Py_ssize_t* lefts, Py_ssize_t* rights, floating* factors, int* sums,
    const Py_ssize_t* first, const int* exponents, Py_ssize_t start, Py_ssize_t width,
) noexcept nogil:
    """The rows of a span's children at each split, and the rest as `share_exponent`."""
    cdef Py_ssize_t split
    for split in range(width - 1):
        lefts[split] = first[split + 1] + start
        rights[split] = first[width - 1 - split] + start + split + 1
        sums[split] = exponents[lefts[split]] + exponents[rights[split]]
    return share_exponent(factors, sums, width - 1)


cdef inline void add_pairs(
    floating* out, const floating* a, const floating* b, floating factor, Py_ssize_t size
) noexcept nogil:
    """out += a * b * factor, where `size` is in whole vectors."""
    cdef Py_ssize_t index
    cdef F32x16 singles
    cdef F64x8 doubles
    if floating is float:
        for index in range(0, size, 16):
            singles = mul(simd.f32_load(a + index), simd.f32_fill(factor))
            store(out + index, mul_add(singles, simd.f32_load(b + index), simd.f32_load(out + index)))
    else:
        for index in range(0, size, 8):
            doubles = mul(simd.f64_load(a + index), simd.f64_fill(factor))
            store(out + index, mul_add(doubles, simd.f64_load(b + index), simd.f64_load(out + index)))


def join_ranks(
    const floating[:, :, ::1] sides, floating[:, ::1] pairs, int[::1] exponents,
    const Py_ssize_t[:, ::1] first, const Py_ssize_t[::1] lengths, Py_ssize_t width,
):
    """Sets `pairs[row, rank]`, the sum over splits of the left child times the right, and the row's exponent."""
    cdef Py_ssize_t ranks = pairs.shape[1], sentence, start, row, split
    cdef Py_ssize_t[::1] lefts = np.empty(width, np.intp), rights = np.empty(width, np.intp)
    cdef floating[::1] factors = np.empty(width, np.float32 if floating is float else np.float64)
    cdef int[::1] sums = np.empty(width, np.intc)
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for sentence in range(lengths.shape[0]):
            for start in range(lengths[sentence] - width + 1):
                row = first[sentence, width] + start
                exponents[row] = child_rows(
                    &lefts[0], &rights[0], &factors[0], &sums[0], &first[sentence, 0], &exponents[0], start, width
                )
                memset(&pairs[row, 0], 0, ranks * sizeof(floating))
                for split in range(width - 1):
                    add_pairs(
                        &pairs[row, 0], &sides[lefts[split], 0, 0], &sides[rights[split], 1, 0], factors[split], ranks
                    )
        simd.simd_restore(state)


def spread_ranks(
    const floating[:, :, ::1] sides, floating[:, :, ::1] sides_outside, const floating[:, ::1] pairs_outside,
    const int[::1] exponents, const Py_ssize_t[:, ::1] first, const Py_ssize_t[::1] lengths, Py_ssize_t width,
):
    """`join_ranks` backwards. `pairs_outside` has the rows of this width alone."""
    cdef Py_ssize_t ranks = sides.shape[2], sentence, start, split, left, right
    cdef Py_ssize_t[::1] lefts = np.empty(width, np.intp), rights = np.empty(width, np.intp)
    cdef floating[::1] factors = np.empty(width, np.float32 if floating is float else np.float64)
    cdef int[::1] sums = np.empty(width, np.intc)
    cdef const floating* pair = &pairs_outside[0, 0]
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for sentence in range(lengths.shape[0]):
            for start in range(lengths[sentence] - width + 1):
                child_rows(
                    &lefts[0], &rights[0], &factors[0], &sums[0], &first[sentence, 0], &exponents[0], start, width
                )
                for split in range(width - 1):
                    left, right = lefts[split], rights[split]
                    add_pairs(&sides_outside[left, 0, 0], pair, &sides[right, 1, 0], factors[split], ranks)
                    add_pairs(&sides_outside[right, 1, 0], pair, &sides[left, 0, 0], factors[split], ranks)
                pair += ranks
        simd.simd_restore(state)


def settle_rows(floating[:, :] cells, int[::1] exponents, int[::1] shifts, double faint, bint upper):
    """`settle` for each row, which must be contiguous. `shifts` gets what each exponent gained."""
    cdef Py_ssize_t row
    cdef bint bounded = False
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for row in range(cells.shape[0]):
            shifts[row] = -exponents[row]
            bounded |= settle(&cells[row, 0], &exponents[row], cells.shape[1], faint, upper)
            shifts[row] += exponents[row]
        simd.simd_restore(state)
    return bounded


def unsettle_rows(floating[:, :] outside, const floating[:, :] cells, const int[::1] shifts):
    cdef Py_ssize_t row
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for row in range(cells.shape[0]):
            unsettle(&outside[row, 0], &outside[row, 0], &cells[row, 0], shifts[row], cells.shape[1])
        simd.simd_restore(state)
