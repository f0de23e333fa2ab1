cimport cython
from cpython.ref cimport PyObject

from fastpcfg.trees.scanner cimport Sink


@cython.final
cdef class Tree:
    cdef readonly object label
    # The children. But while there is a `shape`, no node below has been made, and these are as `flat` gives them.
    cdef tuple parts
    cdef str shape
    cdef Py_hash_t known_hash


cdef struct Frame:
    PyObject* item
    Py_ssize_t position


cdef struct Stack:
    Frame* frames
    Py_ssize_t size
    Py_ssize_t capacity


cdef class Builder(Sink):
    cdef Stack items
    cdef Py_ssize_t opened
    cdef int open(self, object label) except -1
    cdef int add(self, object child) except -1
    cdef int close(self, bint keep_empty) except -1
    cdef object finish(self)


cdef Tree new_tree(object label, tuple children)
cdef int unfold(Tree tree) except -1
cpdef list walk(Tree tree)
cdef tuple flat(Tree tree)


cdef inline tuple children_of(Tree tree):
    if tree.shape is not None:
        unfold(tree)
    return tree.parts
