from libc.stdint cimport int64_t, uint64_t

from fastpcfg.kernels.heap cimport Heap
from fastpcfg.kernels.inputs cimport Words
from fastpcfg.kernels.item_table cimport ItemTable
from fastpcfg.kernels.memory cimport Buffer, Scratch
from fastpcfg.kernels.values cimport Values


cdef class TermsByParent:
    cdef object arrays
    cdef readonly int size, root, empty_root
    cdef int n_labels, first_leaf, first_product, last_product, first_empty
    cdef const int* first
    cdef const int* child
    cdef const int* before
    cdef const int* after
    cdef const int* left
    cdef const int* right
    cdef const int* empty_symbol
    cdef const double* cost
    cdef const double* true_cost
    cdef const double* empty_cost
    cdef bint summing


cdef struct Choice:
    double cost
    int choice  # a term, a split or a lexicon entry, by the kind of node
    bint exact


cdef struct ReadItem:
    int node, start, end
    int first_edge, n_edges
    int n_ranked  # this many edges are exact and in order


cdef struct Visit:
    int node, start, end


cdef struct Turn:
    # Where a derivation leaves the best way: at its `position`-th item it takes the edge of this rank.
    int position, rank


cdef class Derivations(Scratch):
    cdef Buffer code_buffer, entry_buffer, mark_buffer
    cdef size_t n_codes, n_entries
    cdef readonly int size
    cdef int put(self, int code) except -1 nogil
    cdef int finish(self, double logprob, int64_t items) except -1 nogil


cdef class ChartReader(Scratch):
    cdef TermsByParent graph
    cdef Values values
    cdef Words words
    cdef Visit top
    cdef object owner
    cdef Buffer item_buffer, edge_buffer, stack_buffer, path_buffer
    cdef ItemTable table
    cdef Heap waiting
    cdef int n_items, n_edges, depth, path_length
    cdef long long budget, work
    cdef readonly int64_t items
    cdef uint64_t random

    cdef int attach(self, const Values* values, const Words* words, int64_t items) except -1 nogil
    cdef double ceiling(self) noexcept nogil
    cdef int find(self, int node, int start, int end) except -1 nogil
    cdef int add_edges(self, int node, int start, int end) except -1 nogil
    cdef double exact(self, int node, int start, int end) except? -1 nogil
    cdef int resolve(self, int item, int edge) except -1 nogil
    cdef double ranked(self, int item, int rank) except? -1 nogil
    cdef double rank_bound(self, int item, int rank) noexcept nogil
    cdef int draw(self, int item) noexcept nogil
    cdef int derive(self, Derivations into, const Turn* turns, int n_turns) except -1 nogil
    cdef double best_cost(self) except? -1 nogil
    cdef int best(self, Derivations into) except -1 nogil
