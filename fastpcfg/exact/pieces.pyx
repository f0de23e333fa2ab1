"""The fewest constituents that cover a sentence which has no tree."""

from libc.math cimport INFINITY

from fastpcfg.kernels.chart_reader cimport ChartReader
from fastpcfg.kernels.inputs cimport any_pointer, cell_of, double_pointer, int_pointer
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.values cimport ITEMS, Values, cost_of

import numpy as np

# More than any constituent costs, so that the number of pieces counts first.
cdef double PIECE_COST = 1e7


def best_pieces(ChartReader forest, symbol_costs):
    """Pieces as (symbol, start, end), from an exact chart. A word that nothing covers has symbol -1.

    `symbol_costs` adds to each symbol's cost, and bars it with inf.
    """
    cdef int length = forest.words.length, start, end, symbol = -1
    symbols = np.ascontiguousarray(np.isfinite(symbol_costs).nonzero()[0], np.int32)
    row_symbols = np.full(forest.graph.size, -1, np.int32)
    costs, choices = np.zeros(length + 1), np.zeros((length + 1, 2), np.int32)
    cdef const int* candidates = int_pointer(symbols)
    cdef const double* extra = double_pointer(symbol_costs)
    cdef int* symbol_of_row = <int*>any_pointer(row_symbols)
    cdef double* least = <double*>any_pointer(costs)
    cdef int* choice = <int*>any_pointer(choices)
    cdef int n_candidates = len(symbols), place
    cdef double cost
    with nogil:
        for place in range(n_candidates):
            symbol_of_row[forest.values.row[candidates[place]]] = candidates[place]
        for end in range(1, length + 1):
            least[end], choice[2 * end], choice[2 * end + 1] = least[end - 1] + 3 * PIECE_COST, -1, end - 1
            for start in range(end):
                cost = cheapest(&forest.values, start, end, candidates, n_candidates, symbol_of_row, extra, &symbol)
                if least[start] + PIECE_COST + cost < least[end]:
                    least[end], choice[2 * end], choice[2 * end + 1] = least[start] + PIECE_COST + cost, symbol, start
            tick(&forest.work, <long long>end * n_candidates)
    pieces, end = [], length
    while end:
        pieces.append((choice[2 * end], choice[2 * end + 1], end))
        end = choice[2 * end + 1]
    return pieces[::-1]


cdef double cheapest(
    const Values* values, int start, int end, const int* candidates, int n_candidates,
    const int* symbol_of_row, const double* extra, int* winner,
) noexcept nogil:
    cdef bint listed = values.storage == ITEMS
    cdef size_t cell = cell_of(start, end)
    cdef int place, symbol
    cdef double cost, least = INFINITY
    for place in range(values.cell_size[cell] if listed else n_candidates):
        symbol = symbol_of_row[values.item_row[values.cell_start[cell] + place]] if listed else candidates[place]
        if symbol >= 0:
            cost = cost_of(values, symbol, start, end) + extra[symbol]
            if cost < least or (cost == least and symbol < winner[0]):
                least, winner[0] = cost, symbol
    return least
