# The chart walk, written once for every semiring.

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.marks cimport FOLD, marks_at
from fastpcfg.kernels.simd cimport simd_prefetch


cdef int fill(Group* group) except -1 nogil:
    if group.tables.storage == BOUNDS:
        return walk(group, <Bounds*>NULL)
    if group.tables.storage == COSTS:
        return walk(group, <Costs*>NULL)
    return walk(group, <Weights*>NULL)


cdef int walk(Group* group, Vector* kind) except -1 nogil:
    cdef int block
    cdef Py_ssize_t rows
    for block in range(group.blocks):
        # A block that is soon forgotten keeps only its operands, even if an outside pass will want more.
        rows = group.tables.seeded if group.forgets and block < group.blocks - 1 else group.tables.kept
        group.slab_bytes = rows * VECTOR_BYTES
        fill_block(group, kind, block)
    return 0


cdef int fill_block(Group* group, Vector* slab, int block) except -1 nogil:
    cdef const Tables* tables = group.tables
    cdef const uint32_t* wanted
    cdef int width
    for width in range(1, widest_in(group, block) + 1):
        slab = <Vector*>slab_of(group, block, width)
        enter_slab(group, block, width)
        wanted = wanted_rows(group, block, width) if group.marks.bits != NULL else NULL
        if width == 1:
            read_words(group, slab, block)
        else:
            multiply(group, slab, block, width, wanted)
            bar_crossed(group, slab, block, width)
        add_up(group, slab, width, wanted, slab + tables.n_rows)
        keep_left(group, slab, block, width)
        if Vector is Weights:
            keep_roots(group, slab, block, width)
        tick(&group.work, step_cost(tables, width))
    return 0


cdef void keep_roots(Group* group, const Weights* slab, int block, int width) noexcept nogil:
    cdef int row = group.tables.row[group.tables.root], sentence, lane
    for sentence in range(group.count):
        lane = root_lane(group, sentence, block, width)
        if lane >= 0:
            group.roots[sentence] = (<double*>(slab + row))[lane] if is_live(group.tables.rows + row, width) else 0


cdef const uint32_t* wanted_rows(Group* group, int block, int width) noexcept nogil:
    """For each row, whether any of the slab's lanes has a mark."""
    cdef uint32_t sentences = <uint32_t>(((<int64_t>1 << group.count) - 1) << group.first_mark)
    cdef uint32_t* wanted = group.wanted
    cdef const uint32_t* marks
    cdef int lanes = group.tables.lanes, n_rows = group.tables.n_rows, row, lane, count = 0
    cdef int position = max(width - 1, (block * lanes - group.idle) // group.count)
    cdef Span span
    memset(wanted, 0, n_rows * sizeof(uint32_t))
    while position < widest_in(group, block):
        marks = marks_at(&group.marks, width, position)
        for row in range(n_rows):
            wanted[row] |= marks[row] & sentences
        position += FOLD - position % FOLD
    for row in range(n_rows):
        count += wanted[row] != 0
    for lane in range(lanes):
        span = span_in(group, block, lane, width)
        if span.start >= 0:
            group.items[span.sentence] += count
    return wanted


cdef inline int64_t step_cost(const Tables* tables, int width) noexcept nogil:
    return tables.sum_start[tables.stages[3]] + <int64_t>tables.n_rows * width


cdef inline bint is_live(const Row* row, int width) noexcept nogil:
    return row.narrowest <= width <= row.widest


cdef void read_words(const Group* group, Vector* slab, int block) noexcept nogil:
    cdef Span span
    cdef int lane
    clear_leaves(group, slab)
    for lane in range(group.tables.lanes):
        span = span_in(group, block, lane, 1)
        if span.start >= 0:
            read_word(group, slab, lane, span.sentence, span.start)


cdef inline void clear_leaves(const Group* group, Vector* slab) noexcept nogil:
    cdef int leaf
    for leaf in range(group.tables.n_leaves):
        store(slab + group.tables.leaf_rows[leaf], nothing(slab, group.floor))


cdef inline void read_word(const Group* group, Vector* slab, int lane, int sentence, int position) noexcept nogil:
    cdef const Words* words = group.sentences + sentence
    cdef double shift = word_shift(group, sentence, position)
    cdef int entry
    for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
        add_to_lane(slab + group.tables.row[words.leaf[entry]], lane, words.cost[entry], shift, group.tables.scale)


cdef void adjust(const Group* group, Weights* slab, const int* rows, int count, const double* factors) noexcept nogil:
    """Raises newly filled rows by the group's floor, or takes their remainders of least size."""
    # Adding and taking away 1.5 * 2 ** 52 rounds a number.
    cdef double rounding = 6755399441055744.0
    cdef Weights value, quotient
    cdef int index
    for index in range(count):
        value = load(slab + rows[index])
        if group.modulus:
            quotient = plus(times(value, weights_fill(1 / group.modulus)), weights_fill(rounding))
            value = plus(value, times(plus(quotient, weights_fill(-rounding)), weights_fill(-group.modulus)))
        else:
            value = plus(value, weights_fill(group.floor * (max(factors[index], 1) + 1 if factors else 1)))
        store(slab + rows[index], value)


cdef void bar_crossed(const Group* group, Vector* slab, int block, int width) noexcept nogil:
    """Clears the products on spans that cross one of the caller's brackets."""
    cdef const Tables* tables = group.tables
    cdef const unsigned char* crossed
    cdef Span span
    cdef int lane, product
    for lane in range(tables.lanes if group.has_brackets else 0):
        span = span_in(group, block, lane, width)
        crossed = group.sentences[span.sentence].crossed
        if span.start >= 0 and crossed != NULL and crossed[cell_of(span.start, span.start + width)]:
            for product in range(tables.runs[tables.n_runs - 1].stop if tables.n_runs else 0):
                clear_lane(slab + tables.product_row[product], lane)


cdef void add_up(
    const Group* group, Vector* slab, int width, const uint32_t* wanted, const Vector* ahead
) noexcept nogil:
    """Sums read what is in the caches, so this is the time to fetch the memory that is written next, `ahead`."""
    cdef const Tables* tables = group.tables
    cdef int stage = stage_at(group, width), index
    cdef SumRun run
    for index in range(tables.run_stages[stage], tables.run_stages[stage + 1]):
        run = tables.sum_runs[index]
        # The constants let the compiler unroll each case.
        if run.terms == 1:
            ahead = add_up_run(tables, run, slab, NULL, ahead, 1)
        elif run.terms == 2:
            ahead = add_up_run(tables, run, slab, NULL, ahead, 2)
        elif run.terms == 3:
            ahead = add_up_run(tables, run, slab, NULL, ahead, 3)
        elif run.terms == 4:
            ahead = add_up_run(tables, run, slab, NULL, ahead, 4)
        elif run.terms == 5:
            ahead = add_up_run(tables, run, slab, NULL, ahead, 5)
        else:
            ahead = add_up_run(tables, run, slab, wanted, ahead, run.terms)
        if Vector is Weights:
            if group.floor or group.modulus:
                adjust(group, slab, tables.sum_row + run.first, run.stop - run.first, NULL)


cdef inline const Vector* add_up_run(
    const Tables* tables, SumRun run, Vector* slab, const uint32_t* wanted, const Vector* ahead, Py_ssize_t terms
) noexcept nogil:
    cdef const int* target = tables.sum_row
    cdef const int* source = tables.term_row
    cdef const void* factor = tables.term_factor
    cdef Py_ssize_t index, term, stop = tables.sum_start[run.first]
    cdef Vector total
    for index in range(run.first, run.stop):
        term, stop = stop, stop + terms
        if wanted != NULL and not wanted[target[index]]:
            store(slab + target[index], nothing(slab, 0))
            continue
        simd_prefetch(ahead)
        ahead += 1
        total = term_value(slab, source, factor, term)
        for _ in range((terms - 1) // 4):
            total = plus(total, plus(
                plus(term_value(slab, source, factor, term + 1), term_value(slab, source, factor, term + 2)),
                plus(term_value(slab, source, factor, term + 3), term_value(slab, source, factor, term + 4)),
            ))
            term += 4
            simd_prefetch(ahead)
            ahead += 1
        if (terms - 1) & 2:
            total = plus(total, plus(
                term_value(slab, source, factor, term + 1), term_value(slab, source, factor, term + 2)
            ))
        if (terms - 1) & 1:
            total = plus(total, term_value(slab, source, factor, stop - 1))
        store(slab + target[index], total)
    return ahead


cdef inline Vector term_value(const Vector* slab, const int* rows, const void* factors, Py_ssize_t term) noexcept nogil:
    return scaled(load(slab + rows[term]), factors, term)


cdef void keep_left(const Group* group, const Vector* slab, int block, int width) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef Vector* copy
    cdef int left, row, first = first_block(group, width)
    for left in range(tables.n_left):
        row = tables.left_rows[left]
        if width <= tables.rows[row].widest:
            copy = <Vector*>(group.left + left_place(group, left, width, block, 0))
            # A tile reads its left operands at every width.
            store(copy, load(slab + row) if width >= tables.rows[row].narrowest else nothing(slab, 0))
            if block == first:
                store(copy - 1, nothing(slab, 0))
