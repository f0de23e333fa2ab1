from fastpcfg.kernels.inputs cimport Words
from fastpcfg.kernels.memory cimport Buffer, Scratch


cdef class Context:
    cdef object arrays
    cdef readonly int size
    cdef int columns, first_leaf
    cdef const float* before
    cdef const float* after
    cdef const int* column
    cdef const double* leaf_cost


cdef class Surroundings(Scratch):
    cdef Context context
    cdef Buffer buffer
    cdef double* word_costs  # of all the words before each position
    cdef float* before  # [start][node]
    cdef float* after  # [end - 1][node]
    cdef size_t bytes_for(self, int length) noexcept nogil
    cdef int read(self, const Words* words) except -1 nogil
