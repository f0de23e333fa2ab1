"""Prefix probabilities, by a forward pass over a filled inside chart (Stolcke 1995).

A *goal* is the probability, given the words so far, that a symbol starts at the next word. A rule
whose parent is a goal *waits* for its left child, and makes its right child a goal wherever that ends.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from fastpcfg.kernels.chart_reader cimport ChartReader
from fastpcfg.kernels.inputs cimport Words, any_pointer, double_pointer, int_pointer
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.scaled cimport (
    Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times, scaled_value,
)
from fastpcfg.kernels.values cimport ITEMS, LINEAR, cost_of

import numpy as np


cdef struct Arrow:
    double mantissa
    int exponent, target


cdef struct Wait:
    int left, start
    size_t first, stop  # its arrows


cdef inline Arrow arrow_to(int target, Scaled weight) noexcept nogil:
    return Arrow(weight.mantissa, <int>weight.exponent, target)


cdef inline void follow(Scaled* goals, Scaled weight, const Arrow* arrow, const Arrow* stop) noexcept nogil:
    while arrow < stop:
        # The first test of scaled_add, in a loop so short that it runs in a few cycles.
        while arrow < stop and goals[arrow.target].exponent == weight.exponent + arrow.exponent:
            goals[arrow.target].mantissa += weight.mantissa * arrow.mantissa
            arrow += 1
        if arrow < stop:
            scaled_add(goals + arrow.target, scaled_times(weight, Scaled(arrow.mantissa, arrow.exponent)))
            arrow += 1


cdef object arrows(const int[::1] target, const double[::1] cost):
    result = np.empty(target.shape[0] * sizeof(Arrow), np.uint8)
    cdef Arrow* arrow = <Arrow*>any_pointer(result)
    cdef Py_ssize_t at
    for at in range(target.shape[0]):
        arrow[at] = arrow_to(target[at], scaled_from_cost(cost[at]))
    return result


cdef class Predictor:
    """The tables of a `Prediction`."""

    cdef object arrays
    cdef int size, start, root, n_lefts, n_wide, first_leaf, n_leaves
    cdef const int* first_step
    cdef const Arrow* steps
    cdef const int* lefts
    cdef const int* first_pair
    cdef const int* pair_parent
    cdef const Arrow* pairs
    cdef const int* leaf_goal

    def __init__(self, network, prediction):
        steps = arrows(prediction.step_target, prediction.step_cost)
        pairs = arrows(prediction.pair_target, prediction.pair_cost)
        self.arrays = prediction, steps, pairs
        self.size, self.start, self.root = len(prediction.first_step) - 1, prediction.start, network.grammar.start_id
        self.first_step, self.steps = int_pointer(prediction.first_step), <Arrow*>any_pointer(steps)
        self.lefts, self.n_lefts, self.n_wide = int_pointer(prediction.lefts), len(prediction.lefts), prediction.wide
        self.first_pair, self.pairs = int_pointer(prediction.first_pair), <Arrow*>any_pointer(pairs)
        self.pair_parent, self.leaf_goal = int_pointer(prediction.pair_parent), int_pointer(prediction.leaf_goal)
        self.first_leaf, self.n_leaves = network.leaves.start, len(network.leaves)

    cdef void predict(self, Scaled* goals) noexcept nogil:
        cdef int node
        for node in range(self.size):
            if goals[node].mantissa:
                goals[node] = scaled_normal(goals[node])
                follow(goals, goals[node], self.steps + self.first_step[node], self.steps + self.first_step[node + 1])

    cdef void read_leaves(self, const Scaled* goals, double* leaves) noexcept nogil:
        cdef int leaf
        for leaf in range(self.n_leaves):
            leaves[leaf] = scaled_value(goals[self.leaf_goal[leaf]])

    cdef Scaled scan(self, const Scaled* goals, const Words* words, int position) noexcept nogil:
        cdef Scaled total = Scaled(0, 0), goal
        cdef int entry
        for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
            goal = goals[self.leaf_goal[words.leaf[entry] - self.first_leaf]]
            scaled_add(&total, scaled_times(goal, scaled_from_cost(words.cost[entry])))
        return total


cdef class Waiting(Scratch):
    cdef Buffer wait_buffer, arrow_buffer
    cdef size_t n_waits, n_arrows
    cdef long long work

    cdef int add(self, Predictor predictor, const Scaled* goals, int left, int start) except -1 nogil:
        cdef int first = predictor.first_pair[left], stop = predictor.first_pair[left + 1], at
        cdef Arrow* arrows = <Arrow*>reserve(self, &self.arrow_buffer, (self.n_arrows + stop - first) * sizeof(Arrow))
        cdef Wait wait = Wait(predictor.lefts[left], start, self.n_arrows, self.n_arrows)
        cdef Scaled weight
        cdef const Arrow* pair
        for at in range(first, stop):
            weight, pair = goals[predictor.pair_parent[at]], predictor.pairs + at
            if weight.mantissa:
                weight = scaled_normal(scaled_times(weight, Scaled(pair.mantissa, pair.exponent)))
                arrows[wait.stop] = arrow_to(pair.target, weight)
                wait.stop += 1
        if wait.stop > wait.first:
            (<Wait*>reserve(self, &self.wait_buffer, (self.n_waits + 1) * sizeof(Wait)))[self.n_waits] = wait
            self.n_waits, self.n_arrows = self.n_waits + 1, wait.stop
        return 0

    cdef int advance(
        self, Predictor predictor, ChartReader chart, Scaled* goals, const double* prefix_cost, int end
    ) except -1 nogil:
        """From the goals before a word to the right children that start after it."""
        cdef const Arrow* arrows
        cdef const Wait* wait
        cdef size_t at, lasting_waits, lasting_arrows
        cdef int left
        cdef double cost
        for left in range(predictor.n_wide):
            self.add(predictor, goals, left, end - 1)
        # A left child of one word is not waited for any longer, so a regular grammar takes linear time.
        lasting_waits, lasting_arrows = self.n_waits, self.n_arrows
        for left in range(predictor.n_wide, predictor.n_lefts):
            if cost_of(&chart.values, predictor.lefts[left], end - 1, end) < INFINITY:
                self.add(predictor, goals, left, end - 1)
        memset(goals, 0, predictor.size * sizeof(Scaled))
        arrows = <Arrow*>self.arrow_buffer.block
        for at in range(self.n_waits):
            wait = <Wait*>self.wait_buffer.block + at
            cost = cost_of(&chart.values, wait.left, wait.start, end)
            if cost < INFINITY:
                cost -= prefix_cost[end] - prefix_cost[wait.start]
                follow(goals, scaled_from_cost(cost), arrows + wait.first, arrows + wait.stop)
        tick(&self.work, 20 * self.n_waits + 2 * (self.n_arrows + predictor.first_step[predictor.size]))
        self.n_waits, self.n_arrows = lasting_waits, lasting_arrows
        return 0


def may_have_underflowed(ChartReader chart):
    """Whether the chart holds plain floats, which are only known to be right for the whole sentence."""
    return chart.values.storage != ITEMS and chart.values.storage != LINEAR


def forward(Predictor predictor, ChartReader chart, double[:, ::1] leaves=None):
    """The cost of each prefix, from the empty one on, and then that of the whole sentence.

    Without words, there is no chart. `leaves` is filled with the probability of each at the next word: in
    one row after the last word, or in a row for each prefix.
    """
    cdef int length = 0 if chart is None else chart.words.length, position
    costs, goal_array = np.full(length + 2, np.inf), np.zeros(predictor.size * sizeof(Scaled), np.uint8)
    cdef double* prefix_cost = <double*>double_pointer(costs)
    cdef Scaled* goals = <Scaled*>any_pointer(goal_array)
    cdef Waiting waiting = Waiting()
    cdef double cost
    cdef bint looks_ahead = leaves is not None
    cdef bint every_prefix = looks_ahead and leaves.shape[0] > 1
    prefix_cost[0], goals[predictor.start] = 0, Scaled(1, 0)
    with nogil:
        for position in range(length):
            predictor.predict(goals)
            if every_prefix:
                predictor.read_leaves(goals, &leaves[position, 0])
            # Rounding must not make a prefix likelier than a shorter one.
            cost = max(0.0, scaled_cost(predictor.scan(goals, &chart.words, position)))
            prefix_cost[position + 1] = prefix_cost[position] + cost
            if prefix_cost[position + 1] == INFINITY:
                break
            if position + 1 < length or looks_ahead:
                waiting.advance(predictor, chart, goals, prefix_cost, position + 1)
        if length and prefix_cost[length] < INFINITY:
            prefix_cost[length + 1] = max(prefix_cost[length], cost_of(&chart.values, predictor.root, 0, length))
        if looks_ahead and prefix_cost[length] < INFINITY:
            predictor.predict(goals)
            predictor.read_leaves(goals, &leaves[length if every_prefix else 0, 0])
    return costs
