"""Inside-outside over forests whose symbols have latent states, and the M step.

A treebank is a forest with one edge a node, so training and parsing share one walk. A node holds a
vector of states, scaled to a sum in [1, 2), and the power of two that was taken out of it.
"""

from libc.math cimport INFINITY, M_LN2, log
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.edges cimport STAY, WORD, Edge, exponent_of, power_of_two
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve_aligned
from fastpcfg.kernels.simd cimport F32x16, f32_add, f32_fill, f32_load, f32_mul, f32_store, f32_sum

import numpy as np


cdef enum:
    LANES = 16
    WIDTH = 32
    DEAD = -(1 << 28)
    FAINTEST = -60  # an edge this many powers of two below its node's strongest adds nothing


cdef struct Node:
    float inside[WIDTH]
    float outside[WIDTH]
    float total, scale
    int exponent
    int padding[13]


cdef struct Walk:
    const int32_t* symbol
    const int32_t* first_edge
    const Edge* edges
    const float* edge_weight
    const int32_t* states
    const int32_t* offsets
    const uint8_t* pairs
    const float* weights
    const float* floors
    const float* stays
    Py_ssize_t width
    float* counts
    float* posterior
    float negligible
    # One sentence's scratch, offset so that the forest's own numbers index it.
    Node* nodes
    Node* unit  # the missing right child of a unary rule
    float* parts
    float* factors


cdef float ONES_THEN_ZEROS[2 * WIDTH]
ONES_THEN_ZEROS[:] = [1] * WIDTH + [0] * WIDTH


cdef inline F32x16 live_lanes(int states) noexcept nogil:
    return f32_load(ONES_THEN_ZEROS + WIDTH - states)


cdef inline F32x16 scaled(const float* vector, float factor) noexcept nogil:
    return f32_mul(f32_load(vector), f32_fill(factor))


cdef inline void add_to(float* vector, F32x16 more) noexcept nogil:
    f32_store(vector, f32_add(f32_load(vector), more))


cdef inline Node* right_child(Walk* w, const Edge* edge) noexcept nogil:
    return &w.nodes[edge.right] if edge.right >= 0 else w.unit


cdef inline int edge_exponent(Walk* w, Py_ssize_t e) noexcept nogil:
    cdef const Edge* edge = &w.edges[e]
    if w.edge_weight[e] == 0:
        return DEAD
    return 0 if edge.rule == WORD else max(w.nodes[edge.left].exponent + right_child(w, edge).exponent, DEAD)


cdef inline F32x16 rule_inside(Walk* w, int rule, Node* left, Node* right, int lane) noexcept nogil:
    cdef Py_ssize_t row = w.offsets[rule], stop = w.offsets[rule + 1], width = w.width
    cdef const float* weights = w.weights + lane
    cdef const uint8_t* pair
    cdef F32x16 even = f32_fill(w.floors[rule] * left.total * right.total), odd = f32_fill(0)
    while row + 1 < stop:
        pair = w.pairs + 2 * row
        even = f32_add(even, scaled(weights + row * width, left.inside[pair[0]] * right.inside[pair[1]]))
        odd = f32_add(odd, scaled(weights + (row + 1) * width, left.inside[pair[2]] * right.inside[pair[3]]))
        row += 2
    if row < stop:
        pair = w.pairs + 2 * row
        even = f32_add(even, scaled(weights + row * width, left.inside[pair[0]] * right.inside[pair[1]]))
    return f32_add(even, odd)


cdef void node_inside(Walk* w, Py_ssize_t n) noexcept nogil:
    cdef Node* node = &w.nodes[n]
    cdef const Edge* edge
    cdef int symbol = w.symbol[n], states = w.states[symbol], top = DEAD, lane, shift
    cdef Py_ssize_t e
    cdef F32x16 part, total
    for e in range(w.first_edge[n], w.first_edge[n + 1]):
        top = max(top, edge_exponent(w, e))
    node.exponent = DEAD
    if top < DEAD // 2:
        return
    for e in range(w.first_edge[n], w.first_edge[n + 1]):
        shift = edge_exponent(w, e) - top
        w.factors[e] = w.edge_weight[e] * power_of_two(shift) if shift > FAINTEST else 0
    node.total = 0
    for lane in range(0, states, 16):
        total = f32_fill(0)
        for e in range(w.first_edge[n], w.first_edge[n + 1]):
            edge = &w.edges[e]
            if w.factors[e] == 0:
                continue
            if edge.rule == WORD:
                part = f32_load(w.weights + edge.left * w.width + lane)
            elif edge.rule == STAY:
                part = f32_mul(
                    f32_load(w.stays + symbol * w.width + lane), f32_load(w.nodes[edge.left].inside + lane)
                )
            else:
                part = rule_inside(w, edge.rule, &w.nodes[edge.left], right_child(w, edge), lane)
            part = f32_mul(f32_mul(part, f32_fill(w.factors[e])), live_lanes(states - lane))
            f32_store(w.parts + e * WIDTH + lane, part)
            total = f32_add(total, part)
        f32_store(node.inside + lane, total)
        node.total += f32_sum(total)
    if not 1e-35 < node.total < 1e35:
        return
    shift = exponent_of(node.total)
    node.exponent, node.scale = top + shift, power_of_two(-shift)
    node.total *= node.scale
    for lane in range(0, states, 16):
        f32_store(node.inside + lane, scaled(node.inside + lane, node.scale))
    memset(node.outside, 0, sizeof(node.outside))


cdef inline void rule_outside(
    Walk* w, int rule, Node* left, Node* right, F32x16 low, F32x16 high, bint wide, bint counting
) noexcept nogil:
    """`wide` and `counting` are constants at each call, so that the loop has no branch."""
    cdef Py_ssize_t row, width = w.width
    cdef const float* weights = w.weights
    cdef const uint8_t* pairs = w.pairs
    cdef float* counts = w.counts
    cdef int b, c
    cdef float total
    cdef F32x16 flow, more, both
    for row in range(w.offsets[rule], w.offsets[rule + 1]):
        b, c = pairs[2 * row], pairs[2 * row + 1]
        both = f32_fill(left.inside[b] * right.inside[c])
        flow = f32_mul(f32_load(weights + row * width), low)
        if counting:
            add_to(counts + row * width, f32_mul(flow, both))
        if wide:
            more = f32_mul(f32_load(weights + row * width + LANES), high)
            flow = f32_add(flow, more)
            if counting:
                add_to(counts + row * width + LANES, f32_mul(more, both))
        total = f32_sum(flow)
        left.outside[b] += total * right.inside[c]
        right.outside[c] += total * left.inside[b]


cdef void node_outside(Walk* w, Py_ssize_t n) noexcept nogil:
    """Outside vectors are scaled so that their product with the inside vector is the posterior."""
    cdef Node* node = &w.nodes[n]
    cdef Node* left
    cdef Node* right
    cdef const Edge* edge
    cdef int symbol = w.symbol[n], states = w.states[symbol], lane
    cdef bint wide = states > LANES
    cdef Py_ssize_t e
    cdef float factor, floor
    cdef F32x16 low, high, share
    for lane in range(0, states, 16):
        f32_store(node.outside + lane, f32_mul(f32_load(node.outside + lane), live_lanes(states - lane)))
    for e in range(w.first_edge[n], w.first_edge[n + 1]):
        edge = &w.edges[e]
        if w.factors[e] == 0:
            continue
        for lane in range(0, states, 16):
            share = f32_mul(scaled(w.parts + e * WIDTH + lane, node.scale), f32_load(node.outside + lane))
            w.posterior[e] += f32_sum(share)
            if edge.rule == WORD and w.counts != NULL:
                add_to(w.counts + edge.left * w.width + lane, share)
        if edge.rule == WORD or w.posterior[e] <= w.negligible:
            continue
        left, right, factor = &w.nodes[edge.left], right_child(w, edge), w.factors[e] * node.scale
        if edge.rule == STAY:
            for lane in range(0, states, 16):
                share = scaled(w.stays + symbol * w.width + lane, factor)
                add_to(left.outside + lane, f32_mul(share, f32_load(node.outside + lane)))
            continue
        low = scaled(node.outside, factor)
        high = scaled(node.outside + LANES, factor) if wide else f32_fill(0)
        if w.counts == NULL and wide:
            rule_outside(w, edge.rule, left, right, low, high, True, False)
        elif w.counts == NULL:
            rule_outside(w, edge.rule, left, right, low, high, False, False)
        elif wide:
            rule_outside(w, edge.rule, left, right, low, high, True, True)
        else:
            rule_outside(w, edge.rule, left, right, low, high, False, True)
        floor = w.floors[edge.rule] * f32_sum(f32_add(low, high))
        for lane in range(0, WIDTH, 16):
            add_to(left.outside + lane, f32_fill(floor * right.total))
            add_to(right.outside + lane, f32_fill(floor * left.total))


cdef inline void add_merge_losses(Node* node, int states, const float* shares, double* losses) noexcept nogil:
    cdef int x
    cdef float change
    for x in range(0, states - 1, 2):
        change = (node.inside[x] - node.inside[x + 1]) * (
            shares[x] * node.outside[x + 1] - shares[x + 1] * node.outside[x]
        )
        losses[x // 2] -= change if -0.01 < change < 0.01 else log(max(1.0 + change, 1e-6))


def inside_outside(
    forest,
    blocks,
    float negligible=0,
    float[:, ::1] counts=None,
    const float[:, ::1] shares=None,
    double[:, ::1] losses=None,
):
    """Each sentence's log weight and each edge's posterior.

    Nothing flows down an edge whose posterior is `negligible`. Expected counts are added to
    `counts`, which is shaped like the weights. Given each state's `shares` of its pair,
    `losses[symbol, x]` gains the log likelihood that merging states 2x and 2x + 1 would cost.
    """
    cdef const int32_t[::1] roots = forest.roots, symbol = forest.symbol, first_edge = forest.first_edge
    cdef const int32_t[::1] edges = forest.edges.reshape(-1), states = blocks.states, offsets = blocks.offsets
    cdef const float[::1] edge_weight = forest.weight, floors = blocks.floors
    cdef const float[:, ::1] weights = blocks.weights, stays = blocks.stays
    cdef const uint8_t[:, ::1] pairs = blocks.pairs
    logprob_array = np.full(len(roots) - 1, -INFINITY)
    posterior_array = np.zeros(len(edge_weight), np.float32)
    if not len(edge_weight):
        return logprob_array, posterior_array
    cdef double[::1] logprobs = logprob_array
    cdef float[::1] posterior = posterior_array
    cdef Walk w = Walk(
        &symbol[0], &first_edge[0], <const Edge*>&edges[0], &edge_weight[0], &states[0], &offsets[0],
        &pairs[0, 0], &weights[0, 0], &floors[0], &stays[0, 0], weights.shape[1],
        NULL, &posterior[0], negligible, NULL, NULL, NULL, NULL,
    )
    if counts is not None:
        w.counts = &counts[0, 0]
    cdef bint merging = shares is not None
    cdef Scratch scratch = Scratch()
    cdef Buffer room = Buffer(NULL, 0, 0)
    cdef Py_ssize_t s, n, root, stop, first, edge_count
    cdef long long work = 0
    with nogil:
        for s in range(roots.shape[0] - 1):
            root, stop = roots[s], roots[s + 1]
            if root == stop:
                continue
            first, edge_count = first_edge[root], first_edge[stop] - first_edge[root]
            w.unit = <Node*>reserve_aligned(
                scratch, &room, (stop - root + 1) * sizeof(Node) + edge_count * (WIDTH + 1) * sizeof(float)
            )
            w.nodes = w.unit + 1 - root
            w.parts = <float*>(w.nodes + stop) - first * WIDTH
            w.factors = <float*>(w.nodes + stop) + edge_count * WIDTH - first
            memset(w.unit, 0, sizeof(Node))
            w.unit.inside[0] = w.unit.total = 1
            for n in range(stop - 1, root - 1, -1):
                node_inside(&w, n)
                tick(&work, 500 * (first_edge[n + 1] - first_edge[n]))
            if w.nodes[root].exponent == DEAD:
                continue
            logprobs[s] = log(w.nodes[root].total) + M_LN2 * w.nodes[root].exponent
            w.nodes[root].outside[0] = 1 / w.nodes[root].total
            for n in range(root, stop):
                if w.nodes[n].exponent == DEAD:
                    continue
                node_outside(&w, n)
                tick(&work, 500 * (first_edge[n + 1] - first_edge[n]))
                if merging:
                    add_merge_losses(
                        &w.nodes[n], states[symbol[n]], &shares[symbol[n], 0], &losses[symbol[n], 0]
                    )
    return logprob_array, posterior_array


cdef inline float sum_rows(const float* rows, Py_ssize_t count, Py_ssize_t width, int states) noexcept nogil:
    cdef F32x16 total = f32_fill(0)
    cdef Py_ssize_t row
    cdef int lane
    for row in range(count):
        for lane in range(0, states, 16):
            total = f32_add(total, f32_load(rows + row * width + lane))
    return f32_sum(total)


def absorb(
    float[:, ::1] counts,
    const float[:, ::1] fresh,
    float keep,
    const int32_t[::1] offsets,
    const int32_t[::1] states,
    const float[::1] observed,
):
    """Sets `counts` to `keep * counts + fresh`, and scales each block of rows to its observed total."""
    cdef Py_ssize_t block, row, first, size, width = counts.shape[1]
    cdef int lane
    cdef float old, new
    cdef F32x16 mixed
    with nogil:
        for block in range(observed.shape[0]):
            first, size = offsets[block], offsets[block + 1] - offsets[block]
            new = sum_rows(&fresh[first, 0], size, width, states[block]) if size else 0
            if new < 1e-6:
                continue
            old = keep * sum_rows(&counts[first, 0], size, width, states[block])
            new = observed[block] / (old + new)
            for row in range(first, first + size):
                for lane in range(0, states[block], 16):
                    mixed = f32_add(scaled(&counts[row, lane], keep * new), scaled(&fresh[row, lane], new))
                    # The small constant keeps counts from decaying into slow, subnormal numbers.
                    mixed = f32_add(mixed, f32_mul(live_lanes(states[block] - lane), f32_fill(1e-12)))
                    f32_store(&counts[row, lane], mixed)


def back_off(
    const float[:, ::1] counts,
    float[:, ::1] shares,
    const int32_t[::1] states,
    const int32_t[::1] wider,
    const float[::1] feed,
    const float[::1] prior,
):
    """Each lexicon entry's distribution over states, smoothed towards that of the `wider` entry.

    An entry's counts go to the wider one, which comes before it, with the weight `feed`.
    """
    cdef Py_ssize_t entry, entries = wider.shape[0], width = counts.shape[1]
    cdef int lane
    cdef float scale
    cdef F32x16 base
    with nogil:
        memcpy(&shares[0, 0], &counts[0, 0], entries * width * sizeof(float))
        for entry in range(entries - 1, -1, -1):
            if wider[entry] >= 0:
                for lane in range(0, states[entry], 16):
                    add_to(&shares[wider[entry], lane], scaled(&shares[entry, lane], feed[entry]))
        for entry in range(entries):
            scale = 1 / (sum_rows(&shares[entry, 0], 1, width, states[entry]) + prior[entry])
            for lane in range(0, states[entry], 16):
                if wider[entry] >= 0:
                    base = scaled(&shares[wider[entry], lane], prior[entry])
                else:
                    base = f32_mul(live_lanes(states[entry] - lane), f32_fill(prior[entry] / states[entry]))
                base = f32_add(f32_load(&shares[entry, lane]), base)
                f32_store(&shares[entry, lane], f32_mul(base, f32_fill(scale)))


def add_rows(const float[:, ::1] rows, const int32_t[::1] owner, const float[::1] mass, float[:, ::1] totals):
    """Adds each row, times its mass, to its owner's total."""
    cdef Py_ssize_t row, lane
    with nogil:
        for row in range(rows.shape[0]):
            for lane in range(0, rows.shape[1], 16):
                add_to(&totals[owner[row], lane], scaled(&rows[row, lane], mass[row]))


def scale_and_smooth(
    const float[:, ::1] rows,
    float[:, ::1] weights,
    const int32_t[::1] owner,
    const int32_t[::1] states,
    const float[:, ::1] scales,
    float smoothing,
):
    """Multiplies each row by its owner's scales, and moves it towards its mean over the states."""
    cdef Py_ssize_t row
    cdef int lane, count
    cdef F32x16 part, total, mean
    with nogil:
        for row in range(rows.shape[0]):
            count, total = states[owner[row]], f32_fill(0)
            for lane in range(0, count, 16):
                part = f32_mul(f32_load(&rows[row, lane]), f32_load(&scales[owner[row], lane]))
                total = f32_add(total, part)
            mean = f32_fill(smoothing * f32_sum(total) / count)
            for lane in range(0, count, 16):
                part = f32_mul(f32_load(&rows[row, lane]), scaled(&scales[owner[row], lane], 1 - smoothing))
                f32_store(&weights[row, lane], f32_add(part, f32_mul(mean, live_lanes(count - lane))))


# A weight in one byte is a float32 that keeps three bits of its mantissa, and the 32 exponents up to 2 ** 0.
cdef enum:
    DROPPED_BITS = 20
    LEAST_KEPT = (127 - 31) << 3


def pack(weights):
    """Each float32 as the nearest such byte."""
    rounded = weights.view(np.int32) + (1 << (DROPPED_BITS - 1)) >> DROPPED_BITS
    return np.clip(rounded - LEAST_KEPT, 0, 255).astype(np.uint8)


def unpack(
    const uint8_t[::1] codes,
    const int32_t[::1] owner,
    const int32_t[::1] states,
    const float[:, ::1] scales,
    float[:, ::1] weights,
):
    """Fills each row's states from the bytes that `pack` gave."""
    cdef Py_ssize_t row, x, at = 0, count
    cdef uint32_t bits
    cdef float value
    cdef float* target
    cdef const float* scale
    with nogil:
        for row in range(weights.shape[0]):
            target, scale, count = &weights[row, 0], &scales[owner[row], 0], states[owner[row]]
            for x in range(count):
                bits = <uint32_t>(codes[at + x] + LEAST_KEPT) << DROPPED_BITS
                memcpy(&value, &bits, 4)
                target[x] = value * scale[x]
            at += count
