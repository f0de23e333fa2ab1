"""Counts the features of each tree in a list, and keeps those that tell the trees apart.

The trees of a list differ in a few places, and all the features of one place rise and fall together.
So the result is not trees by features, but trees by such patterns, and each pattern's features.
"""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.item_table cimport clear_items
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.reranking.feature_table cimport Feature, FeatureTable, find, key_of, mix
from fastpcfg.trees.tree cimport Tree, children_of, walk

import numpy as np

from fastpcfg.reranking.symbols import RESERVED
from fastpcfg.trees.tree import END

cdef object end = END
cdef int32_t NONE, UNKNOWN, LEFT, HEAD, RIGHT, NO
NONE, UNKNOWN, LEFT, HEAD, RIGHT, NO = map(RESERVED.index, ["-", "<unknown>", "left", "head", "right", "no"])


@cython.final
cdef class FeatureTally(Scratch):
    """How often each feature occurs in each tree of one list."""

    cdef FeatureTable seen
    cdef Buffer room
    cdef int16_t* counts
    cdef Py_ssize_t trees, tree


cdef int add(
    FeatureTally tally, int32_t name, int32_t a, int32_t b, int32_t c, int32_t d, int32_t e, int32_t f
) except -1 nogil:
    cdef Feature feature
    feature.fields[0], feature.fields[1], feature.fields[2], feature.fields[3] = name, a, b, c
    feature.fields[4], feature.fields[5], feature.fields[6] = d, e, f
    cdef uint64_t key = key_of(&feature)
    cdef Py_ssize_t number = find(tally.seen, key), size = tally.trees * sizeof(int16_t)
    if number < 0:
        number = tally.seen.add(key, &feature)
        tally.counts = <int16_t*>reserve(tally, &tally.room, (number + 1) * size)
        memset(tally.counts + number * tally.trees, 0, size)
    tally.counts[number * tally.trees + tally.tree] += 1
    return 0


include "headed_nodes.pxi"
include "templates.pxi"


@cython.final
cdef class Records(Scratch):
    """A growing table of int32."""

    cdef Buffer room
    cdef Py_ssize_t size

    cdef inline int32_t* append(self, int width) except NULL nogil:
        self.size += width
        return <int32_t*>reserve(self, &self.room, self.size * sizeof(int32_t)) + self.size - width

    cdef columns(self, int width):
        content = self.room.block[:self.size * sizeof(int32_t)] if self.size else b""
        return [column.copy() for column in np.frombuffer(content, np.int32).reshape(-1, width).T]


@cython.final
cdef class Patterns:
    cdef FeatureTable table
    cdef bint growing
    cdef Records values, members
    cdef Py_ssize_t trees, count

    cdef int add_list(self, FeatureTally tally, FeatureTable patterns) except -1 nogil:
        cdef Py_ssize_t number, tree, column, pattern
        cdef int16_t* counts
        cdef int differs
        cdef uint64_t key
        cdef Feature* feature
        cdef int32_t* record
        for number in range(tally.seen.size):
            counts, feature, differs = tally.counts + number * tally.trees, &tally.seen.features[number], 0
            for tree in range(tally.trees):
                differs |= counts[tree] ^ counts[0]
            if not differs:
                continue
            key = key_of(feature)
            column = self.table.add(key, feature) if self.growing else find(self.table, key)
            if column < 0:
                continue
            key = 1
            for tree in range(tally.trees):
                if counts[tree] != counts[0]:
                    key = mix(key, tree << 16 | (counts[tree] - counts[0]) & 0xFFFF)
            pattern = find(patterns, key | 1)
            if pattern < 0:
                pattern = patterns.add(key | 1, feature)
                for tree in range(tally.trees):
                    if counts[tree] != counts[0]:
                        record = self.values.append(3)
                        record[0], record[1] = self.trees + tree, self.count + pattern
                        record[2] = counts[tree] - counts[0]
            record = self.members.append(2)
            record[0], record[1] = self.count + pattern, column
        self.trees += tally.trees
        self.count += patterns.size
        return 0


cdef int add_brackets(FeatureTally tally, HeadedTree tree, uint64_t* key) except -1:
    cdef Node* node
    cdef int number
    for number in range(tree.size):
        node = &tree.nodes[number]
        if node.first >= 0:
            add(tally, node.label, node.start, node.end, 0, 0, 0, 0)
            key[0] = mix(mix(key[0], node.label_hash), <uint64_t>node.start << 32 | node.end)
    return 0


cdef void add_dissent(FeatureTally brackets, const double* shares, double* dissent) noexcept nogil:
    """Up to a constant, how many brackets each tree has or lacks against one drawn by `shares`."""
    cdef Py_ssize_t number, tree
    cdef int16_t* counts
    cdef double mean
    for number in range(brackets.seen.size):
        counts, mean = brackets.counts + number * brackets.trees, 0
        for tree in range(brackets.trees):
            mean += shares[tree] * counts[tree]
        for tree in range(brackets.trees):
            dissent[tree] += (counts[tree] - mean) * (counts[tree] - mean) - (counts[0] - mean) * (counts[0] - mean)


def extract(lists, const double[::1] shares, symbols, FeatureTable table not None):
    """Each tree's key to its brackets and its dissent, the number of patterns, and two tables by column.

    The tables are (tree, pattern, value) and (pattern, feature).
    Trees are numbered through all the lists, and a value is a count less that in the list's first tree.
    New features join the table if `symbols.growing`, and are otherwise left out.
    """
    cdef HeadedTree headed = HeadedTree(symbols)
    cdef FeatureTally tally = FeatureTally(), brackets = FeatureTally()
    dissent_array, key_array = np.zeros(len(shares)), np.zeros(len(shares), np.uint64)
    cdef uint64_t[::1] keys = key_array
    cdef double[::1] dissent = dissent_array
    cdef Patterns result = Patterns()
    cdef FeatureTable patterns
    cdef long long work = 0
    cdef Py_ssize_t number
    result.table, result.growing, result.values, result.members = table, symbols.growing, Records(), Records()
    for trees in lists:
        tally.seen, tally.trees, patterns = FeatureTable(), len(trees), FeatureTable()
        clear_items(tally.seen, &tally.seen.numbers, 12)
        brackets.seen, brackets.trees = FeatureTable(), len(trees)
        for number in range(len(trees) if len(trees) > 1 else 0):
            tally.tree = brackets.tree = number
            headed.read(<Tree?>trees[number])
            add_features(tally, headed)
            add_brackets(brackets, headed, &keys[result.trees + number])
            tick(&work, 200 * headed.size)
        with nogil:
            if brackets.seen.size:
                add_dissent(brackets, &shares[result.trees], &dissent[result.trees])
            result.add_list(tally, patterns)
    return key_array, dissent_array, result.count, result.values.columns(3), result.members.columns(2)
