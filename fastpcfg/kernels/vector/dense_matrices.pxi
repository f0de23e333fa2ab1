# Matrix products. Most are so small that a call to BLAS would cost as much as their arithmetic, and none may
# start threads or leave subnormal numbers.

cdef struct Product:
    # out[rows, columns] = left[rows, inner] @ right[inner, columns]. Columns come in whole vectors.
    Py_ssize_t rows, inner, columns
    # The steps from one row to the next, and from one column of `left` to the next.
    Py_ssize_t out_row, left_row, left_column, right_row
    bint adds  # to what `out` holds


cdef inline void add_row(Vector* first, Vector* second, Vector* right, floating left, int vectors) noexcept nogil:
    first[0] = mul_add(fill(right, left), right[0], first[0])
    if vectors > 1:
        second[0] = mul_add(fill(right, left), right[1], second[0])


cdef inline void store_row(floating* out, Vector first, Vector second, bint adds, int vectors) noexcept nogil:
    store(out, add(first, load(&first, out)) if adds else first)
    if vectors > 1:
        out += VECTOR_BYTES // sizeof(floating)
        store(out, add(second, load(&first, out)) if adds else second)


cdef inline void multiply_tile(
    const Vector* kind, Product product, floating* out, const floating* left, const floating* right,
    int rows, int vectors,
) noexcept nogil:
    """`rows` and `vectors` are constants. Each sum has a name, since in an array they would not stay in registers."""
    cdef Vector a0, a1, b0, b1, c0, c1, d0, d1, e0, e1, f0, f1
    cdef Vector[2] factors
    cdef Py_ssize_t step = product.left_row, _
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = fill(kind, 0)
    for _ in range(product.inner):
        factors[0] = load(kind, right)
        if vectors > 1:
            factors[1] = load(kind, right + VECTOR_BYTES // sizeof(floating))
        add_row(&a0, &a1, &factors[0], left[0], vectors)
        if rows > 1:
            add_row(&b0, &b1, &factors[0], left[step], vectors)
        if rows > 2:
            add_row(&c0, &c1, &factors[0], left[2 * step], vectors)
        if rows > 3:
            add_row(&d0, &d1, &factors[0], left[3 * step], vectors)
        if rows > 4:
            add_row(&e0, &e1, &factors[0], left[4 * step], vectors)
            add_row(&f0, &f1, &factors[0], left[5 * step], vectors)
        left += product.left_column
        right += product.right_row
    step = product.out_row
    store_row(out, a0, a1, product.adds, vectors)
    if rows > 1:
        store_row(out + step, b0, b1, product.adds, vectors)
    if rows > 2:
        store_row(out + 2 * step, c0, c1, product.adds, vectors)
    if rows > 3:
        store_row(out + 3 * step, d0, d1, product.adds, vectors)
    if rows > 4:
        store_row(out + 4 * step, e0, e1, product.adds, vectors)
        store_row(out + 5 * step, f0, f1, product.adds, vectors)


cdef inline void multiply_panel(
    const Vector* kind, Product product, floating* out, const floating* left, const floating* right, int vectors
) noexcept nogil:
    cdef Py_ssize_t rows = product.rows, done
    while rows:
        # Seven or eight rows go as four and the rest: a thin tile waits on its own sums.
        done = 6 if rows == 6 or rows > 8 else min(rows, 4)
        if done == 6:
            multiply_tile(kind, product, out, left, right, 6, vectors)
        elif done == 4:
            multiply_tile(kind, product, out, left, right, 4, vectors)
        elif done == 3:
            multiply_tile(kind, product, out, left, right, 3, vectors)
        elif done == 2:
            multiply_tile(kind, product, out, left, right, 2, vectors)
        else:
            multiply_tile(kind, product, out, left, right, 1, vectors)
        rows -= done
        out += done * product.out_row
        left += done * product.left_row


cdef inline void multiply_panels(
    const Vector* kind, Product product, floating* out, const floating* left, const floating* right
) noexcept nogil:
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), column = 0
    while simd.SIMD_ONE_REGISTER and column + 2 * lanes <= product.columns:
        multiply_panel(kind, product, out + column, left, right + column, 2)
        column += 2 * lanes
    while column < product.columns:
        multiply_panel(kind, product, out + column, left, right + column, 1)
        column += lanes


cdef void multiply(Product product, floating* out, const floating* left, const floating* right) noexcept nogil:
    if floating is float:
        multiply_panels(<F32x16*>NULL, product, out, left, right)
    else:
        multiply_panels(<F64x8*>NULL, product, out, left, right)


cdef inline void transpose(
    floating* out, Py_ssize_t out_row, const floating* matrix, Py_ssize_t matrix_row,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """Most of it goes in squares of four, which the compiler shuffles in registers."""
    cdef Py_ssize_t row, column, whole_rows = rows - rows % 4, whole_columns = columns - columns % 4
    cdef floating[4][4] square, turned
    cdef int i, j
    for column in range(0, whole_columns, 4):
        for row in range(0, whole_rows, 4):
            for i in range(4):
                memcpy(square[i], matrix + (row + i) * matrix_row + column, sizeof(square[i]))
            for j in range(4):
                for i in range(4):
                    turned[j][i] = square[i][j]
            for j in range(4):
                memcpy(out + (column + j) * out_row + row, turned[j], sizeof(turned[j]))
    for row in range(rows):
        for column in range(whole_columns if row < whole_rows else 0, columns):
            out[column * out_row + row] = matrix[row * matrix_row + column]


cdef enum:
    # A panel of the right matrix, two vectors wide and this deep, stays in the nearest cache.
    PANEL_DEPTH = 256


cdef inline void fill_panel(
    floating* panel, const floating* matrix, Py_ssize_t by_row, Py_ssize_t by_column,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """Copies a matrix, one of whose steps is 1, and pads it with zeros."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), row
    if columns < 2 * lanes:
        memset(panel, 0, rows * 2 * VECTOR_BYTES)
    if by_column != 1:
        transpose(panel, 2 * lanes, matrix, by_column, columns, rows)
        return
    for row in range(rows):
        if columns < 2 * lanes:
            memcpy(panel + row * 2 * lanes, matrix + row * by_row, columns * sizeof(floating))
        else:
            scale(panel + row * 2 * lanes, matrix + row * by_row, 1, 2 * lanes)
            simd.simd_prefetch(matrix + row * by_row + 2 * lanes)
            simd.simd_prefetch(matrix + row * by_row + 3 * lanes)


def matmul(floating[:, ::1] out, const floating[:, :] left, const floating[:, :] right):
    """out = left @ right, padded with zeros to whole vectors. `right` has contiguous rows or columns."""
    cdef Py_ssize_t inner = right.shape[0], columns = right.shape[1], size = sizeof(floating)
    cdef Py_ssize_t lanes = VECTOR_BYTES // size, slabs = (inner + PANEL_DEPTH - 1) // PANEL_DEPTH, slab, first, column
    cdef Product product = Product(
        left.shape[0], 0, 0, out.strides[0] // size, left.strides[0] // size, left.strides[1] // size, 2 * lanes, False
    )
    cdef floating[:, ::1] panel = aligned((PANEL_DEPTH, 2 * lanes), np.float32 if floating is float else np.float64)
    cdef long long work = 0
    cdef unsigned state = simd.simd_flush_to_zero()
    try:
        with nogil:
            for slab in range(slabs):
                first = inner * slab // slabs
                product.inner, product.adds, column = inner * (slab + 1) // slabs - first, slab > 0, 0
                while column < columns:
                    tick(&work, product.rows * product.inner)
                    product.columns = 2 * lanes if columns - column > lanes else lanes
                    fill_panel(
                        &panel[0, 0], &right[first, column], right.strides[0] // size, right.strides[1] // size,
                        product.inner, min(2 * lanes, columns - column),
                    )
                    multiply(product, &out[0, column], &left[0, first], &panel[0, 0])
                    column += product.columns
    finally:
        simd.simd_restore(state)
