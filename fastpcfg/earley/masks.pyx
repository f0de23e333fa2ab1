"""All of a vocabulary's pieces tried at once, by walking their trie beside a table of a machine's steps."""

cimport cython
from libc.math cimport INFINITY

from fastpcfg.kernels.inputs cimport any_pointer, int_pointer

import numpy as np

cdef enum:
    UNKNOWN = -2
    DEAD = -1


cdef struct TrieNode:
    int depth
    int after  # the first node that is not below this one
    int byte


ctypedef fused Answer:
    unsigned char  # whether the text can go on so
    double  # the log probability that it does


@cython.final
cdef class Trie:
    """Nodes in preorder. Node 0 is the empty piece; a piece that is None gets a last node, which no walk reaches."""

    cdef object memory
    cdef TrieNode* nodes
    cdef int size, height
    cdef object piece_nodes

    def __init__(self, list pieces):
        cdef bytes piece, previous = b""
        cdef int depth, shared
        distinct = sorted(set(pieces) - {None})
        self.height = max(map(len, distinct), default=0)
        self.memory = np.empty((1 + sum(map(len, distinct))) * sizeof(TrieNode), np.uint8)
        self.nodes, self.size = <TrieNode*>any_pointer(self.memory), 1
        cdef int[::1] path = np.zeros(self.height + 1, np.int32)
        node_of = {}
        for piece in [*distinct, b""]:
            shared = 0
            while shared < min(len(piece), len(previous)) and piece[shared] == previous[shared]:
                shared += 1
            for depth in range(shared, len(previous)):
                self.nodes[path[depth + 1]].after = self.size
            for depth in range(shared, len(piece)):
                self.nodes[self.size], path[depth + 1] = TrieNode(depth, 0, piece[depth]), self.size
                self.size += 1
            node_of[piece], previous = path[len(piece)], piece
        self.piece_nodes = np.array([node_of.get(text, self.size) for text in pieces], np.int32)


@cython.final
cdef class StepTable:
    """For the columns met so far, where each kind of byte leads and at what cost. Not for two threads at once."""

    cdef object machine, kind_array, next_array, cost_array
    cdef const int* kind
    cdef int n_kinds, clearances
    cdef list columns
    cdef dict offsets
    cdef int* next  # an offset into this table, or UNKNOWN, or DEAD
    cdef double* cost

    def __init__(self, machine, kinds):
        """The machine's words are kinds of byte, and `kinds` has that of each byte."""
        self.machine, self.kind_array, self.kind, self.n_kinds = machine, kinds, int_pointer(kinds), kinds.max() + 1
        self.forget()

    cdef int forget(self) except -1:
        self.columns, self.offsets, self.clearances = [], {}, self.machine.clearances
        return self.use(np.empty(0, np.int32), np.empty(0))

    cdef int use(self, next_array, cost_array) except -1:
        self.next_array, self.cost_array = next_array, cost_array
        self.next, self.cost = <int*>any_pointer(next_array), <double*>any_pointer(cost_array)
        return 0

    cdef int offset_of(self, column) except -1:
        if column not in self.offsets:
            size = len(self.columns) * self.n_kinds
            if size == len(self.next_array):
                more = 0, size + 16 * self.n_kinds
                self.use(np.pad(self.next_array, more, constant_values=UNKNOWN), np.pad(self.cost_array, more))
            self.columns.append(column)
            self.offsets[column] = size
        return self.offsets[column]

    def allowed(self, Trie trie not None, column):
        answers = np.zeros(trie.size + 1, bool)
        walk_trie(self, trie, column, <unsigned char*>any_pointer(answers))
        return answers.take(trie.piece_nodes)

    def logprobs(self, Trie trie not None, column):
        answers = np.full(trie.size + 1, -INFINITY)
        walk_trie(self, trie, column, <double*>any_pointer(answers))
        return answers.take(trie.piece_nodes)

    cdef int learn(self, int* path, int depth, int kind) except -1:
        """Fills the table's place for a step from the end of the path, which may be renumbered."""
        cdef int at, offset = DEAD
        # The table must not keep alive the columns that the machine has let go.
        if self.clearances != self.machine.clearances:
            columns = [self.columns[path[at] // self.n_kinds] for at in range(depth + 1)]
            self.forget()
            for at in range(depth + 1):
                path[at] = self.offset_of(columns[at])
        column, cost = self.machine.step(self.columns[path[depth] // self.n_kinds], kind)
        if column is not None:
            offset = self.offset_of(column)
        self.next[path[depth] + kind], self.cost[path[depth] + kind] = offset, cost
        return 0


cdef int walk_trie(StepTable table, Trie trie, column, Answer* answers) except -1:
    cdef int[::1] path_array = np.empty(trie.height + 1, np.int32)
    cdef double[::1] logprob_array = np.zeros(trie.height + 1)
    cdef int* path = &path_array[0]
    cdef double* logprob = &logprob_array[0]
    cdef const TrieNode* nodes = trie.nodes
    cdef const int* kinds = table.kind
    cdef int node = 1, size = trie.size, depth, step
    path[0] = table.offset_of(column)
    if Answer is double:
        answers[0] = 0
    else:
        answers[0] = True
    cdef const int* next = table.next
    while node < size:
        depth = nodes[node].depth
        step = path[depth] + kinds[nodes[node].byte]
        if next[step] >= 0:
            path[depth + 1] = next[step]
            if Answer is double:
                answers[node] = logprob[depth + 1] = logprob[depth] - table.cost[step]
            else:
                answers[node] = True
            node += 1
        elif next[step] == DEAD:
            node = nodes[node].after
        else:
            table.learn(path, depth, kinds[nodes[node].byte])
            next = table.next
    return 0
