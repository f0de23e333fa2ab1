# Reading a chart of costs that was too large to keep, by filling each block again when it is asked for.

cdef struct Refilling:
    Group* group
    Values values
    int block


cdef int show_refilling(Refilling* chart, Group* group, ChartReader reader) except -1 nogil:
    chart[0] = Refilling(group, values_of(group, 0, True), group.blocks - 1)
    cdef Values values = chart.values
    values.storage, values.lookup, values.owner = REFILLED, refilled_cost, chart
    values.by_start, values.refill = group.tables.mirrored, refill
    return reader.attach(&values, group.sentences, cell_of(0, group.length + 1) * group.tables.n_rows)


cdef int refill(const void* owner, int start, int end) except -1 nogil:
    cdef Refilling* chart = <Refilling*>owner
    cdef int block = lane_number(chart.group, 0, start, end) // 8
    if block != chart.block:
        chart.block = block
        fill_block(chart.group, <Costs*>NULL, block)
    return 0


cdef double refilled_cost(const void* owner, int node, int start, int end) noexcept nogil:
    """For a span of the block that is in place, or a left operand on any."""
    cdef const Refilling* chart = <Refilling*>owner
    cdef const Tables* tables = chart.group.tables
    cdef const Row* product = tables.rows + tables.row[node]
    cdef double cost = INFINITY
    cdef int split
    if tables.row[node] < tables.kept:
        cost = row_cost(chart, tables.row[node], start, end)
    elif is_live(product, end - start):
        for split in range(start + 1, end):
            cost = min(cost, row_cost(chart, product.left, start, split) + row_cost(chart, product.right, split, end))
        cost += product.cost
    return cost + taken_out(&chart.values, node, start, end)


cdef inline double row_cost(const Refilling* chart, int row, int start, int end) noexcept nogil:
    cdef const Group* group = chart.group
    cdef int lane = lane_number(group, 0, start, end), left = 0
    if not is_live(group.tables.rows + row, end - start):
        return INFINITY
    if lane // 8 == chart.block:
        return (<double*>(lane_of(group, 0, start, end) + <size_t>row * VECTOR_BYTES))[0]
    while group.tables.left_rows[left] != row:
        left += 1
    return (<double*>(group.left + left_place(group, left, end - start, 0, 0)))[lane]
