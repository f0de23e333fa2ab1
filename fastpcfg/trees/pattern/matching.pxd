cimport cython

from fastpcfg.kernels.memory cimport Buffer, Scratch
from fastpcfg.trees.pattern.flat_tree cimport FlatTree, Move
from fastpcfg.trees.tree cimport Tree


cpdef enum Operation:
    VISIT  # try each node that a move reaches, then go on
    EITHER  # `then`, or else `other`
    NOT  # `other` must fail
    ONCE  # `other` must succeed, and is not tried again
    MAYBE  # `other`, which leads to `then` through MET; or if it never gets there, `then`
    MET
    REPORT  # a match; if it `repeats`, fail in order to find the next


cdef struct Instruction:
    Operation operation
    int then, other  # instructions, or NONE to accept
    Move move
    int argument
    bint repeats
    int source, target  # registers, which hold nodes
    int description
    int name, same_as, same_label_as  # slots
    bint by_category
    int captures
    int failures  # the row that flags the nodes which have failed here, if they always will
    int reached  # the row that flags the nodes which a sideways chain has reached


@cython.final
cdef class Matcher(Scratch):
    cdef FlatTree flat
    cdef object program, category
    cdef list tests
    cdef dict links
    cdef Buffer code_buffer, entry_buffer, register_buffer, slot_buffer, flag_buffer, verdict_buffer
    cdef Instruction* code
    cdef int* entries
    cdef int* registers
    cdef int* slots  # a named node, or the number of a variable's text, or NONE
    cdef int* filled  # the slots in use, latest last
    cdef char* flags
    cdef char* verdicts  # for each label and description, whether it fits
    cdef int patterns, descriptions, rows, filled_count, judged_labels
    cdef long long work, count
    cdef list found
    cdef Py_ssize_t index

    cdef int load(self, Tree tree) except -1
    cdef int judge(self, int label, int description) except -1
    cdef int fits(self, int node, int description) except -1
    cdef int first_fit(self, int node, int first, int end) except -2
    cdef int search(self, int pattern) except -1
    cdef int run(self, int position) except -1
    cdef int visit(self, Instruction* step) except -1
    cdef int agrees(self, Instruction* step, int node) except -1
    cdef void fill(self, int slot, int value) noexcept
    cdef void empty(self, int kept) noexcept
    cdef int reach(self, Instruction* step, int origin, int last) except -2
    cdef int chain_sideways(self, Instruction* step, int origin, int last) except -2
    cdef dict linked(self, int relation)
    cdef int report(self) except -1
