# What the outside passes share, and the steps of the one in bits.

cdef inline void accumulate(Vector* target, Vector value) noexcept nogil:
    store(target, plus(load(target), value))


cdef void collect_lefts(const Group* group, Vector* gradient, int block, int width) noexcept nogil:
    """Adds what a slab's rows are owed as left children."""
    cdef const Tables* tables = group.tables
    cdef const Vector* owed
    cdef int left
    for left in range(tables.n_left):
        if is_live(tables.rows + tables.left_rows[left], width):
            owed = <Vector*>(group.extra + left_place(group, left, width, block, 0))
            accumulate(gradient + tables.left_rows[left], load(owed))


cdef void share_sums(const Tables* tables, Bits* gradient, int width) noexcept nogil:
    cdef const int* start = tables.sum_start
    cdef const int* source = tables.term_row
    cdef int stage = min(width, 3) - 1, index, term
    cdef Bits owed
    for index in reversed(range(tables.stages[stage], tables.stages[stage + 1])):
        if is_empty(gradient + tables.sum_row[index]):
            continue
        owed = load(gradient + tables.sum_row[index])
        for term in range(start[index], start[index + 1]):
            accumulate(gradient + source[term], owed)


cdef void share_products(
    const Group* group, const Bits* slab, Bits* gradient, int block, int width
) noexcept nogil:
    cdef Splits splits
    cdef int index
    for index in range(group.tables.n_runs):
        if not find_splits(group, group.tables.runs + index, block, width, &splits):
            continue
        # The constants let the compiler unroll each case.
        if group.tables.runs[index].sharing == 1:
            share_run(group, group.tables.runs[index], splits, slab, gradient, 1)
        else:
            share_run(group, group.tables.runs[index], splits, slab, gradient, 4)


cdef inline void share_run(
    const Group* group, Run run, Splits splits, const Bits* slab, Bits* gradient, int sharing
) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef const char* lefts = group.left
    cdef char* left_gradients = group.extra
    cdef Bits owed[4]
    cdef Bits found[4]
    cdef Py_ssize_t row[4]
    cdef Bits shared, total
    cdef Py_ssize_t left, right
    cdef int product = run.first, one
    while product < run.stop:
        total = load(gradient + tables.product_row[product])
        for one in range(1, sharing):
            total = plus(total, load(gradient + tables.product_row[product + one]))
        if is_empty(&total):
            product += sharing
            continue
        left, right = splits.left + tables.product_left[product] * splits.next_left, splits.right
        for one in range(sharing):
            owed[one] = load(gradient + tables.product_row[product + one])
            row[one] = tables.product_right[product + one]
            found[one] = nothing(slab, 0)
        for _ in range(splits.count):
            shared, total = load(<Bits*>(lefts + left)), load(<Bits*>(left_gradients + left))
            for one in range(sharing):
                found[one] = plus(found[one], times(shared, load(<Bits*>(<char*>slab + right) + row[one])))
                total = plus(total, times(owed[one], load(<Bits*>(<char*>slab + right) + row[one])))
                accumulate(<Bits*>(<char*>gradient + right) + row[one], times(owed[one], shared))
            store(<Bits*>(left_gradients + left), total)
            left += splits.left_step
            right += splits.right_step
        # The chart does not keep products, so this is the only place to learn which of them are of use.
        for one in range(sharing):
            store(gradient + tables.product_row[product + one], times(owed[one], found[one]))
        product += sharing
