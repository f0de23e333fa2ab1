"""Growing a tree from the top down, into the preorder codes that `from_codes` reads."""

from libc.limits cimport INT_MIN
from libc.string cimport memcpy

from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE
from fastpcfg.kernels.memory cimport reserve

import numpy as np


cdef class Expansion(Scratch):
    """The rules of symbol s are `first_rule[s]:first_rule[s + 1]`. A subclass chooses among them."""

    def __init__(self, first_rule, offsets, rhs, int start, int max_nodes):
        self.first_rule, self.offsets, self.rhs = first_rule, offsets, rhs
        self.start, self.max_nodes = start, max_nodes

    cdef int expand(self, int length, Py_ssize_t max_words) except -1 nogil:
        """Appends a tree to `codes` and its terminals to `words`; or, if it grows too large, nothing."""
        cdef Py_ssize_t n_codes = self.n_codes, n_words = self.n_words
        cdef Item item
        cdef int code
        self.n_items = self.n_nodes = 0
        self.push(1)[0] = Item(self.start, length)
        while self.n_items:
            self.n_items -= 1
            item = (<Item*>self.stack.block)[self.n_items]
            if item.code == INT_MIN:
                code = CLOSE_CODE
            elif item.code < 0:
                (<int*>reserve(self, &self.words, (n_words + 1) * sizeof(int)))[n_words] = ~item.code
                n_words += 1
                if n_words - self.n_words > max_words:
                    return False
                code = LEAF_CODE
            else:
                code = self.label(item.code)
                if code >= 0:
                    self.push(1).code = INT_MIN
                    self.n_nodes -= 1
                self.rewrite(item.code, item.length)
                if self.n_nodes > self.max_nodes:
                    return False
                if code < 0:
                    continue
            (<int*>reserve(self, &self.codes, (n_codes + 1) * sizeof(int)))[n_codes] = code
            n_codes += 1
        self.n_codes, self.n_words = n_codes, n_words
        return True

    cdef int rewrite(self, int symbol, int length) except -1 nogil:
        cdef int i, rule = self.choose(symbol, length)
        cdef int end = self.offsets[rule + 1], count = end - self.offsets[rule]
        cdef Item* items = self.push(count)
        for i in range(count):
            items[i] = Item(self.rhs[end - 1 - i], length)
        return 0

    cdef int choose(self, int symbol, int length) except -1 nogil:
        return self.first_rule[symbol]

    cdef int label(self, int symbol) noexcept nogil:
        """The code of the node that a symbol opens, or -1 if it opens none."""
        return symbol

    cdef Item* push(self, Py_ssize_t count) except NULL nogil:
        self.n_items += count
        self.n_nodes += count
        return <Item*>reserve(self, &self.stack, self.n_items * sizeof(Item)) + self.n_items - count

    cdef tuple output(self):
        """Hands over the codes and the words so far."""
        result = copied(&self.codes, self.n_codes), copied(&self.words, self.n_words)
        self.n_codes = self.n_words = 0
        return result


cdef copied(Buffer* buffer, Py_ssize_t count):
    result = np.empty(count, np.int32)
    cdef int[::1] view = result
    if count:
        memcpy(&view[0], buffer.block, count * sizeof(int))
    return result
