"""Sparse Gaussian elimination, which turns the cycles of a weighted graph into paths."""

from libc.stdint cimport uint64_t
from libc.string cimport memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.scaled cimport Scaled, scaled_add, scaled_cost, scaled_from_cost, scaled_normal, scaled_times
from fastpcfg.kernels.simd cimport lowest_bit

import numpy as np

from fastpcfg.errors import LimitError


cdef struct Step:
    int source, target
    Scaled weight


cdef struct Steps:
    Buffer buffer
    size_t count


cdef inline int append(Scratch owner, Steps* steps, int source, int target, Scaled weight) except -1 nogil:
    steps.count += 1
    cdef Step* room = <Step*>reserve(owner, &steps.buffer, steps.count * sizeof(Step))
    room[steps.count - 1] = Step(source, target, weight)
    return 0


cdef inline void offer(Scaled* row, uint64_t* live, int column, Scaled weight) noexcept nogil:
    live[column >> 6] |= <uint64_t>1 << (column & 63)
    scaled_add(row + column, weight)


cdef tuple columns(Steps* steps):
    sources, targets, costs = np.empty(steps.count, np.int32), np.empty(steps.count, np.int32), np.empty(steps.count)
    cdef int[::1] source = sources, target = targets
    cdef double[::1] cost = costs
    cdef const Step* step = <Step*>steps.buffer.block
    cdef size_t at
    for at in range(steps.count):
        source[at], target[at], cost[at] = step[at].source, step[at].target, scaled_cost(step[at].weight)
    return sources, targets, costs


def eliminate(const int[::1] first, const int[::1] target, const double[::1] cost, size_t byte_limit):
    """Any walk is steps to ever higher nodes, a stay, and steps to ever lower ones. Gives the costs of each.

    Node i has the edges first[i]:first[i + 1]. Two more targets, past the last node, balance its
    weights to 1: what they fall short by, and what they exceed it by. A stay is worked out from these
    and not as 1 / (1 - loops), which loses its digits as the loops near 1 (Grassmann, Taksar and Heyman
    1985). One that diverges has a cost that is not finite.
    """
    cdef int size = first.shape[0] - 1, node, word, column, edge
    stays = np.empty(size)
    cdef double[::1] stay_cost = stays
    cdef Scratch scratch = Scratch()
    cdef Buffer rows = Buffer(NULL, 0, 0)
    cdef Steps up = Steps(Buffer(NULL, 0, 0), 0), down = Steps(Buffer(NULL, 0, 0), 0)
    cdef size_t at, room = (size + 2) * (2 * sizeof(Scaled) + sizeof(size_t) + sizeof(uint64_t))
    cdef Scaled* row = <Scaled*>memset(reserve(scratch, &rows, room), 0, room)
    cdef Scaled* stay = row + size + 2
    cdef size_t* first_up = <size_t*>(stay + size + 2)
    cdef uint64_t* live = <uint64_t*>(first_up + size + 2)
    cdef Step* step
    cdef Scaled weight, leaving
    cdef long long work = 0
    with nogil:
        for node in range(size):
            for edge in range(first[node], first[node + 1]):
                offer(row, live, target[edge], scaled_from_cost(cost[edge]))
            leaving = Scaled(0, 0)
            for word in range((size + 1) // 64 + 1):
                while live[word]:
                    column = 64 * word + lowest_bit(live[word])
                    live[word] &= live[word] - 1
                    weight = scaled_normal(row[column])
                    row[column] = Scaled(0, 0)
                    if column < node:
                        append(scratch, &down, node, column, scaled_normal(scaled_times(weight, stay[column])))
                        step = <Step*>up.buffer.block
                        for at in range(first_up[column], first_up[column + 1]):
                            offer(row, live, step[at].target, scaled_times(weight, step[at].weight))
                        tick(&work, 4 * (first_up[column + 1] - first_up[column]))
                    elif column > node:
                        append(scratch, &up, node, column, weight)
                        weight.mantissa *= -1 if column == size + 1 else 1
                        scaled_add(&leaving, weight)
            first_up[node + 1] = up.count
            stay[node] = scaled_normal(Scaled(1 / leaving.mantissa, -leaving.exponent))
            stay_cost[node] = scaled_cost(stay[node])
            step = <Step*>up.buffer.block
            for at in range(first_up[node], up.count):
                step[at].weight = scaled_normal(scaled_times(step[at].weight, stay[node]))
            tick(&work, size // 64)
            if (up.count + down.count) * sizeof(Step) > byte_limit:
                with gil:
                    raise LimitError(f"the grammar's left recursion takes over {byte_limit >> 20:,} MB to solve")
    return columns(&up), stays, columns(&down)
