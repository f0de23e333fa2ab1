# The chart walk, written once for every semiring.

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.marks cimport FOLD, marks_at


cdef int fill(Group* group) except -1 nogil:
    if group.tables.storage == BOUNDS:
        return walk(group, <Bounds*>NULL)
    if group.tables.storage == COSTS:
        return walk(group, <Costs*>NULL)
    return walk(group, <Weights*>NULL)


cdef int walk(Group* group, Vector* kind) except -1 nogil:
    cdef int block
    for block in range(group.blocks):
        fill_block(group, kind, block)
    return 0


cdef int fill_block(Group* group, Vector* slab, int block) except -1 nogil:
    cdef const Tables* tables = group.tables
    cdef const uint32_t* wanted
    cdef int width
    for width in range(1, widest_in(group, block) + 1):
        slab = <Vector*>slab_of(group, block, width)
        wanted = wanted_rows(group, block, width) if group.marks.bits != NULL else NULL
        if width == 1:
            read_words(group, slab, block)
        else:
            multiply(group, slab, block, width, wanted)
            bar_crossed(group, slab, block, width)
        add_up(tables, slab, width, nothing(slab, group.floor), wanted, group.modulus)
        keep_left(group, slab, block, width)
        if Vector is Weights:
            keep_roots(group, slab, block, width)
        tick(&group.work, step_cost(tables, width))
    return 0


cdef void keep_roots(Group* group, const Weights* slab, int block, int width) noexcept nogil:
    cdef int row = group.tables.row[group.tables.root], sentence, lane
    for sentence in range(group.count):
        lane = (width - 1) * group.count + sentence
        if group.sentences[sentence].length == width and lane // 8 == block:
            group.roots[sentence] = (<double*>(slab + row))[lane % 8] if is_live(group.tables.rows + row, width) else 0


cdef const uint32_t* wanted_rows(Group* group, int block, int width) noexcept nogil:
    """For each row, whether any of the slab's lanes has a mark."""
    cdef uint32_t sentences = <uint32_t>(((<int64_t>1 << group.count) - 1) << group.first_mark)
    cdef uint32_t* wanted = group.wanted
    cdef const uint32_t* marks
    cdef int lanes = group.tables.lanes, n_rows = group.tables.n_rows, row, lane, count = 0
    cdef int position = max(width - 1, block * lanes // group.count)
    memset(wanted, 0, n_rows * sizeof(uint32_t))
    while position < widest_in(group, block):
        marks = marks_at(&group.marks, width, position)
        for row in range(n_rows):
            wanted[row] |= marks[row] & sentences
        position += FOLD - position % FOLD
    for row in range(n_rows):
        count += wanted[row] != 0
    for lane in range(block * lanes, (block + 1) * lanes):
        if true_start(group, lane % group.count, lane // group.count + 1, width) >= 0:
            group.items[lane % group.count] += count
    return wanted


cdef inline int64_t step_cost(const Tables* tables, int width) noexcept nogil:
    return tables.sum_start[tables.stages[3]] + <int64_t>tables.n_rows * width


cdef inline bint is_live(const Row* row, int width) noexcept nogil:
    return row.narrowest <= width <= row.widest


cdef void read_words(const Group* group, Vector* slab, int block) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef const Words* words
    cdef int lane, sentence, position, entry
    cdef double shift
    for entry in range(tables.n_leaves):
        store(slab + tables.leaf_rows[entry], nothing(slab, group.floor))
    for lane in range(tables.lanes):
        sentence = (block * tables.lanes + lane) % group.count
        position = true_start(group, sentence, (block * tables.lanes + lane) // group.count + 1, 1)
        if position >= 0:
            words = group.sentences + sentence
            shift = word_shift(group, sentence, position)
            for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
                add_to_lane(slab + tables.row[words.leaf[entry]], lane, words.cost[entry], shift, tables.scale)


cdef struct Splits:
    # Byte offsets of a run's operands at its first split, and from one split to the next.
    int count, narrowest_left
    Py_ssize_t left, left_step, right, right_step
    Py_ssize_t next_left  # from one left operand to the next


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
    cdef int index, in_tile = width % TILE
    cdef bint tiled = wanted == NULL and width >= TILED_FROM and width - in_tile + TILE - 1 <= widest_in(group, block)
    cdef Splits splits
    cdef Run run
    for index in range(tables.n_runs):
        run = tables.runs[index]
        if not find_splits(group, &run, block, width, &splits):
            continue
        # The constants let the compiler unroll each case.
        if not (tiled and run.first < tables.n_tiled):
            if run.sharing == 1:
                multiply_run(group, run, splits, slab, wanted if splits.count > 1 else NULL, 1, -1, width)
            else:
                multiply_run(group, run, splits, slab, wanted if splits.count > 1 else NULL, 4, -1, width)
        elif run.sharing == 1:
            if in_tile == 0:
                multiply_tile(group, run, splits, slab, width, 1)
            multiply_run(group, run, splits, slab, NULL, 1, in_tile, width)
        else:
            if in_tile == 0:
                multiply_tile(group, run, splits, slab, width, 4)
            multiply_run(group, run, splits, slab, NULL, 4, in_tile, width)


cdef inline void multiply_tile(
    const Group* group, Run run, Splits splits, const Vector* slab, int width, int sharing
) noexcept nogil:
    """For this width and the next few, the splits whose right operand is from TILE to width - 3 words wide.

    Their operands are all there already, and each right one is then fetched once for the whole tile.
    """
    cdef const Tables* tables = group.tables
    cdef Vector totals[4][TILE]
    cdef Vector rights[4]
    cdef Py_ssize_t row[4]
    cdef Py_ssize_t line = group.left_line, skipped = 3 - splits.narrowest_left
    cdef const char* left
    cdef const char* right
    cdef Vector shared
    cdef int product = run.first, one, step
    while product < run.stop:
        left = group.left + splits.left + tables.product_left[product] * splits.next_left + skipped * splits.left_step
        right = <char*>slab + 3 * splits.right_step
        for one in range(sharing):
            row[one] = tables.product_right[product + one]
            for step in range(TILE):
                totals[one][step] = nothing(slab, 0)
        for _ in range(width - TILE - 2):
            for one in range(sharing):
                rights[one] = load(<Vector*>right + row[one])
            for step in range(TILE):
                shared = load(<Vector*>(left + step * line))
                for one in range(sharing):
                    totals[one][step] = plus(totals[one][step], times(shared, rights[one]))
            left += splits.left_step
            right += splits.right_step
        for one in range(sharing):
            for step in range(TILE):
                store(<Vector*>group.partial + <size_t>step * tables.n_tiled + product + one, totals[one][step])
        product += sharing


cdef inline void multiply_run(
    const Group* group, Run run, Splits splits, Vector* slab, const uint32_t* wanted,
    int sharing, int in_tile, int width,
) noexcept nogil:
    """Unless `in_tile` is -1, only the splits at either end are left to add to the tile's sums."""
    cdef const int* target = group.tables.product_row
    cdef const int* left_index = group.tables.product_left
    cdef const int* right_row = group.tables.product_right
    cdef const void* factor = group.tables.product_factor
    cdef const char* lefts = group.left + splits.left
    cdef const Vector* partial = <Vector*>group.partial + <size_t>max(in_tile, 0) * group.tables.n_tiled
    cdef int taken = width - in_tile - TILE - 2 if in_tile >= 0 else 0
    cdef int before = in_tile + 3 - splits.narrowest_left if in_tile >= 0 else splits.count
    cdef double modulus = group.modulus
    cdef Vector zero = nothing(slab, group.floor)
    cdef Vector totals[4]
    cdef const char* left
    cdef const char* right
    cdef int product = run.first, one
    while product < run.stop:
        left, right = lefts + left_index[product] * splits.next_left, <char*>slab + splits.right
        for one in range(sharing):
            totals[one] = floored(load(partial + product + one), zero) if in_tile >= 0 else zero
        if wanted == NULL or is_any_wanted(wanted, target + product, sharing):
            add_splits(totals, &splits, left, right, right_row + product, before, sharing)
        if in_tile >= 0:
            left, right = left + (before + taken) * splits.left_step, right + (before + taken) * splits.right_step
            add_splits(totals, &splits, left, right, right_row + product, splits.count - before - taken, sharing)
        for one in range(sharing):
            totals[one] = floored(scaled(totals[one], factor, product + one), zero)
            store(slab + target[product + one], reduced(totals[one], modulus))
        product += sharing


cdef inline void add_splits(
    Vector* totals, const Splits* splits, const char* left, const char* right, const int* rows, int count, int sharing
) noexcept nogil:
    cdef Vector shared
    cdef int one
    for _ in range(count):
        shared = load(<Vector*>left)
        for one in range(sharing):
            totals[one] = plus(totals[one], times(shared, load(<Vector*>right + rows[one])))
        left += splits.left_step
        right += splits.right_step


cdef inline uint32_t is_any_wanted(const uint32_t* wanted, const int* rows, int count) noexcept nogil:
    return wanted[rows[0]] if count == 1 else wanted[rows[0]] | wanted[rows[1]] | wanted[rows[2]] | wanted[rows[3]]


cdef inline Vector floored(Vector value, Vector zero) noexcept nogil:
    if Vector is Weights:
        return plus(value, zero)
    else:
        return value


cdef inline Vector reduced(Vector value, double modulus) noexcept nogil:
    """Whole weights as their remainders of least size. Adding and taking away 1.5 * 2 ** 52 rounds a quotient."""
    if Vector is Weights:
        if modulus:
            return plus(value, times(weights_fill(-modulus), plus(
                plus(times(value, weights_fill(1 / modulus)), weights_fill(6755399441055744.0)),
                weights_fill(-6755399441055744.0),
            )))
    return value


cdef void bar_crossed(const Group* group, Vector* slab, int block, int width) noexcept nogil:
    """Clears the products on spans that cross one of the caller's brackets."""
    cdef const Tables* tables = group.tables
    cdef int lane, sentence, start, product
    for sentence in range(group.count):
        if group.sentences[sentence].crossed == NULL:
            continue
        lane = (sentence + group.count - block * tables.lanes % group.count) % group.count
        while lane < tables.lanes:
            start = true_start(group, sentence, (block * tables.lanes + lane) // group.count + 1, width)
            if start >= 0 and group.sentences[sentence].crossed[cell_of(start, start + width)]:
                for product in range(tables.runs[tables.n_runs - 1].stop if tables.n_runs else 0):
                    clear_lane(slab + tables.product_row[product], lane)
            lane += group.count


cdef void add_up(
    const Tables* tables, Vector* slab, int width, Vector zero, const uint32_t* wanted, double modulus
) noexcept nogil:
    cdef const int* start = tables.sum_start
    cdef const int* target = tables.sum_row
    cdef const int* source = tables.term_row
    cdef const void* factor = tables.term_factor
    cdef int stage = min(width, 3) - 1, index, stop
    cdef int term = start[tables.stages[stage]]
    cdef Vector even, odd
    for index in range(tables.stages[stage], tables.stages[stage + 1]):
        stop = start[index + 1]
        if wanted != NULL and stop - term > 3 and not wanted[target[index]]:
            store(slab + target[index], zero)
            term = stop
            continue
        even = floored(scaled(load(slab + source[term]), factor, term), zero)
        term += 1
        if term < stop:
            odd = scaled(load(slab + source[term]), factor, term)
            term += 1
            while term + 1 < stop:
                even = plus(even, scaled(load(slab + source[term]), factor, term))
                odd = plus(odd, scaled(load(slab + source[term + 1]), factor, term + 1))
                term += 2
            if term < stop:
                even = plus(even, scaled(load(slab + source[term]), factor, term))
                term += 1
            even = plus(even, odd)
        store(slab + target[index], reduced(even, modulus))


cdef void keep_left(const Group* group, const Vector* slab, int block, int width) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef Vector* copy
    cdef int left, first = first_block(group, width)
    for left in range(tables.n_left):
        if is_live(tables.rows + tables.left_rows[left], width):
            copy = <Vector*>(group.left + left_place(group, left, width, block, 0))
            store(copy, load(slab + tables.left_rows[left]))
            if block == first:
                store(copy - 1, nothing(slab, 0))
