"""Reading a filled chart, whichever kernel filled it."""

from libc.math cimport INFINITY, log
from libc.stdint cimport uint16_t

from fastpcfg.kernels.inputs cimport cell_of


cdef enum Storage:
    BOUNDS  # vector lanes of 16-bit lower bounds on costs
    COSTS  # vector lanes of costs
    WEIGHTS  # vector lanes of weights
    ITEMS  # for each cell, a sorted list of the live rows and their costs
    LINEAR  # only the spans that a right- or left-linear grammar uses, behind a function
    REFILLED  # behind a function too, which needs `refill` first for the span that is looked into

cdef enum:
    SATURATED = 65535
    VECTOR_BYTES = 64


ctypedef fused Stored:
    int
    double


cdef struct Row:
    int narrowest, widest
    int left, right  # the operands of a product that the chart does not keep
    double cost


cdef enum Fetch:
    # How a term's child is read off a chart of bounds.
    ABSENT
    STORED
    WORD_FIRST  # a product that is not kept, with one split: after the first word
    WORD_LAST
    SEVERAL_SPLITS


cdef struct BoundTerm:
    double cost  # with all that was taken out of its child, but for the words' shifts
    int one, other  # the child's row; or if that is not kept, those of its operands
    int row
    unsigned char fetch[4]  # on spans of one word, two, three, and more


cdef struct Middles:
    const int* first
    const int* stop


cdef struct Values:
    Storage storage
    const int* row  # of each node

    const double* offset  # of each node
    const Row* rows
    int kept
    const char** cells
    const BoundTerm* terms  # of the reader's graph, in BOUNDS
    const Middles* middles  # in a pruned chart, where each cell's kept splits are; or else NULL
    size_t row_bytes  # from one of a cell's rows to the next
    double unit  # the cost that 1 stands for in BOUNDS
    const double* shift  # the cost taken out of the words before each position
    double join_cost

    const size_t* cell_start
    const int* cell_size
    const int* item_row
    const double* item_cost

    double (*lookup)(const void* owner, int node, int start, int end) noexcept nogil
    int (*refill)(const void* owner, int start, int end) except -1 nogil
    bint by_start  # whether `refill` is quickest by rising start, or else by falling end
    # The first of the cheapest among terms on one span, or NULL if `lookup` is as quick.
    int (*least_term)(
        const void* owner, const int* child, const double* cost, int count, int start, int end
    ) noexcept nogil
    const void* owner
    bint word_first  # whether the left operand of each product, or else the right, is one word


cdef inline double cost_of(const Values* values, int node, int start, int end) noexcept nogil:
    """The node's cost on a span: exact, or in BOUNDS a lower bound."""
    cdef double cost = INFINITY
    if values.storage == BOUNDS:
        return cost if bound_of(values, node, start, end, &cost) else INFINITY
    if values.storage == LINEAR or values.storage == REFILLED:
        return values.lookup(values.owner, node, start, end)
    cdef int row = values.row[node]
    if values.storage == ITEMS:
        return item_cost(values, row, cell_of(start, end))
    if not values.rows[row].narrowest <= end - start <= values.rows[row].widest:
        return INFINITY
    if row >= values.kept:
        cost = least_split(values, values.rows + row, start, end, cost) + values.rows[row].cost
    else:
        cost = (<double*>lane_at(values, row, start, end))[0]
    return (-log(cost) if values.storage == WEIGHTS else cost) + taken_out(values, node, start, end)


cdef inline bint bound_of(const Values* values, int node, int start, int end, double* cost) noexcept nogil:
    """Whether the node has a bound, and if so sets it. No branch waits for the chart, so that reads overlap."""
    cdef int row = values.row[node], steps = SATURATED
    if not values.rows[row].narrowest <= end - start <= values.rows[row].widest:
        return False
    cost[0] = taken_out(values, node, start, end)
    if row >= values.kept:
        steps = least_split(values, values.rows + row, start, end, steps)
        cost[0] += values.rows[row].cost
    else:
        steps = (<uint16_t*>lane_at(values, row, start, end))[0]
    cost[0] += steps * values.unit
    return steps < SATURATED


cdef inline double taken_out(const Values* values, int node, int start, int end) noexcept nogil:
    return values.offset[node] + (values.shift[end] - values.shift[start] - values.join_cost)


cdef inline const char* lane_at(const Values* values, size_t row, int start, int end) noexcept nogil:
    return values.cells[cell_of(start, end)] + row * values.row_bytes


cdef inline Stored least_split(
    const Values* values, const Row* product, int start, int end, Stored least
) noexcept nogil:
    cdef const Row* left = values.rows + product.left
    cdef const Row* right = values.rows + product.right
    cdef const char* one
    cdef const char* other
    cdef int split
    for split in range(
        max(start + left.narrowest, end - right.widest), min(start + left.widest, end - right.narrowest) + 1
    ):
        one, other = lane_at(values, product.left, start, split), lane_at(values, product.right, split, end)
        if Stored is int:
            least = min(least, <int>(<uint16_t*>one)[0] + (<uint16_t*>other)[0])
        else:
            least = min(least, (<double*>one)[0] + (<double*>other)[0])
    return least


cdef inline double item_cost(const Values* values, int row, size_t cell) noexcept nogil:
    cdef size_t low = values.cell_start[cell], half, size = values.cell_size[cell]
    while size > 1:
        half = size >> 1
        low += half if values.item_row[low + half] <= row else 0
        size -= half
    return values.item_cost[low] if size and values.item_row[low] == row else INFINITY
