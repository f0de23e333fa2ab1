cimport cython

from fastpcfg.kernels.memory cimport Buffer, Scratch


cdef struct Bracket:
    int start
    int end
    int label
    bint matched
    bint crossing


# The brackets of one tree, in opening order. None is empty.
cdef struct Brackets:
    Bracket* items
    int count


@cython.final
cdef class BracketMatcher(Scratch):
    cdef list equals
    cdef Buffer queues
    cdef Buffer scratch
    cdef int label_count
    cdef int allow_labels(self, int count) except -1
    cdef int match(self, Brackets gold, Brackets test, bint labelled) except -1
    cdef int match_chains(self, Brackets gold, Brackets test, bint labelled) except -1
    cdef int cross(self, Brackets gold, Brackets test, int words) except -1
