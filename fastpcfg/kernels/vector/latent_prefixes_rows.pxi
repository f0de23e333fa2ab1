# The grammar's tables, and the sums of weighted rows that take most of the time.

cdef struct Runs:
    # Run i has the rows first[i]:first[i + 1]. A row is a vector, and is multiplied by the value of its source.
    int count
    const int* first
    const int* source
    const int* target  # where each run's sum goes


cdef struct Pairs:
    int count, n_lefts, n_rights
    const int* lefts  # the items that some pair has
    const int* rights
    const int* left  # the places among those, by bundle and by pair
    const int* right


cdef struct BinaryRows:
    const float* weights
    Runs by_group  # whose sources are the other child
    Runs groups  # by block, whose sources are the kept child
    Runs by_block  # whose sources are pairs
    Pairs pairs
    const float* other_weights
    Runs by_other  # whose sources are groups


cdef struct UnaryRows:
    const float* weights
    Runs by_block


cdef struct Items:
    int symbols, states, count
    int room  # for a vector of states, and for a block that starts at the last of them
    const int* first_state


cdef Runs runs_of(runs) except *:
    return Runs(len(runs.target), int_pointer(runs.first), int_pointer(runs.source), int_pointer(runs.target))


cdef BinaryRows binary_rows(rows) except *:
    pairs = rows.pairs
    return BinaryRows(
        <float*>any_pointer(rows.weights), runs_of(rows.by_group), runs_of(rows.groups), runs_of(rows.by_block),
        Pairs(
            len(pairs.right), len(pairs.lefts), len(pairs.rights),
            int_pointer(pairs.lefts), int_pointer(pairs.rights), int_pointer(pairs.left), int_pointer(pairs.right),
        ),
        <float*>any_pointer(rows.other_weights), runs_of(rows.by_other),
    )


cdef UnaryRows unary_rows(rows) except *:
    return UnaryRows(<float*>any_pointer(rows.weights), runs_of(rows.by_block))


cdef Items items_of(items) except *:
    return Items(len(items.first_state) - 1, items.states, items.count, items.room, int_pointer(items.first_state))


cdef class PrefixTables:
    """A `RuleRows`, and for each item of a phrase, the states of phrases and then of tags that it starts with."""

    cdef object arrays
    cdef Items phrases, tags
    cdef BinaryRows two_phrases, two_tags, tag_first, tag_last
    cdef UnaryRows over_phrase, over_tag
    cdef const float* left_corners
    cdef int root
    cdef double root_cost

    def __init__(self, rows, left_corners, double root_total):
        self.arrays = rows, left_corners
        self.phrases, self.tags = items_of(rows.phrases), items_of(rows.tags)
        self.two_phrases, self.two_tags = binary_rows(rows.two_phrases), binary_rows(rows.two_tags)
        self.tag_first, self.tag_last = binary_rows(rows.tag_first), binary_rows(rows.tag_last)
        self.over_phrase, self.over_tag = unary_rows(rows.over_phrase), unary_rows(rows.over_tag)
        self.left_corners = <float*>any_pointer(left_corners)
        self.root, self.root_cost = rows.root, -log(root_total)

    def chart_bytes(self, size_t length):
        """The part of a pass's memory that grows with the sentence."""
        cdef size_t a_span = self.phrases.count + self.phrases.room + 1
        cdef size_t a_word = (
            LANES * (self.tag_first.by_group.count + self.tag_last.by_group.count)
            + (TILE + 1) * self.phrases.count + self.phrases.room + self.tags.count
        )
        return sizeof(float) * (cell_of(0, length + 1) * a_span + length * a_word)


cdef struct Weighing:
    const float* weights  # [span, row], with a step of 0 if the spans share them
    Py_ssize_t weight_step
    const float* values  # [source, span]
    Py_ssize_t value_step
    float* sums  # [span, target]
    Py_ssize_t sum_step


cdef inline F32x16 no_sum() noexcept nogil:
    """An array of plus zeros would be cleared in memory, and not in registers."""
    return f32_fill(-0.0)


cdef inline void add_row(F32x16* sums, Weighing job, Py_ssize_t row, int source, int spans, bint shared) noexcept nogil:
    cdef const float* weights = job.weights + row * LANES
    cdef const float* values = job.values + source * job.value_step
    cdef int span
    cdef F32x16 vector = f32_load(weights)
    for span in range(spans):
        if not shared:
            vector = f32_load(weights + span * job.weight_step)
        sums[span] = f32_mul_add(vector, f32_fill(values[span]), sums[span])


cdef inline void weigh_spans(const Runs* runs, Weighing job, int spans, bint shared) noexcept nogil:
    """The last two are constants. Even and odd rows have sums of their own, so that few spans wait less on theirs."""
    cdef F32x16[TILE] even, odd
    cdef const int* source = runs.source
    cdef Py_ssize_t run, row, stop
    cdef int span
    for run in range(runs.count):
        for span in range(spans):
            even[span] = odd[span] = no_sum()
        row, stop = runs.first[run], runs.first[run + 1]
        while row + 1 < stop:
            add_row(even, job, row, source[row], spans, shared)
            add_row(odd, job, row + 1, source[row + 1], spans, shared)
            row += 2
        if row < stop:
            add_row(even, job, row, source[row], spans, shared)
        for span in range(spans):
            f32_store(job.sums + span * job.sum_step + runs.target[run], f32_add(even[span], odd[span]))


cdef inline void weigh_tile(const Runs* runs, Weighing job, int spans, bint shared) noexcept nogil:
    cdef int done
    while spans:
        done = min(spans, TILE if SIMD_ONE_REGISTER else 3)
        if done == 1:
            weigh_spans(runs, job, 1, shared)
        elif done == 2:
            weigh_spans(runs, job, 2, shared)
        elif done == 3:
            weigh_spans(runs, job, 3, shared)
        elif done == 4:
            weigh_spans(runs, job, 4, shared)
        elif done == 5:
            weigh_spans(runs, job, 5, shared)
        elif done == 6:
            weigh_spans(runs, job, 6, shared)
        elif done == 7:
            weigh_spans(runs, job, 7, shared)
        else:
            weigh_spans(runs, job, 8, shared)
        job.weights += done * job.weight_step
        job.values += done
        job.sums += done * job.sum_step
        spans -= done


cdef void weigh(const Runs* runs, Weighing job, int spans) noexcept nogil:
    """Each run's sum for each span. A block of under 16 states spills zeros, which the next one writes over."""
    weigh_tile(runs, job, spans, True)


cdef void weigh_apart(const Runs* runs, Weighing job, int spans) noexcept nogil:
    """The same, where each span has weights of its own."""
    weigh_tile(runs, job, spans, False)


cdef inline void add_scaled(float* sums, const float* values, float factor, int size) noexcept nogil:
    cdef int at
    for at in range(0, size, 16):
        f32_store(sums + at, f32_mul_add(f32_load(values + at), f32_fill(factor), f32_load(sums + at)))


cdef inline float dot(const float* one, const float* other, int size) noexcept nogil:
    cdef F32x16 total = f32_fill(0)
    cdef int at
    for at in range(0, size, 16):
        total = f32_mul_add(f32_load(one + at), f32_load(other + at), total)
    return f32_sum(total)


cdef inline void scale(float* values, float factor, int size) noexcept nogil:
    cdef int at
    for at in range(0, size, 16):
        f32_store(values + at, f32_mul(f32_load(values + at), f32_fill(factor)))


cdef int normalize(float* values, int size, int exponent) noexcept nogil:
    """Brings the greatest value to the peak, and returns the vector's new exponent."""
    cdef F32x16 greatest = f32_fill(0)
    cdef int at, shift
    for at in range(0, size, 16):
        greatest = f32_max(greatest, f32_load(values + at))
    if not f32_greatest(greatest) > 0:
        return DEAD
    shift = min(PEAK - exponent_of(f32_greatest(greatest)), 127)
    scale(values, power_of_two(shift), size)
    return max(exponent - shift, DEAD)


cdef inline float* floats(Scratch owner, Buffer* buffer, size_t count) except NULL nogil:
    return <float*>reserve_aligned(owner, buffer, count * sizeof(float))
