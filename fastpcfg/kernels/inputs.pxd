from libc.math cimport ceil

from fastpcfg.kernels.memory cimport Buffer, Scratch


cdef struct Words:
    # One sentence. The word at position i has the lexicon's entries first[word[i]]:first[word[i] + 1].
    int length
    const int* word
    const int* first
    const int* leaf
    const int* end  # NULL, but for a lattice, whose entries may span several positions
    const double* cost
    const unsigned char* crossed  # NULL, or each cell's row of bars; by default 1 bars all constituents


cdef struct Split:
    int start, middle, end


cdef class LeafTable:
    cdef readonly object first, leaf, cost, end
    cdef Words table


cdef class Batch(Scratch):
    cdef readonly LeafTable lexicon
    cdef readonly int size
    cdef const int[::1] words
    cdef const int[::1] starts
    cdef readonly list crossed
    cdef Buffer crossed_cells  # a pointer for each sentence
    cdef Words sentence(self, int index) noexcept nogil


cdef class Probes:
    cdef readonly int columns
    cdef readonly object arrays
    cdef const int* first
    cdef const int* outer
    cdef const int* inner
    cdef const double* cost


cdef inline size_t cell_of(size_t start, size_t end) noexcept nogil:
    return end * (end - 1) // 2 + start


cdef inline double on_grid(double cost) noexcept nogil:
    return ceil(cost * 68719476736.0) / 68719476736.0


cdef inline int entry_end(const Words* words, int position, int entry) noexcept nogil:
    return words.end[entry] if words.end != NULL else position + 1


cdef const int* int_pointer(object array) except? NULL
cdef const double* double_pointer(object array) except? NULL
cdef void* any_pointer(object array) except? NULL
