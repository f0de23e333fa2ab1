"""The loops over every token of a batch."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject

from fastpcfg.kernels.inputs cimport any_pointer

import numpy as np


def are_strings(list tokens not None):
    for token in tokens:
        if type(token) is not str:
            return False
    return True


def has_alternatives(tokens):
    for token in tokens:
        if type(token) is dict:
            return True
    return False


def joined(list rows not None, dict numbers=None, int missing=-1):
    """All the lists' numbers in one array, and where each row starts. With `numbers`, rows hold its keys."""
    starts = np.empty(len(rows) + 1, np.int32)
    cdef int* start = <int*>any_pointer(starts)
    cdef Py_ssize_t index, at = 0
    cdef PyObject* number
    start[0] = 0
    for index in range(len(rows)):
        start[index + 1] = start[index] + len(rows[index])
    result = np.empty(start[len(rows)], np.int32)
    cdef int* found = <int*>any_pointer(result)
    for index in range(len(rows)):
        for item in rows[index]:
            number = <PyObject*>item if numbers is None else PyDict_GetItemWithError(numbers, item)
            found[at] = missing if number == NULL else <object>number
            at += 1
    return result, starts
