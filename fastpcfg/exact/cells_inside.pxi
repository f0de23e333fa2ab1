# The walk over live items, written once for every semiring.

ctypedef fused Number:
    double  # a cost
    Scaled  # a weight
    uint64_t  # a count, modulo a prime below 2 ** 32


cdef inline Number times(Number one, Number other, uint64_t modulus) noexcept nogil:
    if Number is double:
        return one + other
    elif Number is Scaled:
        return scaled_times(one, other)
    else:
        return one * other % modulus


cdef inline void offer(CellChart chart, int row, Number value) noexcept nogil:
    """Adds to a row of the open cell, and queues the row if that changes it."""
    cdef Number* total = <Number*>chart.open_values + row
    cdef uint64_t bit = <uint64_t>1 << (row & 63)
    if not chart.live[row >> 6] & bit:
        total[0] = value
        chart.live[row >> 6] |= bit
        chart.first_live, chart.last_live = min(chart.first_live, row >> 6), max(chart.last_live, row >> 6)
    elif Number is double:
        if value >= total[0]:
            return
        total[0] = value
    elif Number is Scaled:
        scaled_add(total, value)
    else:
        total[0] = (total[0] + value) % chart.modulus
    chart.queued[row >> 6] |= bit
    chart.first_queued = min(chart.first_queued, row >> 6)


cdef int walk(CellChart chart, Number* kind) except -1 nogil:
    """Fills cells by falling start, so that only one start's left operands need a dense table."""
    cdef int length = chart.words.length, start, end
    for start in reversed(range(length)):
        for end in range(start + 1, length + 1):
            chart.first_live = chart.first_queued = chart.n_bit_words
            chart.last_live = -1
            read_words(chart, start, end, kind)
            multiply(chart, start, end, kind)
            chart.bar(start, end)
            add_up(chart, kind)
            close_cell(chart, start, end, kind)
            chart.index_lefts(start, end)
        chart.forget_lefts(start)
    return 0


cdef void read_words(CellChart chart, int start, int end, Number* kind) noexcept nogil:
    cdef const Words* words = &chart.words
    cdef int entry, row
    if end > start + 1 and words.end == NULL:
        return
    for entry in range(words.first[words.word[start]], words.first[words.word[start] + 1]):
        if entry_end(words, start, entry) == end:
            row = chart.circuit.row[words.leaf[entry]]
            if Number is double:
                offer(chart, row, on_grid(words.cost[entry]))
            elif Number is Scaled:
                offer(chart, row, scaled_from_cost(words.cost[entry]))
            else:
                offer(chart, row, <uint64_t>1)


cdef int multiply(CellChart chart, int start, int end, Number* kind) except -1 nogil:
    cdef const int* first_join = chart.circuit.first_join
    cdef const int* join_left = chart.circuit.join_left
    cdef const int* rows = <int*>chart.row_buffer.block
    cdef const Number* values = <Number*>chart.value_buffer.block
    cdef const int* lefts
    cdef int index, join, left
    cdef size_t cell, right
    cdef long long steps = chart.n_splits
    for index in range(chart.n_splits):
        lefts, cell = chart.lefts + <size_t>index * chart.circuit.n_left, cell_of(chart.splits[index], end)
        steps += 4 * chart.cell_size[cell]
        for right in range(chart.cell_start[cell], chart.cell_start[cell] + chart.cell_size[cell]):
            for join in range(first_join[rows[right]], first_join[rows[right] + 1]):
                left = lefts[join_left[join]] - 1
                if left >= 0:
                    offer(chart, chart.circuit.join_row[join], times(values[left], values[right], chart.modulus))
    return tick(&chart.work, steps)


cdef inline int next_queued(CellChart chart) noexcept nogil:
    """Takes the lowest row off the queue, or gives -1."""
    cdef uint64_t bits
    while chart.first_queued <= chart.last_live:
        bits = chart.queued[chart.first_queued]
        if bits:
            chart.queued[chart.first_queued] = bits & (bits - 1)
            return 64 * chart.first_queued + lowest_bit(bits)
        chart.first_queued += 1
    return -1


cdef int add_up(CellChart chart, Number* kind) except -1 nogil:
    """Passes values up the sums, lowest row first. Costs may go round a cycle until they settle."""
    cdef const Number* factors = <Number*>chart.circuit.use_factor
    cdef Number* values = <Number*>chart.open_values
    cdef int row, use
    while True:
        row = next_queued(chart)
        if row < 0:
            return 0
        if chart.is_barred(row):
            continue
        if Number is Scaled:
            values[row] = scaled_normal(values[row])
        for use in range(chart.circuit.first_use[row], chart.circuit.first_use[row + 1]):
            offer(chart, chart.circuit.use_row[use], times(values[row], factors[use], chart.modulus))
        tick(&chart.work, 10 + chart.circuit.first_use[row + 1] - chart.circuit.first_use[row])


cdef int close_cell(CellChart chart, int start, int end, Number* kind) except -1 nogil:
    """Moves the open cell's rows to the list of items, in order."""
    cdef size_t room = chart.n_items + 64 * max(0, chart.last_live - chart.first_live + 1)
    if room * (sizeof(int) + sizeof(Number)) > chart.circuit.byte_limit:
        chart.refuse()
    cdef int* rows = <int*>reserve(chart, &chart.row_buffer, room * sizeof(int))
    cdef Number* values = <Number*>reserve(chart, &chart.value_buffer, room * sizeof(Number))
    cdef size_t cell = cell_of(start, end)
    cdef uint64_t bits
    cdef int word, row
    chart.cell_start[cell] = chart.n_items
    for word in range(chart.first_live, chart.last_live + 1):
        bits, chart.live[word] = chart.live[word], 0
        while bits:
            row, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            if not chart.is_barred(row):
                rows[chart.n_items], values[chart.n_items] = row, (<Number*>chart.open_values)[row]
                chart.n_items += 1
    chart.cell_size[cell] = chart.n_items - chart.cell_start[cell]
    return 0
