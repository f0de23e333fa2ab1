"""Builds NLTK's trees without running their constructors, which take longer than parsing does."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.float cimport DBL_MIN

from fastpcfg.kernels.inputs cimport double_pointer, int_pointer
from fastpcfg.trees.tree cimport Tree, flat

import nltk

from fastpcfg.nltk.faint import faint_node

cdef extern from "Python.h":
    object PyType_GenericAlloc(type, Py_ssize_t)
    int PyObject_GenericSetDict(object, object, void*) except -1
    int PyList_Append(object, object) except -1

cdef type PlainNode = nltk.Tree, ProbabilisticNode = nltk.ProbabilisticTree
cdef dict plain_fields = dict(vars(PlainNode(None, [])))
cdef dict probabilistic_fields = dict(vars(ProbabilisticNode(None, [])))


cdef inline bytes packed(const int* numbers, Py_ssize_t count):
    return (<const char*>numbers)[:count * sizeof(int)]


@cython.final
cdef class Converter:
    """Makes plain trees; or, given the grammar that derives them, trees with a probability on each node."""

    cdef dict symbol_ids, terminal_ids
    cdef dict weights  # by the packed numbers of a rule's left and right sides

    def __init__(self, grammar=None):
        if grammar is None:
            return
        self.symbol_ids, self.terminal_ids, self.weights = grammar.symbol_ids, grammar.terminal_ids, {}
        cdef const int* lhs = int_pointer(grammar.lhs)
        cdef const int* offsets = int_pointer(grammar.offsets)
        cdef const int* rhs = int_pointer(grammar.rhs)
        cdef const double* weights = double_pointer(grammar.weights)
        cdef int rule
        for rule in range(len(grammar.lhs)):
            sides = packed(lhs + rule, 1) + packed(rhs + offsets[rule], offsets[rule + 1] - offsets[rule])
            self.weights[sides] = weights[rule]

    def __call__(self, Tree tree not None):
        shape, values = flat(tree)
        cdef double* scratch = <double*>PyMem_Malloc(len(values) * (sizeof(double) + sizeof(int)))
        if scratch == NULL:
            raise MemoryError()
        try:
            return self.convert(shape, values, scratch, <int*>(scratch + len(values)))
        finally:
            PyMem_Free(scratch)

    cdef object convert(self, str shape, tuple values, double* probabilities, int* numbers):
        """The two arrays are a stack of each open node, followed by its children so far."""
        cdef bint weighs = self.weights is not None
        cdef list above = [], top = []
        cdef dict fields = None
        cdef Py_ssize_t size = 0, used = 0, count
        cdef Py_UCS4 step
        node = top
        for step in shape:
            if step == ")":
                item, count = node, len(node)
                size -= count
                if weighs:
                    item = self.weighed(node, fields, count, probabilities + size - 1, numbers + size - 1)
                fields, node = above.pop(), above.pop()
            elif step == "(":
                above.append(node)
                above.append(fields)
                node = PyType_GenericAlloc(ProbabilisticNode if weighs else PlainNode, 0)
                fields = (probabilistic_fields if weighs else plain_fields).copy()
                fields["_label"] = values[used]
                PyObject_GenericSetDict(node, fields, NULL)
                numbers[size] = self.symbol_ids[values[used]] if weighs else 0
                size, used = size + 1, used + 1
                continue
            else:
                item, used = values[used], used + 1
                numbers[size], probabilities[size] = ~<int>self.terminal_ids[item] if weighs else 0, 1
                size += 1
            PyList_Append(node, item)
        return top[0]

    cdef object weighed(self, node, dict fields, Py_ssize_t count, double* probabilities, const int* numbers):
        """The node with its probability, multiplied in NLTK's order so that the two are equal."""
        cdef double weight = self.weights[packed(numbers, count + 1)]
        cdef Py_ssize_t child
        probabilities[0] = weight
        for child in range(1, count + 1):
            probabilities[0] *= probabilities[child]
        if probabilities[0] < DBL_MIN:
            return faint_node(node.label(), list(node), weight)
        fields["_ProbabilisticMixIn__prob"] = probabilities[0]
        return node
