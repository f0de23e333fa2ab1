# Listing an item's edges from a chart of 16-bit bounds, whole or pruned.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint16_t

from fastpcfg.kernels.inputs cimport cell_of
from fastpcfg.kernels.simd cimport simd_prefetch
from fastpcfg.kernels.values cimport (
    ABSENT, SATURATED, SEVERAL_SPLITS, STORED, WORD_FIRST, WORD_LAST, BoundTerm, Middles, Row, lane_at, least_split,
    taken_out,
)


cdef struct Source:
    # A row lies at `lane + row * step`.
    const char* lane
    size_t step


cdef inline Source source_of(const Values* values, int start, int end) noexcept nogil:
    return Source(lane_at(values, 0, start, end), values.row_bytes)


cdef inline int steps_at(Source source, size_t row) noexcept nogil:
    return (<const uint16_t*>(source.lane + row * source.step))[0]


cdef int bound_terms(const Values* values, int first, int last, int start, int end, Choice* edges) noexcept nogil:
    """The hot case of listing edges. Returns how many. No branch waits for the chart, so that reads overlap."""
    cdef uint16_t free = 0, saturated = SATURATED
    cdef Source ones[SEVERAL_SPLITS]
    cdef Source others[SEVERAL_SPLITS]
    cdef const BoundTerm* term
    cdef int choice, fetch, steps, count = 0, stage = min(end - start, 4) - 1
    cdef double unit = values.unit, shift = values.shift[end] - values.shift[start] - values.join_cost
    ones[<int>ABSENT], ones[<int>STORED] = Source(<char*>&saturated, 0), source_of(values, start, end)
    others[<int>ABSENT] = others[<int>STORED] = Source(<char*>&free, 0)
    if stage:
        ones[<int>WORD_FIRST] = source_of(values, start, start + 1)
        others[<int>WORD_FIRST] = source_of(values, start + 1, end)
        ones[<int>WORD_LAST] = source_of(values, start, end - 1)
        others[<int>WORD_LAST] = source_of(values, end - 1, end)
    for choice in range(first, last):
        term = values.terms + choice
        simd_prefetch(lane_at(values, term.row * (term.fetch[stage] == STORED), start, end))
    for choice in range(first, last):
        term = values.terms + choice
        fetch = term.fetch[stage]
        if fetch == SEVERAL_SPLITS and values.middles != NULL:
            steps = least_kept_split(values, values.rows + term.row, start, end)
        elif fetch == SEVERAL_SPLITS:
            steps = least_split(values, values.rows + term.row, start, end, <int>SATURATED)
        else:
            # Most tags are absent, and then the other operand is not worth fetching.
            steps = steps_at(ones[fetch], term.one)
            steps += steps_at(others[fetch * (steps < SATURATED)], term.other)
        edges[count] = Choice(term.cost + shift + steps * unit, choice, False)
        count += steps < SATURATED
    return near_least(values, edges, count, end - start)


cdef inline int least_kept_split(const Values* values, const Row* product, int start, int end) noexcept nogil:
    cdef Middles middles = values.middles[cell_of(start, end)]
    cdef int lowest = end - values.rows[product.right].widest, highest = start + values.rows[product.left].widest
    cdef int least = SATURATED, middle
    while middles.first < middles.stop:
        middle = middles.first[0]
        middles.first += 1
        if lowest <= middle <= highest:
            least = min(
                least,
                steps_at(source_of(values, start, middle), product.left)
                + steps_at(source_of(values, middle, end), product.right),
            )
    return least


cdef inline int near_least(const Values* values, Choice* edges, int count, int width) noexcept nogil:
    """A pruned chart keeps only the edges that rounding is likely to have put behind the best one.

    Bounds fall short in proportion to the width, but those of one item by much the same.
    """
    cdef double limit = INFINITY
    cdef int edge, kept = 0
    if values.middles == NULL:
        return count
    for edge in range(count):
        limit = min(limit, edges[edge].cost)
    limit += values.unit * (4 + 3 * sqrt(width))
    for edge in range(count):
        edges[kept] = edges[edge]
        kept += edges[edge].cost <= limit
    return kept


cdef int bound_splits(const Values* values, int node, int start, int end, Choice* edges) noexcept nogil:
    """By the rows of the product's own operands, since a pruned chart may have them nowhere else."""
    cdef const Row* product = values.rows + values.row[node]
    cdef const Row* left = values.rows + product.left
    cdef const Row* right = values.rows + product.right
    cdef double cost = product.cost + taken_out(values, node, start, end)
    cdef int split, steps, count = 0
    for split in range(
        max(start + left.narrowest, end - right.widest), min(start + left.widest, end - right.narrowest) + 1
    ):
        steps = steps_at(source_of(values, start, split), product.left)
        steps += steps_at(source_of(values, split, end), product.right)
        edges[count] = Choice(cost + steps * values.unit, split, False)
        count += steps < SATURATED
    return near_least(values, edges, count, end - start)
