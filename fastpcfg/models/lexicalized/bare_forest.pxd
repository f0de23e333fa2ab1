"""A forest without words, whose nodes know the label above them."""

from libc.stdint cimport int32_t

from fastpcfg.kernels.memory cimport Buffer


cdef struct Node:
    # A tag has no edges. A phrase's node is the whole phrase, or its head child with some dependents.
    int32_t label, parent, role, start, end, first_edge, last_edge


cdef struct Edge:
    # `chain` is the labels that open here, or STAY. With two children, `side` is the dependent's.
    int32_t chain, left, right, side


cdef object rows(const Buffer* buffer, size_t count, size_t size)
