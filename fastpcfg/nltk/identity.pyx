"""Telling that a grammar's rules have not changed, in far less time than a short sentence takes."""

from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.string cimport memcmp


def same_objects(list one not None, list other not None):
    """Whether the lists hold the very same objects, in the same order."""
    cdef size_t size = len(one) * sizeof(PyObject*)
    if len(one) != len(other):
        return False
    return not size or memcmp(PySequence_Fast_ITEMS(one), PySequence_Fast_ITEMS(other), size) == 0
