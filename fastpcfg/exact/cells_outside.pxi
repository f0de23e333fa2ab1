# The walk over live items run backwards, for weights.

@cython.final
cdef class CellOutside(Scratch):
    cdef Buffer gradient_buffer, slot_buffer
    cdef Scaled* gradients  # of each item
    cdef int* slots  # 1 + the item of each row in the current cell, or 0
    cdef object arrays
    cdef Probes probes
    cdef const int* first_probe  # by inner row
    cdef const int* probe_order
    cdef const int* probe_column
    cdef bint by_span
    cdef double* table
    cdef double* entry_counts

    def __init__(self, CellTables circuit, Probes probes, bint by_span, table, entry_counts):
        first_probe, order = group(circuit.size, circuit.rows[probes.arrays.inner])
        columns = np.arange(probes.columns, dtype=np.int32).repeat(np.diff(probes.arrays.first))
        self.arrays, self.probes, self.by_span = (first_probe, order, columns), probes, by_span
        self.first_probe, self.probe_order = int_pointer(first_probe), int_pointer(order)
        self.probe_column = int_pointer(columns)
        self.table, self.entry_counts = <double*>any_pointer(table), <double*>any_pointer(entry_counts)
        self.slots = <int*>reserve_zeroed(self, &self.slot_buffer, circuit.size * sizeof(int))

    cdef int run(self, CellChart chart) except -1 nogil:
        cdef int length = chart.words.length, root = chart.root_item(), start, end
        cdef Scaled total = (<Scaled*>chart.value_buffer.block)[root]
        self.gradients = <Scaled*>reserve_zeroed(self, &self.gradient_buffer, chart.n_items * sizeof(Scaled))
        self.gradients[root] = Scaled(1 / total.mantissa, -total.exponent)
        for start in range(length):
            for end in range(start + 1, length):
                chart.index_lefts(start, end)
            for end in reversed(range(start + 1, length + 1)):
                self.set_slots(chart, cell_of(start, end), True)
                self.share_sums(chart, start, end)
                self.share_products(chart, end)
                self.count_entries(chart, start, end)
                self.set_slots(chart, cell_of(start, end), False)
            chart.forget_lefts(start)
        return 0

    cdef void set_slots(self, CellChart chart, size_t cell, bint filled) noexcept nogil:
        cdef size_t item
        for item in range(chart.cell_start[cell], chart.cell_start[cell] + chart.cell_size[cell]):
            self.slots[(<int*>chart.row_buffer.block)[item]] = item + 1 if filled else 0

    cdef inline Scaled gradient(self, int row) noexcept nogil:
        return self.gradients[self.slots[row] - 1] if self.slots[row] else Scaled(0, 0)

    cdef void share_sums(self, CellChart chart, int start, int end) noexcept nogil:
        cdef const int* rows = <int*>chart.row_buffer.block
        cdef const Scaled* values = <Scaled*>chart.value_buffer.block
        cdef size_t cell = cell_of(start, end), item
        cdef double* table = self.table
        cdef Scaled owed
        cdef int use, probe
        if self.by_span:
            table += (<size_t>start * (chart.words.length + 1) + end) * self.probes.columns
        for item in reversed(range(chart.cell_start[cell], chart.cell_start[cell] + chart.cell_size[cell])):
            for use in range(chart.circuit.first_use[rows[item]], chart.circuit.first_use[rows[item] + 1]):
                owed = self.gradient(chart.circuit.use_row[use])
                if owed.mantissa:
                    scaled_add(self.gradients + item, scaled_times(owed, (<Scaled*>chart.circuit.use_factor)[use]))
            self.gradients[item] = scaled_normal(self.gradients[item])
        for item in range(chart.cell_start[cell], chart.cell_start[cell] + chart.cell_size[cell]):
            for use in range(self.first_probe[rows[item]], self.first_probe[rows[item] + 1]):
                probe = self.probe_order[use]
                owed = self.gradient(chart.circuit.row[self.probes.outer[probe]])
                if owed.mantissa:
                    owed = scaled_times(owed, scaled_from_cost(self.probes.cost[probe]))
                    table[self.probe_column[probe]] += scaled_value(scaled_times(owed, values[item]))

    cdef int share_products(self, CellChart chart, int end) except -1 nogil:
        cdef const int* rows = <int*>chart.row_buffer.block
        cdef const Scaled* values = <Scaled*>chart.value_buffer.block
        cdef const int* lefts
        cdef Scaled owed
        cdef int index, join, left
        cdef size_t cell, right
        for index in range(chart.n_splits):
            if chart.splits[index] >= end:
                break
            lefts, cell = chart.lefts + <size_t>index * chart.circuit.n_left, cell_of(chart.splits[index], end)
            for right in range(chart.cell_start[cell], chart.cell_start[cell] + chart.cell_size[cell]):
                for join in range(chart.circuit.first_join[rows[right]], chart.circuit.first_join[rows[right] + 1]):
                    left = lefts[chart.circuit.join_left[join]] - 1
                    if left >= 0:
                        owed = self.gradient(chart.circuit.join_row[join])
                        if owed.mantissa:
                            scaled_add(self.gradients + left, scaled_times(owed, values[right]))
                            scaled_add(self.gradients + right, scaled_times(owed, values[left]))
            tick(&chart.work, 1 + 8 * chart.cell_size[cell])
        return 0

    cdef void count_entries(self, CellChart chart, int start, int end) noexcept nogil:
        cdef const Words* words = &chart.words
        cdef Scaled owed
        cdef int entry
        for entry in range(words.first[words.word[start]], words.first[words.word[start] + 1]):
            if entry_end(words, start, entry) == end:
                owed = self.gradient(chart.circuit.row[words.leaf[entry]])
                self.entry_counts[entry] += scaled_value(scaled_times(owed, scaled_from_cost(words.cost[entry])))
