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
    splits.right_step = -group.slab_bytes
    splits.right = first * splits.right_step
    return is_live(tables.rows + tables.product_row[run.first], width) and (run.initial or not group.initial_only)


cdef inline int later_widths_of(const Group* group, const Run* run, int block, int width) noexcept nogil:
    return widest_in(group, block) - (group.top_down and not run.initial) - width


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
    cdef int later_widths = later_widths_of(group, &run, block, width)
    if splits.count == 1:
        multiply_plainly(group, run, splits, slab, NULL, 1, sharing)
    elif width < TILED_FROM or run.first >= group.tables.n_tiled or wanted != NULL:
        multiply_plainly(group, run, splits, slab, wanted, splits.count, sharing)
    elif width % TILE:
        finish_tile(group, run, splits, slab, width, sharing)
    elif later_widths:
        begin_tile(group, run, splits, slab, width, later_widths, sharing)
    else:
        multiply_plainly(group, run, splits, slab, NULL, splits.count, sharing)


cdef inline void multiply_plainly(
    const Group* group, Run run, Splits splits, Vector* slab, const uint32_t* wanted, int count, int sharing
) noexcept nogil:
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
        if count > 0 and (wanted == NULL or is_any_wanted(wanted, target + product, sharing)):
            for one in range(sharing):
                totals[one] = times(load(<Vector*>operands.left), load(<Vector*>operands.right + operands.rows[one]))
            add_splits(totals, &splits, operands, 1, count, sharing)
            for one in range(sharing):
                store(slab + target[product + one], scaled(totals[one], factor, product + one))
        else:
            for one in range(sharing):
                store(slab + target[product + one], nothing(slab, 0))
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
    const Group* group, Run run, Splits splits, Vector* slab, int width, int later_widths, int sharing
) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef const int* target = tables.product_row
    cdef const void* factor = tables.product_factor
    cdef const char* lefts = group.left + splits.left - (splits.narrowest_left - 1) * splits.left_step
    cdef Py_ssize_t product = run.first, one, step
    cdef Py_ssize_t lines[TILE]
    cdef int narrowest_right = width + 1 - splits.narrowest_left - splits.count
    cdef Vector* partial = <Vector*>group.partial
    cdef Py_ssize_t n_tiled = tables.n_tiled
    cdef Vector totals[4 * TILE]
    cdef Operands operands
    for step in range(TILE):
        # A width that the block lacks repeats the last one.
        lines[step] = min(step, later_widths) * group.left_line
    while product < run.stop:
        operands.left = lefts + tables.product_left[product] * splits.next_left
        operands.right, operands.rows = <char*>slab + splits.right_step, tables.product_right + product
        add_to_tile(totals, &splits, &operands, lines, TILE, sharing, True)
        for _ in range(width - TILE - 1):
            add_to_tile(totals, &splits, &operands, lines, TILE, sharing, False)
        # Beside a narrow right operand, the later widths need left ones that are not there yet.
        add_to_tile(totals, &splits, &operands, lines, 3, sharing, False)
        if narrowest_right <= 2:
            add_to_tile(totals, &splits, &operands, lines, 2, sharing, False)
        if narrowest_right == 1:
            add_to_tile(totals, &splits, &operands, lines, 1, sharing, False)
        for one in range(sharing):
            store(slab + target[product + one], scaled(totals[one], factor, product + one))
            for step in range(1, TILE):
                store(partial + (step - 1) * n_tiled + product + one, totals[step * sharing + one])
        product += sharing


cdef inline void add_to_tile(
    Vector* totals, const Splits* splits, Operands* operands, const Py_ssize_t* lines, int steps, int sharing,
    bint is_first,
) noexcept nogil:
    """Adds one right operand's split to the first few widths, and moves on to the next."""
    cdef Vector rights[4]
    cdef Vector shared, value
    cdef int one, step
    for one in range(sharing):
        rights[one] = load(<Vector*>operands.right + operands.rows[one])
    for step in range(steps):
        shared = load(<Vector*>(operands.left + lines[step]))
        for one in range(sharing):
            value = times(shared, rights[one])
            totals[step * sharing + one] = value if is_first else plus(totals[step * sharing + one], value)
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
