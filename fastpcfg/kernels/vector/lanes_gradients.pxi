# The steps of a chart of weights run backwards: each row's derivative, and each term's expected use.
#
# A block's derivatives lie as its values do, but only the seeded rows last from one width to the next.

cdef enum:
    # Rows are gathered in an order that the processor cannot foresee.
    ROWS_AHEAD = 12

cdef struct UseRun:
    int first, stop, terms
    bint seeded

cdef struct Uses:
    int n_rows
    const UseRun* runs
    const int* run_stages
    const int* row
    const int* start
    const int* parent
    const int* place
    const double* factor


cdef Uses uses_of(LaneTables program) except *:
    uses = program.uses
    return Uses(
        len(uses.row), <UseRun*>int_pointer(uses.runs), int_pointer(uses.run_stages), int_pointer(uses.row),
        int_pointer(uses.start), int_pointer(uses.parent), int_pointer(uses.place), double_pointer(uses.weight),
    )


cdef inline bint is_filled(const Tables* tables, int row, int stage) noexcept nogil:
    return is_live(tables.rows + row, min(stage + 1, 3)) and (stage < 3 or tables.initial[row])


cdef int term_between(const Uses* uses, int place, int parent) noexcept nogil:
    """The use by `parent` of the row at a place, or -1."""
    cdef int low = uses.start[place], size = uses.start[place + 1] - low, half
    while size > 1:
        half = size >> 1
        low += half if uses.parent[low + half] <= parent else 0
        size -= half
    return low if size and uses.parent[low] == parent else -1


cdef void gather_sums(
    const Uses* uses, int stage, const Weights* slab, Weights* gradient, double* totals
) noexcept nogil:
    """Unless `totals` is NULL, each term adds there its sum's derivative times its child's value."""
    cdef UseRun run
    cdef int index
    for index in range(uses.run_stages[stage], uses.run_stages[stage + 1]):
        run = uses.runs[index]
        # The constants let the compiler unroll each case.
        if totals == NULL:
            gather_run(uses, run, slab, gradient, NULL, run.terms)
        elif run.terms == 1:
            gather_run(uses, run, slab, gradient, totals, 1)
        elif run.terms == 2:
            gather_run(uses, run, slab, gradient, totals, 2)
        elif run.terms == 3:
            gather_run(uses, run, slab, gradient, totals, 3)
        else:
            gather_run(uses, run, slab, gradient, totals, run.terms)


cdef inline void gather_run(
    const Uses* uses, UseRun run, const Weights* slab, Weights* gradient, double* totals, Py_ssize_t terms
) noexcept nogil:
    cdef const int* rows = uses.row
    cdef const int* parents = uses.parent
    cdef const double* factors = uses.factor
    cdef Py_ssize_t index, term, row, one, stop = uses.start[run.first], last = uses.n_rows - 1
    cdef Weights owed[4]
    cdef Weights value, total
    for index in range(run.first, run.stop):
        row, term, stop = rows[index], stop, stop + terms
        simd_prefetch(slab + rows[min(index + ROWS_AHEAD, last)])
        simd_prefetch(gradient + rows[min(index + ROWS_AHEAD, last)])
        total = load(gradient + row) if run.seeded else nothing(slab, 0)
        # The derivative of a row without trees would only ever be multiplied by zero.
        if terms < 3 or not is_empty(slab + row):
            value = load(slab + row)
            for _ in range(terms // 4):
                for one in range(4):
                    owed[one] = load(gradient + parents[term + one])
                total = plus(total, plus(
                    plus(scaled(owed[0], factors, term), scaled(owed[1], factors, term + 1)),
                    plus(scaled(owed[2], factors, term + 2), scaled(owed[3], factors, term + 3)),
                ))
                if totals != NULL:
                    for one in range(4):
                        owed[one] = times(owed[one], value)
                    weights_add_sums(totals + term, owed[0], owed[1], owed[2], owed[3])
                term += 4
            for one in range(terms % 4):
                total = plus(total, term_value(gradient, parents, factors, term + one))
                if totals != NULL:
                    totals[term + one] += weights_sum(times(load(gradient + parents[term + one]), value))
        store(gradient + row, total)


cdef struct Debtors:
    # Products that share their left operand, at one split: their operands, and the derivatives of those.
    Operands values
    char* left
    char* right


cdef void scatter_products(
    const Group* group, const Weights* slab, Weights* gradient, int block, int width
) noexcept nogil:
    cdef Splits splits
    cdef int index
    for index in range(group.tables.n_runs):
        if not find_splits(group, group.tables.runs + index, block, width, &splits):
            continue
        if group.tables.runs[index].sharing == 1:
            scatter_run(group, group.tables.runs[index], splits, slab, gradient, block, width, 1)
        else:
            scatter_run(group, group.tables.runs[index], splits, slab, gradient, block, width, 4)


cdef inline void scatter_run(
    const Group* group, Run run, Splits splits, const Weights* slab, Weights* gradient, int block, int width,
    int sharing,
) noexcept nogil:
    """It takes the splits as `multiply_run` does, so a tile's later widths leave most to the first."""
    cdef const Tables* tables = group.tables
    cdef int step = width % TILE, later_widths = later_widths_of(group, &run, block, width)
    cdef int past_tile = width - step - splits.narrowest_left
    cdef bint tiled = width >= TILED_FROM and run.first < tables.n_tiled
    cdef Weights* waiting = <Weights*>group.partial
    cdef Py_ssize_t right_step = -<Py_ssize_t>tables.seeded * VECTOR_BYTES, product = run.first, left, one
    cdef Weights owed[4]
    cdef Debtors first
    first.values.right = <char*>slab + splits.right
    first.right = <char*>gradient + splits.narrowest_left * right_step
    while product < run.stop:
        left = splits.left + tables.product_left[product] * splits.next_left
        first.values.left, first.left = group.left + left, group.extra + left
        first.values.rows = tables.product_right + product
        if splits.count == 1 and is_empty(first.values.left):
            product += sharing
            continue
        for one in range(sharing):
            owed[one] = term_value(gradient, tables.product_row, tables.product_factor, product + one)
        if not tiled or not (step or later_widths):
            scatter_splits(owed, &splits, right_step, first, 0, splits.count, sharing)
        elif step:
            scatter_splits(owed, &splits, right_step, first, 0, step + 1 - splits.narrowest_left, sharing)
            scatter_splits(owed, &splits, right_step, first, past_tile, splits.count, sharing)
            for one in range(sharing):
                store(waiting + (step - 1) * <size_t>tables.n_tiled + product + one, owed[one])
        else:
            scatter_tile(group, owed, waiting + product, &splits, right_step, first, width, later_widths, sharing)
        product += sharing


cdef inline void advance(Debtors* debtors, const Splits* splits, Py_ssize_t right_step, int count) noexcept nogil:
    debtors.values.left += count * splits.left_step
    debtors.values.right += count * splits.right_step
    debtors.left += count * splits.left_step
    debtors.right += count * right_step


cdef inline void scatter_splits(
    const Weights* owed, const Splits* splits, Py_ssize_t right_step, Debtors debtors, int first, int stop, int sharing
) noexcept nogil:
    cdef Py_ssize_t line = 0
    advance(&debtors, splits, right_step, first)
    for _ in range(stop - first):
        scatter_split(owed, &debtors, &line, 1, sharing)
        advance(&debtors, splits, right_step, 1)


cdef inline void scatter_tile(
    const Group* group, const Weights* first_owed, const Weights* waiting, const Splits* splits,
    Py_ssize_t right_step, Debtors debtors, int width, int later_widths, int sharing,
) noexcept nogil:
    cdef int narrowest_right = width + 1 - splits.narrowest_left - splits.count, step, one
    cdef Py_ssize_t lines[TILE]
    cdef Weights owed[4 * TILE]
    for step in range(TILE):
        lines[step] = min(step, later_widths) * group.left_line
        for one in range(sharing):
            owed[step * sharing + one] = (
                first_owed[one] if step == 0 else nothing(waiting, 0) if step > later_widths
                else load(waiting + (step - 1) * <size_t>group.tables.n_tiled + one)
            )
    advance(&debtors, splits, right_step, 1 - splits.narrowest_left)
    for _ in range(width - TILE):
        scatter_split(owed, &debtors, lines, TILE, sharing)
        advance(&debtors, splits, right_step, 1)
    scatter_split(owed, &debtors, lines, 3, sharing)
    if narrowest_right <= 2:
        advance(&debtors, splits, right_step, 1)
        scatter_split(owed, &debtors, lines, 2, sharing)
    if narrowest_right == 1:
        advance(&debtors, splits, right_step, 1)
        scatter_split(owed, &debtors, lines, 1, sharing)


cdef inline void scatter_split(
    const Weights* owed, const Debtors* debtors, const Py_ssize_t* lines, int steps, int sharing
) noexcept nogil:
    """Passes on what the products of a few widths owe at the split that has one right operand."""
    cdef Weights rights[4]
    cdef Weights to_rights[4]
    cdef Weights left, to_left
    cdef int one, step
    for one in range(sharing):
        rights[one] = load(<Weights*>debtors.values.right + debtors.values.rows[one])
        to_rights[one] = load(<Weights*>debtors.right + debtors.values.rows[one])
    for step in range(steps):
        left, to_left = load(<Weights*>(debtors.values.left + lines[step])), times(owed[step * sharing], rights[0])
        for one in range(sharing):
            to_rights[one] = plus(to_rights[one], times(owed[step * sharing + one], left))
            if one:
                to_left = plus(to_left, times(owed[step * sharing + one], rights[one]))
        accumulate(<Weights*>(debtors.left + lines[step]), to_left)
    for one in range(sharing):
        store(<Weights*>debtors.right + debtors.values.rows[one], to_rights[one])
