"""The loops over every token of a batch."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.long cimport PyLong_AsLongAndOverflow
from cpython.ref cimport PyObject
from libc.string cimport memset

from fastpcfg.kernels.inputs cimport any_pointer

import numpy as np

# Words that are numbers, as an HMM's are, are slow to hash and compare. Those below this are looked up once.
cdef enum:
    SMALL_WORDS = 2048


def are_simple(list tokens not None):
    """Whether all are strings or integers, which need no other check."""
    for token in tokens:
        if type(token) is not str and type(token) is not int:
            return False
    return True


def has_alternatives(tokens):
    for token in tokens:
        if type(token) is dict:
            return True
    return False


cdef inline int number_of(item, dict numbers, int missing) except? -1:
    cdef PyObject* number = PyDict_GetItemWithError(numbers, item)
    return missing if number == NULL else <object>number


def joined(list rows not None, dict numbers=None, int missing=-1):
    """All the lists' numbers in one array, and where each row starts. With `numbers`, rows hold its keys."""
    starts = np.empty(len(rows) + 1, np.int32)
    cdef int* start = <int*>any_pointer(starts)
    cdef Py_ssize_t index, at = 0
    cdef int[SMALL_WORDS] known
    cdef int overflow
    cdef long word
    memset(known, 0xFF, sizeof(known))
    start[0] = 0
    for index in range(len(rows)):
        start[index + 1] = start[index] + len(rows[index])
    result = np.empty(start[len(rows)], np.int32)
    cdef int* found = <int*>any_pointer(result)
    for index in range(len(rows)):
        for item in rows[index]:
            if numbers is None:
                found[at] = item
            elif type(item) is int and 0 <= (word := PyLong_AsLongAndOverflow(item, &overflow)) < SMALL_WORDS:
                if known[word] < 0:
                    known[word] = number_of(item, numbers, missing)
                found[at] = known[word]
            else:
                found[at] = number_of(item, numbers, missing)
            at += 1
    return result, starts
