cdef int check() except -1
cdef int check_without_gil() except -1 nogil


cdef inline int tick(long long* work, long long steps) except -1 nogil:
    """Adds inner-loop steps to a kernel's tally, and now and then lets Ctrl-C through."""
    work[0] += steps
    if work[0] > 20_000_000:
        work[0] = 0
        check_without_gil()
    return 0
