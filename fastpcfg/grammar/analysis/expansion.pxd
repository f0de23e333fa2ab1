from fastpcfg.kernels.memory cimport Buffer, Scratch


cdef struct Item:
    int code  # a symbol, ~terminal, or the end of a node
    int length  # how many words it must yield, where that is fixed


cdef class Expansion(Scratch):
    cdef const int[::1] first_rule, offsets, rhs
    cdef int start, max_nodes
    cdef Buffer codes, words, stack
    cdef Py_ssize_t n_codes, n_words, n_items, n_nodes
    cdef long long work

    cdef int expand(self, int length, Py_ssize_t max_words) except -1 nogil
    cdef int rewrite(self, int symbol, int length) except -1 nogil
    cdef int choose(self, int symbol, int length) except -1 nogil
    cdef int label(self, int symbol) noexcept nogil
    cdef Item* push(self, Py_ssize_t count) except NULL nogil
    cdef tuple output(self)
