cimport cython
from cpython.ref cimport PyObject

from fastpcfg.kernels.memory cimport Buffer, Scratch
from fastpcfg.trees.tree cimport Tree


cpdef enum Move:
    SELF, ANYWHERE, CHILDREN, SELF_AND_CHILDREN, DESCENDANTS, LEAVES, NTH_LEAF, PARENT
    SISTERS, NEXT_SISTER, PREVIOUS_SISTER
    NTH_CHILD, PARENT_OF_NTH, ONLY_CHILD, PARENT_OF_ONLY, HEAD_CHILD, PARENT_OF_HEAD
    ADJACENT_AFTER, ADJACENT_BEFORE, AFTER, BEFORE, HEAD_WORD, PROJECTIONS
    # The matcher makes these itself, as they depend on the pattern.
    LINKED, CHAIN_DOWN, CHAIN_UP, CHAIN_AFTER, CHAIN_BEFORE


cdef enum:
    NONE = -1
    UNKNOWN = -2


# A node or a word. They are numbered in preorder.
cdef struct FlatNode:
    PyObject* value
    int label  # a position in `texts`
    int parent, previous, last_child, head_child
    int after  # the first node past this subtree
    int place, arity
    int start, end


@cython.final
cdef class FlatTree(Scratch):
    cdef Buffer node_buffer
    cdef FlatNode* nodes
    cdef int size
    cdef Tree tree
    cdef object heads
    cdef list texts
    cdef dict numbers
    cdef set wanted_words

    cdef int load(self, Tree tree) except -1
    cdef int number(self, str text) except -1
    cdef bint is_word(self, int node) noexcept
    cdef int reach(self, Move move, int argument, int origin, int last) except -2
    cdef int neighbour(self, Move move, int origin, int last) noexcept
    cdef int leaf(self, int node, int number) noexcept
    cdef int next_sister(self, int node) noexcept
    cdef int child(self, int node, int number) noexcept
    cdef int head_child(self, int node) except -2
