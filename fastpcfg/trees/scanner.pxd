cdef class Sink:
    cdef int open(self, object label) except -1
    cdef int add(self, object child) except -1
    cdef int close(self, bint keep_empty) except -1
    cdef object finish(self)
