"""Earley columns that never change and point only backwards, with Stolcke's (1995) forward probabilities.

A column holds what is awaited after some prefix, and nothing of how the prefix was parsed. Its weights are
given the prefix, and a wait that would only finish others stands for the last of them (Leo 1991). So prefixes
with the same future get one column, and a step from it is taken once: in a string or a list, the machine soon
runs as a finite automaton.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport fabs, frexp
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.inputs cimport any_pointer, double_pointer, int_pointer
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.scaled cimport (
    Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times, scaled_value,
)

import math
import threading

import numpy as np

from fastpcfg import limits
from fastpcfg.errors import LimitError

cdef enum:
    NONE = -1
    # Following a row's consumers recurses no deeper than this.
    DEEPEST = 100
    # About what Python takes for a column or a step, beside its arrays.
    OVERHEAD = 250

# Weights this close differ by rounding alone.
cdef double ROUNDING = 1e-13
cdef Scaled ONE = Scaled(1, 0)

DEAD = None, math.inf


cdef struct Target:
    # A row that starts in some column, and the factor with which something finishes it.
    int row
    PyObject* origin
    Scaled weight


cdef struct Awaited:
    int row
    int64_t serial  # of the target's origin
    Target target


cdef struct Pending:
    int row, earlier
    Scaled weight


cdef struct Slot:
    # For a row in the open cell, or a goal of the new column. Each part counts only if it has the current stamp.
    int64_t stamp, target_stamp
    Scaled value
    Target target


cdef struct Arrows:
    const int* first
    const int* target
    const Scaled* weight


@cython.final
@cython.no_gc
cdef class Column:
    cdef readonly int64_t serial  # greater than that of any origin
    cdef Scaled end_weight
    cdef object memory, origins
    cdef int n_waits
    cdef Awaited* waits  # by row
    cdef uint64_t* is_goal
    cdef int* goals_before  # each word of `is_goal`
    cdef Scaled* goals
    cdef int64_t stamp
    cdef int pending  # in the step with that stamp, the latest row to finish that starts here

    @property
    def can_end(self):
        return self.end_weight.mantissa > 0

    @property
    def ending_cost(self):
        return max(0.0, scaled_cost(self.end_weight))

    cdef inline bint expects(self, unsigned int goal) noexcept:
        return self.is_goal[goal >> 6] >> (goal & 63) & 1

    cdef inline int rank(self, unsigned int goal) noexcept:
        return self.goals_before[goal >> 6] + count_bits(self.is_goal[goal >> 6] & ((<uint64_t>1 << (goal & 63)) - 1))

    cdef inline Scaled goal(self, unsigned int goal) noexcept:
        return self.goals[self.rank(goal)] if self.expects(goal) else Scaled(0, 0)

    cdef inline int first_wait(self, int row) noexcept:
        cdef int low = 0, high = self.n_waits
        while low < high:
            if self.waits[(low + high) // 2].row < row:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        return low


cdef inline int count_bits(uint64_t bits) noexcept:
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56


cdef int by_row_and_target(const void* one, const void* other) noexcept nogil:
    cdef const Awaited* a = <const Awaited*>one
    cdef const Awaited* b = <const Awaited*>other
    if a.row != b.row:
        return a.row - b.row
    if a.serial != b.serial:
        return 1 if a.serial > b.serial else -1
    return a.target.row - b.target.row


cdef inline uint64_t mixed(uint64_t key, uint64_t more) noexcept:
    key = (key ^ more) * 0x9E3779B97F4A7C15ULL
    return key ^ key >> 29


cdef inline uint64_t rough(Scaled weight) noexcept:
    """Nearly always the same for weights that differ by rounding. The factor keeps round ones off the edges."""
    cdef int exponent
    cdef double fraction = frexp(weight.mantissa * 1.2345678901, &exponent)
    return <uint64_t>(fraction * 68719476736.0) + (<uint64_t>(exponent + 256 * weight.exponent) << 36)


cdef inline bint alike(Scaled one, Scaled other) noexcept:
    cdef double value = scaled_value(Scaled(other.mantissa, other.exponent - one.exponent))
    return fabs(one.mantissa - value) <= ROUNDING * value and (one.mantissa == 0) == (other.mantissa == 0)


@cython.final
cdef class Machine(Scratch):
    """Takes `Transitions`, and a function from a word to its leaves in the network and their costs.

    `work` counts the inner steps so far, and `clearances` the times that it has forgotten its columns.
    Threads may share a machine.
    """

    cdef readonly Column start
    cdef readonly long long work
    cdef readonly int clearances
    cdef object transitions, entries_of, lock
    cdef list arrays
    cdef dict columns, steps, entries
    cdef size_t remembered_bytes
    cdef bint weighted
    cdef int accept, n_goals
    cdef Arrows uses, joins, corners
    cdef const int* row
    cdef const int* join_parent
    cdef const int* sought
    cdef const int* expected

    cdef int64_t stamp, step_stamp, serial
    cdef Buffer row_buffer, goal_buffer, pending_buffer, wait_buffer, list_buffer
    cdef Heap queue, origins, goal_queue
    cdef Slot* rows
    cdef Slot* goals
    cdef size_t n_pending, n_waits, most_waits
    cdef Scaled end_weight

    def __init__(self, transitions, entries_of):
        self.transitions, self.entries_of, self.lock = transitions, entries_of, threading.Lock()
        self.arrays, self.columns, self.steps, self.entries = [], {}, {}, {}
        self.weighted, self.accept = transitions.weighted, transitions.accept
        self.uses, self.joins = self.arrows(transitions.uses), self.arrows(transitions.joins)
        self.corners, self.n_goals = self.arrows(transitions.corners), len(transitions.corners.first) - 1
        self.row, self.join_parent = int_pointer(transitions.row), int_pointer(transitions.join_parent)
        self.sought, self.expected = int_pointer(transitions.sought), int_pointer(transitions.expected)
        self.most_waits = limits.CHART_BYTES // (4 * sizeof(Awaited))
        cdef size_t row_bytes = len(transitions.row) * sizeof(Slot), goal_bytes = self.n_goals * sizeof(Slot)
        self.rows = <Slot*>memset(reserve(self, &self.row_buffer, row_bytes), 0, row_bytes)
        self.goals = <Slot*>memset(reserve(self, &self.goal_buffer, goal_bytes), 0, goal_bytes)
        reserve(self, &self.list_buffer, self.n_goals * sizeof(int))

        self.open_step()
        self.seek(self.sought[self.accept], ONE)
        cdef Column outermost = self.new_column()
        self.open_step()
        self.add_wait(transitions.root, Target(self.accept, <PyObject*>outermost, ONE), ONE)
        self.end_weight = scaled_from_cost(transitions.empty_cost)
        self.start = self.close_step()

    cdef Arrows arrows(self, steps) except *:
        cdef const double* cost = double_pointer(steps.cost)
        self.arrays.append(np.empty(len(steps.cost) * sizeof(Scaled), np.uint8))
        cdef Scaled* weight = <Scaled*>any_pointer(self.arrays[len(self.arrays) - 1])
        cdef Py_ssize_t at
        for at in range(len(steps.cost)):
            weight[at] = scaled_from_cost(cost[at]) if self.weighted else ONE
        return Arrows(int_pointer(steps.first), int_pointer(steps.target), weight)

    def step(self, Column column not None, word):
        """The next column and the word's cost given the prefix; or DEAD."""
        key = column.serial, word
        found = self.steps.get(key)
        if found is None:
            entries = self.entries.get(word) or self.entries.setdefault(word, self.entries_of(word))
            with self.lock:
                if self.remembered_bytes > limits.REMEMBERED_BYTES:
                    self.columns, self.steps, self.entries, self.remembered_bytes = {}, {}, {}, 0
                    self.clearances += 1
                found = self.steps[key] = self.take(column, entries[0], entries[1])
                self.remembered_bytes += OVERHEAD
        return found

    def leaves(self, Column column not None):
        """The probability of each of the network's leaves at the next word."""
        cdef const int* rows = int_pointer(self.transitions.leaves)
        result = np.empty(len(self.transitions.leaves))
        cdef double* probability = <double*>any_pointer(result)
        cdef int leaf
        for leaf in range(len(result)):
            probability[leaf] = scaled_value(column.goal(self.expected[rows[leaf]]))
        return result

    cdef tuple take(self, Column column, leaf_array, cost_array):
        cdef const int* leaves = int_pointer(leaf_array)
        cdef const double* costs = double_pointer(cost_array)
        cdef int entry, row, count = len(leaf_array)
        cdef Scaled total = Scaled(0, 0), weight
        for entry in range(count):
            weight = column.goal(self.expected[self.row[leaves[entry]]])
            self.add(&total, scaled_times(weight, scaled_from_cost(costs[entry])))
        if not total.mantissa:
            return DEAD
        total = scaled_normal(total)
        self.open_step()
        for entry in range(count):
            row = self.row[leaves[entry]]
            if column.expects(self.expected[row]):
                weight = scaled_times(scaled_from_cost(costs[entry]), Scaled(1 / total.mantissa, -total.exponent))
                self.finish(row, column, weight)
        while self.origins.size:
            self.fill_cell(<Column><PyObject*>heap_pop(&self.origins).value)
        # Rounding must not make a prefix likelier than a shorter one.
        return self.close_step(), max(0.0, scaled_cost(total))

    cdef inline void add(self, Scaled* total, Scaled weight) noexcept:
        if self.weighted:
            scaled_add(total, weight)
        elif weight.mantissa:
            total[0] = ONE

    cdef void open_step(self) noexcept:
        """An exception may have left anything in the scratch memory, which the new stamps void."""
        self.stamp += 1
        self.step_stamp, self.end_weight = self.stamp, Scaled(0, 0)
        self.n_pending = self.n_waits = self.queue.size = self.origins.size = self.goal_queue.size = 0

    cdef inline int finish(self, int row, Column origin, Scaled weight) except -1:
        """Puts a finished row by, until the cell of its origin is opened."""
        if origin.stamp != self.step_stamp:
            origin.stamp, origin.pending = self.step_stamp, NONE
            heap_push(self, &self.origins, -origin.serial, 0, <size_t><PyObject*>origin)
        if self.n_pending > self.most_waits:
            self.refuse()
        cdef Pending* pending = <Pending*>reserve(self, &self.pending_buffer, (self.n_pending + 1) * sizeof(Pending))
        pending[self.n_pending], origin.pending = Pending(row, origin.pending, weight), self.n_pending
        self.n_pending += 1
        return 0

    cdef int refuse(self) except -1:
        raise LimitError(
            f"the prefix is so ambiguous that one more token takes over {limits.CHART_BYTES >> 20:,} MB"
        )

    cdef inline int offer(self, Slot* slots, int64_t stamp, Heap* queue, int number, Scaled weight) except -1:
        if slots[number].stamp != stamp:
            slots[number].stamp, slots[number].value = stamp, weight if self.weighted else ONE
            heap_push(self, queue, number, 0, number)
        elif self.weighted:
            scaled_add(&slots[number].value, weight)
        return 0

    cdef inline int seek(self, int goal, Scaled weight) except -1:
        return self.offer(self.goals, self.step_stamp, &self.goal_queue, goal, weight)

    cdef int fill_cell(self, Column origin) except -1:
        """Finishes all the rows that start in one column."""
        cdef int at = origin.pending, row, parent
        cdef Pending pending
        cdef Scaled value, weight
        cdef Target target
        self.stamp += 1
        while at != NONE:
            pending = (<Pending*>self.pending_buffer.block)[at]
            self.offer(self.rows, self.stamp, &self.queue, pending.row, pending.weight)
            at = pending.earlier
        while self.queue.size:
            row = heap_pop(&self.queue).value
            value = scaled_normal(self.rows[row].value)
            if row == self.accept:
                self.end_weight = value
            for at in range(self.uses.first[row], self.uses.first[row + 1]):
                parent = self.uses.target[at]
                if origin.expects(self.expected[parent]):
                    self.offer(self.rows, self.stamp, &self.queue, parent, scaled_times(value, self.uses.weight[at]))
            for at in range(self.joins.first[row], self.joins.first[row + 1]):
                parent = self.join_parent[at]
                if origin.expects(self.expected[parent]):
                    weight, target = scaled_times(value, self.joins.weight[at]), self.target_of(parent, origin, 0)
                    target.weight = scaled_normal(scaled_times(target.weight, weight))
                    weight = scaled_times(weight, origin.goal(self.expected[parent]))
                    self.add_wait(self.joins.target[at], target, weight)
            at = origin.first_wait(row)
            while at < origin.n_waits and origin.waits[at].row == row:
                target = origin.waits[at].target
                self.finish(target.row, <Column>target.origin, scaled_times(value, target.weight))
                at += 1
            self.work += 1
        return 0

    cdef Target target_of(self, int row, Column origin, int depth) noexcept:
        """The one thing further up that finishing a row comes to, if there is one, or else the row itself."""
        cdef Slot* slot = self.rows + row
        cdef Target found = Target(NONE, NULL, Scaled(0, 0)), further
        cdef int at
        if slot.target_stamp == self.stamp:
            return slot.target
        slot.target_stamp, slot.target = self.stamp, Target(row, <PyObject*>origin, ONE)
        if depth == DEEPEST:
            return slot.target
        for at in range(self.joins.first[row], self.joins.first[row + 1]):
            if origin.expects(self.expected[self.join_parent[at]]):
                return slot.target
        at = origin.first_wait(row)
        while at < origin.n_waits and origin.waits[at].row == row:
            if not self.merge(&found, origin.waits[at].target):
                return slot.target
            at += 1
        for at in range(self.uses.first[row], self.uses.first[row + 1]):
            if origin.expects(self.expected[self.uses.target[at]]):
                further = self.target_of(self.uses.target[at], origin, depth + 1)
                further.weight = scaled_times(further.weight, self.uses.weight[at])
                if not self.merge(&found, further):
                    return slot.target
        if found.row != NONE:
            slot.target = Target(found.row, found.origin, scaled_normal(found.weight))
        return slot.target

    cdef inline bint merge(self, Target* total, Target more) noexcept:
        """Adds the weights of targets that are the same."""
        if total.row == NONE:
            total[0] = more
        elif total.row == more.row and total.origin == more.origin:
            self.add(&total.weight, more.weight)
        else:
            return False
        return True

    cdef inline int add_wait(self, int row, Target target, Scaled probability) except -1:
        if self.n_waits > self.most_waits:
            self.refuse()
        cdef Awaited* waits = <Awaited*>reserve(self, &self.wait_buffer, (self.n_waits + 1) * sizeof(Awaited))
        waits[self.n_waits] = Awaited(row, (<Column>target.origin).serial, target)
        self.n_waits += 1
        return self.seek(self.sought[row], probability)

    cdef Column close_step(self):
        """The column with the new waits: a known one if possible."""
        cdef Awaited* waits = <Awaited*>self.wait_buffer.block
        cdef size_t at, count = 0
        cdef bint same_row
        cdef uint64_t key = rough(self.end_weight)
        self.work += self.n_pending + 4 * self.n_waits
        if self.n_waits > 1:
            qsort(waits, self.n_waits, sizeof(Awaited), by_row_and_target)
        for at in range(self.n_waits):
            same_row = count and waits[count - 1].row == waits[at].row
            if not (same_row and self.merge(&waits[count - 1].target, waits[at].target)):
                waits[count] = waits[at]
                count += 1
        self.n_waits = count
        for at in range(count):
            waits[at].target.weight = scaled_normal(waits[at].target.weight)
            key = mixed(mixed(key, waits[at].serial), <uint64_t>waits[at].row << 32 | waits[at].target.row)
            key = mixed(key, rough(waits[at].target.weight))
        cdef Column column = self.columns.get(key)
        if column is None or not self.has_new_waits(column):
            column = self.columns[key] = self.new_column()
        return column

    cdef bint has_new_waits(self, Column column) noexcept:
        cdef const Awaited* waits = <Awaited*>self.wait_buffer.block
        cdef size_t at
        if <size_t>column.n_waits != self.n_waits or not alike(column.end_weight, self.end_weight):
            return False
        for at in range(self.n_waits):
            if by_row_and_target(waits + at, column.waits + at):
                return False
            if not alike(waits[at].target.weight, column.waits[at].target.weight):
                return False
        return True

    cdef Column new_column(self):
        cdef int* listed = <int*>self.list_buffer.block
        cdef int goal, at, count = 0, n_words = self.n_goals // 64 + 1
        while self.goal_queue.size:
            listed[count] = goal = heap_pop(&self.goal_queue).value
            count += 1
            self.goals[goal].value = scaled_normal(self.goals[goal].value)
            for at in range(self.corners.first[goal], self.corners.first[goal + 1]):
                self.seek(self.corners.target[at], scaled_times(self.goals[goal].value, self.corners.weight[at]))

        cdef Column column = Column.__new__(Column)
        cdef size_t size = self.n_waits * sizeof(Awaited) + count * sizeof(Scaled)
        size += n_words * (sizeof(uint64_t) + sizeof(int))
        self.serial += 1
        self.work, self.remembered_bytes = self.work + count, self.remembered_bytes + size + OVERHEAD
        column.serial, column.end_weight, column.n_waits = self.serial, self.end_weight, self.n_waits
        column.memory = bytearray(size)
        column.waits = <Awaited*><char*>column.memory
        column.goals = <Scaled*>(column.waits + self.n_waits)
        column.is_goal = <uint64_t*>(column.goals + count)
        column.goals_before = <int*>(column.is_goal + n_words)
        if self.n_waits:
            memcpy(column.waits, self.wait_buffer.block, self.n_waits * sizeof(Awaited))
        # Tuples put off deeply nested frees.
        column.origins = tuple({<object>column.waits[at].target.origin for at in range(column.n_waits)})
        for at in range(count):
            column.is_goal[listed[at] >> 6] |= <uint64_t>1 << (listed[at] & 63)
        for at in range(1, n_words):
            column.goals_before[at] = column.goals_before[at - 1] + count_bits(column.is_goal[at - 1])
        for at in range(count):
            column.goals[column.rank(listed[at])] = self.goals[listed[at]].value
        return column
