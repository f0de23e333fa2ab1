# The walk run backwards, for weights.

cdef struct Share:
    int end, start, column
    double value


SHARE = np.dtype([("end", np.intc), ("start", np.intc), ("column", np.intc), ("value", np.double)], align=True)


@cython.final
cdef class Shares(Scratch):
    """What an outside pass reads: the sums of the probes' columns, and each lexicon entry's expected count."""

    cdef Buffer gradient_buffer, slot_buffer, share_buffer
    cdef Scaled* gradients  # of each item
    cdef int* slots  # 1 + the item of each row in the current cell, or 0
    cdef object arrays
    cdef Probes probes
    cdef const int* first_probe  # by inner row
    cdef const int* probe_order
    cdef const int* probe_column
    cdef bint by_span
    cdef size_t n_shares
    cdef readonly object columns, entries
    cdef double* column_sums
    cdef double* entry_counts

    def __init__(self, Walk walk, Batch batch, Probes probes, bint by_span):
        first_probe, order = group(walk.size, walk.corners.row[probes.arrays.inner])
        columns = np.arange(probes.columns, dtype=np.int32).repeat(np.diff(probes.arrays.first))
        self.arrays, self.probes, self.by_span = (first_probe, order, columns), probes, by_span
        self.first_probe, self.probe_order = int_pointer(first_probe), int_pointer(order)
        self.probe_column = int_pointer(columns)
        self.columns, self.entries = batch.blank_results(probes, False)
        self.column_sums, self.entry_counts = <double*>any_pointer(self.columns), <double*>any_pointer(self.entries)
        self.slots = <int*>reserve_zeroed(self, &self.slot_buffer, walk.size * sizeof(int))

    def spans(self):
        """If they are kept `by_span`, the terms of the columns' sums, by falling end and then rising start."""
        shares = np.empty(self.n_shares, SHARE)
        memcpy(any_pointer(shares), self.share_buffer.block, self.n_shares * sizeof(Share))
        return shares

    cdef int add(self, Items chart) except -1 nogil:
        cdef int root = chart.root_item(), end, first, stop
        cdef Scaled total = (<Scaled*>chart.value_buffer.block)[root]
        self.gradients = <Scaled*>reserve_zeroed(self, &self.gradient_buffer, chart.n_items * sizeof(Scaled))
        self.gradients[root] = Scaled(1 / total.mantissa, -total.exponent)
        for end in reversed(range(1, chart.words.length + 1)):
            stop = chart.columns[end + 1].first_item
            while stop > chart.columns[end].first_item:
                first = chart.place(0, chart.items[stop - 1].start, end)
                self.share_cell(chart, first, stop, end)
                stop = first
        return 0

    cdef inline Scaled gradient(self, int row) noexcept nogil:
        return self.gradients[self.slots[row] - 1] if self.slots[row] else Scaled(0, 0)

    cdef int share_cell(self, Items chart, int first, int stop, int end) except -1 nogil:
        cdef int item, row, use, start = chart.items[first].start
        cdef Scaled owed
        for item in reversed(range(first, stop)):
            row = chart.items[item].row
            for use in range(chart.walk.first_use[row], chart.walk.first_use[row + 1]):
                owed = self.gradient(chart.walk.uses[use].row)
                if owed.mantissa:
                    scaled_add(self.gradients + item, scaled_times(owed, (<Scaled*>chart.walk.use_factor)[use]))
            self.gradients[item], self.slots[row] = scaled_normal(self.gradients[item]), item + 1
            if row < chart.walk.n_products and self.gradients[item].mantissa:
                self.share_product(chart, item, end)
        for item in range(first, stop):
            self.read_probes(chart, item, end)
        if end == start + 1:
            self.count_entries(chart, start)
        for item in range(first, stop):
            self.slots[chart.items[item].row] = 0
        return tick(&chart.work, 50 * (stop - first))

    cdef int share_product(self, Items chart, int item, int end) except -1 nogil:
        cdef const Scaled* values = <Scaled*>chart.value_buffer.block
        cdef Splits splits = splits_of(chart, item, end)
        while next_split(chart, &splits):
            scaled_add(self.gradients + splits.left, scaled_times(self.gradients[item], values[splits.right]))
            scaled_add(self.gradients + splits.right, scaled_times(self.gradients[item], values[splits.left]))
        return tick(&chart.work, 20 * chart.items[item].spread)

    cdef int read_probes(self, Items chart, int item, int end) except -1 nogil:
        cdef Found found = chart.items[item]
        cdef Scaled owed
        cdef Share* shares
        cdef double value
        cdef int at, probe
        for at in range(self.first_probe[found.row], self.first_probe[found.row + 1]):
            probe = self.probe_order[at]
            owed = self.gradient(chart.walk.row[self.probes.outer[probe]])
            if not owed.mantissa:
                continue
            owed = scaled_times(owed, scaled_from_cost(self.probes.cost[probe]))
            value = scaled_value(scaled_times(owed, (<Scaled*>chart.value_buffer.block)[item]))
            self.column_sums[self.probe_column[probe]] += value
            if self.by_span:
                shares = <Share*>reserve(self, &self.share_buffer, (self.n_shares + 1) * sizeof(Share))
                shares[self.n_shares] = Share(end, found.start, self.probe_column[probe], value)
                self.n_shares += 1
        return 0

    cdef void count_entries(self, Items chart, int start) noexcept nogil:
        cdef const Words* words = &chart.words
        cdef Scaled owed
        cdef int entry
        for entry in range(words.first[words.word[start]], words.first[words.word[start] + 1]):
            owed = self.gradient(chart.walk.row[words.leaf[entry]])
            self.entry_counts[entry] += scaled_value(scaled_times(owed, scaled_from_cost(words.cost[entry])))
