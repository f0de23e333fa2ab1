"""Stopping a kernel that runs without the GIL."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

import threading
import time

cdef extern from "pythread.h" nogil:
    ctypedef struct Py_tss_t:
        pass
    Py_tss_t* PyThread_tss_alloc()
    int PyThread_tss_create(Py_tss_t*)
    int PyThread_tss_set(Py_tss_t*, void*)
    void* PyThread_tss_get(Py_tss_t*)

cdef object current = threading.local()
# On a thread that only its Stop can interrupt, that Stop's flag. It can be read without the GIL.
cdef Py_tss_t* sole_flag = PyThread_tss_alloc()
if sole_flag == NULL or PyThread_tss_create(sole_flag):
    raise MemoryError()


@cython.final
cdef class Stop:
    cdef bint is_set

    def set(self):
        self.is_set = True


def obey(Stop stop not None):
    """Makes kernels on a worker thread end once the stop is set; signals reach only the main thread."""
    current.stop = stop
    PyThread_tss_set(sole_flag, &stop.is_set)


def within(seconds, function, *arguments):
    """Calls the function. Its kernels on this thread raise TimeoutError once that many seconds have passed."""
    cdef void* flag = PyThread_tss_get(sole_flag)
    current.deadline = None if seconds is None else time.monotonic() + seconds
    PyThread_tss_set(sole_flag, NULL)
    try:
        return function(*arguments)
    finally:
        current.deadline = None
        PyThread_tss_set(sole_flag, flag)


cdef int check_without_gil() except -1 nogil:
    """Workers that took the GIL here would stand still whenever another thread runs Python."""
    cdef bint* flag = <bint*>PyThread_tss_get(sole_flag)
    if flag == NULL or flag[0]:
        with gil:
            check()
    return 0


cdef int check() except -1:
    PyErr_CheckSignals()
    cdef Stop stop = getattr(current, "stop", None)
    if stop is not None and stop.is_set:
        raise KeyboardInterrupt
    deadline = getattr(current, "deadline", None)
    if deadline is not None and time.monotonic() > deadline:
        raise TimeoutError("parsing exceeded its time limit; max_time=None turns the limit off")
    return 0
