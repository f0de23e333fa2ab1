"""Sentences and questions in the form that every chart kernel takes."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBuffer_Release, PyObject_GetBuffer

from fastpcfg.kernels.memory cimport reserve_zeroed

from collections import namedtuple

import numpy as np

ProbeArrays = namedtuple("ProbeArrays", "first outer inner cost")

# Costs for best trees are multiples of 1 / GRID; `on_grid` holds the same number.
GRID = 2.0**36


cdef void* pointer(object array, const char* formats, Py_ssize_t item_size) except? NULL:
    """The data of an array that the caller keeps alive. Far quicker to get than a memoryview."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    fits = formats == NULL or (view.itemsize == item_size and view.format[0] in <bytes>formats)
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError(f"a kernel got an array of {array.dtype}")
    return view.buf


cdef const int* int_pointer(object array) except? NULL:
    return <const int*>pointer(array, "il", sizeof(int))


cdef const double* double_pointer(object array) except? NULL:
    return <const double*>pointer(array, "d", sizeof(double))


cdef void* any_pointer(object array) except? NULL:
    return pointer(array, NULL, 0)


cdef class LeafTable:
    """Word w can be the leaves `first[w]:first[w + 1]`, each at a cost and, in a lattice, with an end."""

    def __init__(self, first, leaf, cost, end=None):
        self.first, self.leaf, self.cost, self.end = first, leaf, cost, end
        self.table.first, self.table.leaf = int_pointer(first), int_pointer(leaf)
        self.table.cost = double_pointer(cost)
        self.table.end = NULL if end is None else int_pointer(end)


cdef class Batch(Scratch):
    """Sentence s is `words[starts[s]:starts[s + 1]]`. `crossed` holds an array or None for each."""

    def __init__(self, LeafTable lexicon, const int[::1] words, const int[::1] starts, list crossed=None):
        self.lexicon, self.words, self.starts, self.crossed = lexicon, words, starts, crossed
        self.size = starts.shape[0] - 1
        if crossed is not None:
            pointers = <void**>reserve_zeroed(self, &self.crossed_cells, self.size * sizeof(void*))
            for index, cells in enumerate(crossed):
                if cells is not None:
                    pointers[index] = any_pointer(cells)

    def length(self, int index):
        return self.starts[index + 1] - self.starts[index]

    def part(self, int first, int stop):
        crossed = None if self.crossed is None else self.crossed[first:stop]
        return Batch(self.lexicon, self.words, self.starts[first:stop + 1], crossed)

    def with_lexicon(self, LeafTable lexicon):
        return Batch(lexicon, self.words, self.starts, self.crossed)

    def blank_results(self, Probes probes, bint by_span):
        """Zeros for an outside pass to add to: the probes' columns, and the lexicon's entries."""
        spans = [self.length(0) + 1] * 2 if by_span else []
        return np.zeros([*spans, probes.columns]), np.zeros(len(self.lexicon.leaf))

    cdef Words sentence(self, int index) noexcept nogil:
        cdef Words words = self.lexicon.table
        words.length = self.starts[index + 1] - self.starts[index]
        words.word = &self.words[self.starts[index]] if words.length else NULL
        words.crossed = (<unsigned char**>self.crossed_cells.block)[index] if self.crossed_cells.size else NULL
        return words


cdef class Probes:
    """What to read off an outside pass.

    Column c is a sum over first[c]:first[c + 1] of the derivative of the sentence's log weight by
    node `outer`, times the value of node `inner` on the same span, times exp(-cost).
    """

    def __init__(self, first, outer, inner, cost):
        self.arrays, self.columns = ProbeArrays(first, outer, inner, cost), len(first) - 1
        self.first, self.outer, self.inner = int_pointer(first), int_pointer(outer), int_pointer(inner)
        self.cost = double_pointer(cost)
