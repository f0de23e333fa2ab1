# A slab's products: sums over splits, of a left operand times a right one.
#
# Fetching the right operands is most of the work. So the first of TILE widths takes, for them all, each
# split whose operands are there already, and leaves the other widths only a few splits at either end.

cdef struct Splits:
    # Byte offsets of a run's operands at its first split, and from one split to the next.
    # The left operand grows from split to split.
    int count, narrowest_left
    Py_ssize_t left, left_step, right, right_step
    Py_ssize_t next_left  # from one left operand to the next


cdef struct Operands:
    # Of products that share their left one, at one split.
    const char* left
    const char* right  # the slab
    const int* rows


cdef inline bint find_splits(const Group* group, const Run* run, int block, int width, Splits* splits) noexcept nogil:
    """False if nothing reads the run's products at this width."""
    cdef const Tables* tables = group.tables
    cdef int number = tables.product_left[run.first]
    cdef const Row* left = tables.rows + tables.left_rows[number]
    cdef const Row* right = tables.rows + tables.product_right[run.first]
    cdef int first = max(left.narrowest, width - right.widest)
    splits.count, splits.narrowest_left = min(left.widest, width - right.narrowest) - first + 1, first
    splits.next_left = (first_left_line(group, number + 1) - first_left_line(group, number)) * group.left_line
    splits.left = <Py_ssize_t>left_place(group, number, first, block, width - first) - number * splits.next_left
    splits.left_step = group.left_line + group.word_bytes
    splits.right_step = -<Py_ssize_t>tables.kept * VECTOR_BYTES
    splits.right = first * splits.right_step
    return is_live(tables.rows + tables.product_row[run.first], width)


cdef void multiply(const Group* group, Vector* slab, int block, int width, const uint32_t* wanted) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef Splits splits
    cdef Run run
    cdef int index
    for index in range(tables.n_runs):
        run = tables.runs[index]
        if not find_splits(group, &run, block, width, &splits):
            continue
        # The constants let the compiler unroll each case.
        if run.sharing == 1:
            multiply_run(group, run, splits, slab, block, width, wanted, 1)
        else:
            multiply_run(group, run, splits, slab, block, width, wanted, 4)
        if Vector is Weights:
            if group.floor or group.modulus:
                adjust(
                    group, slab, tables.product_row + run.first, run.stop - run.first,
                    <double*>tables.product_factor + run.first,
                )


cdef inline void multiply_run(
    const Group* group, Run run, Splits splits, Vector* slab, int block, int width, const uint32_t* wanted, int sharing
) noexcept nogil:
    cdef int step = width % TILE, deferred = max(step + 1 - splits.narrowest_left, 0)
    if splits.count == 1:
        multiply_plainly(group, run, splits, slab, NULL, 1, 0, sharing)
    elif width < TILED_FROM or run.first >= group.tables.n_tiled:
        multiply_plainly(group, run, splits, slab, wanted, splits.count, 0, sharing)
    elif wanted != NULL or width - step + TILE - 1 > widest_in(group, block):
        # In the order of a tile, so that a sum's rounding does not depend on the sentence's group.
        multiply_plainly(group, run, splits, slab, wanted, splits.count, deferred, sharing)
    elif step == 0:
        begin_tile(group, run, splits, slab, width, sharing)
    else:
        finish_tile(group, run, splits, slab, width, sharing)


cdef inline void multiply_plainly(
    const Group* group, Run run, Splits splits, Vector* slab, const uint32_t* wanted, int count, int deferred,
    int sharing
) noexcept nogil:
    """Takes all `count` splits, but the first `deferred` of them last."""
    cdef const int* target = group.tables.product_row
    cdef const int* left_index = group.tables.product_left
    cdef const int* right_row = group.tables.product_right
    cdef const void* factor = group.tables.product_factor
    cdef const char* lefts = group.left + splits.left
    cdef Vector totals[4]
    cdef Operands operands
    cdef Py_ssize_t product = run.first, one
    while product < run.stop:
        operands.left = lefts + left_index[product] * splits.next_left
        operands.right, operands.rows = <char*>slab + splits.right, right_row + product
        for one in range(sharing):
            totals[one] = nothing(slab, 0)
        if wanted == NULL or is_any_wanted(wanted, target + product, sharing):
            add_splits(totals, &splits, operands, deferred, count, sharing)
            add_splits(totals, &splits, operands, 0, deferred, sharing)
        for one in range(sharing):
            store(slab + target[product + one], scaled(totals[one], factor, product + one))
        product += sharing


cdef inline void add_splits(
    Vector* totals, const Splits* splits, Operands operands, int first, int stop, int sharing
) noexcept nogil:
    cdef const char* left = operands.left + first * splits.left_step
    cdef const char* right = operands.right + first * splits.right_step
    cdef Vector shared
    cdef int one
    for _ in range(stop - first):
        shared = load(<Vector*>left)
        for one in range(sharing):
            totals[one] = plus(totals[one], times(shared, load(<Vector*>right + operands.rows[one])))
        left += splits.left_step
        right += splits.right_step


cdef inline void begin_tile(
    const Group* group, Run run, Splits splits, Vector* slab, int width, int sharing
) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef const int* target = tables.product_row
    cdef const void* factor = tables.product_factor
    cdef const char* lefts = group.left + splits.left - (splits.narrowest_left - 1) * splits.left_step
    cdef Py_ssize_t line = group.left_line, product = run.first, one, step
    cdef int narrowest_right = width + 1 - splits.narrowest_left - splits.count
    cdef Vector* partial = <Vector*>group.partial
    cdef Py_ssize_t n_tiled = tables.n_tiled
    cdef Vector totals[4 * TILE]
    cdef Operands operands
    while product < run.stop:
        operands.left = lefts + tables.product_left[product] * splits.next_left
        operands.right, operands.rows = <char*>slab + splits.right_step, tables.product_right + product
        for one in range(sharing * TILE):
            totals[one] = nothing(slab, 0)
        for _ in range(width - TILE):
            add_to_tile(totals, &splits, &operands, line, TILE, sharing)
        # Beside a narrow right operand, the later widths need left ones that are not there yet.
        add_to_tile(totals, &splits, &operands, line, 3, sharing)
        if narrowest_right <= 2:
            add_to_tile(totals, &splits, &operands, line, 2, sharing)
        if narrowest_right == 1:
            add_to_tile(totals, &splits, &operands, line, 1, sharing)
        for one in range(sharing):
            store(slab + target[product + one], scaled(totals[one], factor, product + one))
            for step in range(1, TILE):
                store(partial + (step - 1) * n_tiled + product + one, totals[step * sharing + one])
        product += sharing


cdef inline void add_to_tile(
    Vector* totals, const Splits* splits, Operands* operands, Py_ssize_t line, int steps, int sharing
) noexcept nogil:
    """Adds one right operand's split to the first few widths, and moves on to the next."""
    cdef Vector rights[4]
    cdef Vector shared
    cdef int one, step
    for one in range(sharing):
        rights[one] = load(<Vector*>operands.right + operands.rows[one])
    for step in range(steps):
        shared = load(<Vector*>(operands.left + step * line))
        for one in range(sharing):
            totals[step * sharing + one] = plus(totals[step * sharing + one], times(shared, rights[one]))
    operands.left += splits.left_step
    operands.right += splits.right_step


cdef inline void finish_tile(
    const Group* group, Run run, Splits splits, Vector* slab, int width, int sharing
) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef const int* target = tables.product_row
    cdef const void* factor = tables.product_factor
    cdef const char* lefts = group.left + splits.left
    cdef int step = width % TILE
    cdef const Vector* partial = <Vector*>group.partial + <size_t>(step - 1) * tables.n_tiled
    cdef Vector totals[4]
    cdef Operands operands
    cdef Py_ssize_t product = run.first, one
    while product < run.stop:
        operands.left = lefts + tables.product_left[product] * splits.next_left
        operands.right, operands.rows = <char*>slab + splits.right, tables.product_right + product
        for one in range(sharing):
            totals[one] = load(partial + product + one)
        add_splits(totals, &splits, operands, width - step - splits.narrowest_left, splits.count, sharing)
        add_splits(totals, &splits, operands, 0, step + 1 - splits.narrowest_left, sharing)
        for one in range(sharing):
            store(slab + target[product + one], scaled(totals[one], factor, product + one))
        product += sharing


cdef inline uint32_t is_any_wanted(const uint32_t* wanted, const int* rows, int count) noexcept nogil:
    return wanted[rows[0]] if count == 1 else wanted[rows[0]] | wanted[rows[1]] | wanted[rows[2]] | wanted[rows[3]]
