"""The splits that are likely under a grammar of 16 classes of phrases, which are the lanes of one vector.

No product is fused with a sum, so that every instruction set keeps the same splits.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastpcfg.kernels.edges cimport exponent_of, power_of_two
from fastpcfg.kernels.inputs cimport Batch, Split, Words, any_pointer, cell_of
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_aligned
from fastpcfg.kernels.simd cimport (
    SIMD_ONE_REGISTER, F32x16, f32_add, f32_fill, f32_greatest, f32_mul, f32_sum, simd_flush_to_zero, simd_restore,
)

import numpy as np

from fastpcfg.errors import LimitError

cdef enum:
    CLASSES = 16

PHRASE_CLASSES = CLASSES
# A split costs the fine pass much less than a span, so it needs only this part of a span's least posterior.
cdef float SPLIT_SHARE = 0.1

cdef struct Matrix:
    F32x16 rows[CLASSES]

cdef struct Beside:
    # The rules with one given child: from the other child's class up to the parent's, and back down.
    Matrix up_from_right, up_from_left, down_to_right, down_to_left


cdef inline F32x16 scaled(F32x16 vector, float factor) noexcept nogil:
    return f32_mul(vector, f32_fill(factor))


cdef inline void add_scaled(F32x16* total, F32x16 vector, float factor) noexcept nogil:
    total[0] = f32_add(total[0], scaled(vector, factor))


cdef inline float dot(F32x16 one, F32x16 other) noexcept nogil:
    return f32_sum(f32_mul(one, other))


cdef inline void clear(F32x16* vectors, size_t count) noexcept nogil:
    cdef size_t index
    for index in range(count):
        vectors[index] = f32_fill(0)


cdef inline F32x16 through(const Matrix* matrix, const F32x16* weights) noexcept nogil:
    cdef F32x16 totals[4]
    cdef int row
    for row in range(4):
        totals[row] = scaled(matrix.rows[row], (<float*>weights)[row])
    for row in range(4, CLASSES):
        add_scaled(totals + (row & 3), matrix.rows[row], (<float*>weights)[row])
    return f32_add(f32_add(totals[0], totals[1]), f32_add(totals[2], totals[3]))


cdef int refuse() except -1 with gil:
    raise LimitError("the coarse chart is too large")


@cython.final
cdef class CoarseTables(Scratch):
    """From `weights[parent, left, right]`, in which tags follow phrases, and each phrase's weight as the root."""

    cdef Buffer buffer
    cdef const Beside* beside  # each class
    cdef const F32x16* over  # [left][right]
    cdef const F32x16* roots
    cdef int n_classes
    cdef size_t byte_limit

    def __init__(self, weights, roots, size_t byte_limit):
        self.n_classes, self.byte_limit = weights.shape[1], min(byte_limit, <size_t>1 << 31)
        on_left, on_right = weights[:, :, :CLASSES].transpose(1, 0, 2), weights[:, :CLASSES].transpose(2, 0, 1)
        beside = np.stack((on_left.swapaxes(1, 2), on_right.swapaxes(1, 2), on_left, on_right), axis=1)
        table = np.concatenate((beside.ravel(), weights.transpose(1, 2, 0).ravel(), roots), dtype=np.float32)
        self.beside = <Beside*>memcpy(
            reserve_aligned(self, &self.buffer, table.nbytes), any_pointer(table), table.nbytes
        )
        self.over = <F32x16*>(self.beside + self.n_classes)
        self.roots = self.over + self.n_classes * self.n_classes


@cython.final
cdef class CoarseChart(Scratch):
    """A span's inside weights are its vector times 2 to its exponent, and its posteriors are `inside * outside`."""

    cdef CoarseTables tables
    cdef Buffer buffer, split_buffer
    cdef Words words
    cdef Beside* beside  # each word, summed over its tags
    cdef F32x16* inside
    cdef F32x16* outside
    cdef int* exponents
    # Copies for the spans of the current start, by end.
    cdef F32x16* lefts
    cdef int* left_exponents
    cdef int* middles  # those worth a look in one span
    cdef Split* splits  # of all sentences so far
    cdef size_t n_splits
    cdef long long work

    cdef int prepare(self, Words words) except -1 nogil:
        cdef size_t length = words.length, cells = cell_of(0, length + 1), position
        cdef size_t size = length * sizeof(Beside) + 2 * (cells + length + 1) * (sizeof(F32x16) + sizeof(int))
        cdef const F32x16* rules
        cdef F32x16* sums
        cdef int entry, row
        cdef float weight
        if size > self.tables.byte_limit:
            refuse()
        self.words, self.beside = words, <Beside*>reserve_aligned(self, &self.buffer, size)
        self.inside = <F32x16*>(self.beside + length)
        self.outside = self.inside + cells
        self.lefts = self.outside + cells
        self.exponents = <int*>(self.lefts + length + 1)
        self.left_exponents = self.exponents + cells
        self.middles = self.left_exponents + length + 1
        for position in range(length):
            sums = <F32x16*>(self.beside + position)
            clear(sums, 4 * CLASSES)
            for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
                rules, weight = <F32x16*>(self.tables.beside + words.leaf[entry]), words.cost[entry]
                for row in range(4 * CLASSES):
                    add_scaled(sums + row, rules[row], weight)
        return 0

    cdef int fill(self) except -1 nogil:
        cdef int start, end, exponent, more
        cdef F32x16 total
        for start in reversed(range(self.words.length - 1)):
            for end in range(start + 2, self.words.length + 1):
                exponent = 0
                total = self.join_words(start) if end == start + 2 else self.join(start, end, &exponent)
                more = max(exponent_of(f32_greatest(total)), -100)
                self.inside[cell_of(start, end)] = self.lefts[end] = scaled(total, power_of_two(-more))
                self.exponents[cell_of(start, end)] = self.left_exponents[end] = exponent + more
                tick(&self.work, 20 * (end - start) + 300)
        return 0

    cdef inline F32x16 join_words(self, int start) noexcept nogil:
        cdef const Words* words = &self.words
        cdef const F32x16* over_left
        cdef F32x16 total = f32_fill(0)
        cdef int left, right
        for left in range(words.first[words.word[start]], words.first[words.word[start] + 1]):
            over_left = self.tables.over + words.leaf[left] * self.tables.n_classes
            for right in range(words.first[words.word[start + 1]], words.first[words.word[start + 1] + 1]):
                add_scaled(&total, over_left[words.leaf[right]], words.cost[left] * words.cost[right])
        return total

    cdef inline F32x16 join(self, int start, int end, int* exponent) noexcept nogil:
        cdef const F32x16* rights = self.inside + cell_of(0, end)
        cdef const int* right_exponents = self.exponents + cell_of(0, end)
        cdef const int* left_exponents = self.left_exponents
        cdef int top = max(right_exponents[start + 1], left_exponents[end - 1]), middle, part, left
        cdef int at_once = CLASSES if SIMD_ONE_REGISTER else 4
        cdef F32x16 sums[CLASSES]
        cdef F32x16 right, total
        cdef Matrix pairs
        for middle in range(start + 2, end - 1):
            top = max(top, left_exponents[middle] + right_exponents[middle])
        total = through(&self.beside[start].up_from_right, rights + start + 1)
        total = scaled(total, power_of_two(right_exponents[start + 1] - top))
        for part in range(CLASSES // at_once if end - start > 3 else 0):
            clear(sums, at_once)
            for middle in range(start + 2, end - 1):
                right = scaled(rights[middle], power_of_two(left_exponents[middle] + right_exponents[middle] - top))
                for left in range(at_once):
                    add_scaled(sums + left, right, (<float*>(self.lefts + middle))[part * at_once + left])
            for left in range(at_once):
                pairs.rows[part * at_once + left] = sums[left]
        for left in range(CLASSES if end - start > 3 else 0):
            total = f32_add(total, through(&self.tables.beside[left].up_from_right, pairs.rows + left))
        right = through(&self.beside[end - 1].up_from_left, self.lefts + end - 1)
        add_scaled(&total, right, power_of_two(left_exponents[end - 1] - top))
        exponent[0] = top
        return total

    cdef int choose(self, float least) except -1 nogil:
        """Lists the likely splits of the spans whose posterior is at least this. Other spans hand nothing down."""
        cdef int length = self.words.length, start, end
        cdef size_t cell = cell_of(0, length)
        cdef float total
        if length < 2:
            return 0
        clear(self.outside, cell_of(0, length + 1))
        total = dot(self.tables.roots[0], self.inside[cell])
        self.outside[cell] = scaled(self.tables.roots[0], 1 / total if total > 1e-30 else 0)
        for start in range(length - 1):
            for end in reversed(range(start + 2, length + 1)):
                cell = cell_of(start, end)
                if end - start == length or dot(self.inside[cell], self.outside[cell]) >= least:
                    if (self.n_splits + length) * sizeof(Split) > self.tables.byte_limit:
                        refuse()
                    self.splits = <Split*>reserve(self, &self.split_buffer, (self.n_splits + length) * sizeof(Split))
                    self.choose_at_words(start, end, least * SPLIT_SHARE)
                    if end - start > 3:
                        self.choose_between(start, end, least * SPLIT_SHARE)
                    tick(&self.work, 40 * (end - start) + 600)
        return 0

    cdef inline void keep(self, Split split, bint is_likely) noexcept nogil:
        self.splits[self.n_splits] = split
        self.n_splits += is_likely

    cdef inline float hand_down(
        self, size_t cell, const Matrix* matrix, const F32x16* weights, int exponent
    ) noexcept nogil:
        """Adds to a part's outside weights, and gives the posterior that this brings it."""
        cdef F32x16 share = scaled(through(matrix, weights), power_of_two(self.exponents[cell] + exponent))
        self.outside[cell] = f32_add(self.outside[cell], share)
        return dot(share, self.inside[cell])

    cdef inline void choose_at_words(self, int start, int end, float least) noexcept nogil:
        """The splits after the first word and before the last."""
        cdef const F32x16* owed = self.outside + cell_of(start, end)
        cdef int exponent = -self.exponents[cell_of(start, end)]
        cdef float posterior
        if end - start == 2:
            self.keep(Split(start, start + 1, end), True)
            return
        posterior = self.hand_down(cell_of(start + 1, end), &self.beside[start].down_to_right, owed, exponent)
        self.keep(Split(start, start + 1, end), posterior >= least)
        posterior = self.hand_down(cell_of(start, end - 1), &self.beside[end - 1].down_to_left, owed, exponent)
        self.keep(Split(start, end - 1, end), posterior >= least)

    cdef inline void choose_between(self, int start, int end, float least) noexcept nogil:
        """The splits into two phrases."""
        cdef const F32x16* owed = self.outside + cell_of(start, end)
        cdef int exponent = -self.exponents[cell_of(start, end)], middle, sibling, index, count = 0
        cdef size_t left, right, before = self.n_splits
        cdef Matrix to_left, to_right
        cdef F32x16 most = f32_fill(0)
        cdef float factor
        for sibling in range(CLASSES):
            to_right.rows[sibling] = through(&self.tables.beside[sibling].down_to_right, owed)
            add_scaled(&most, to_right.rows[sibling], 2)
        # No inside weight reaches 2, which bounds a split's posterior by its right part alone.
        for middle in range(start + 2, end - 1):
            left, right = cell_of(start, middle), cell_of(middle, end)
            factor = power_of_two(exponent + self.exponents[left] + self.exponents[right])
            self.middles[count] = middle
            count += dot(most, self.inside[right]) * factor >= least
        for index in range(count):
            left, right = cell_of(start, self.middles[index]), cell_of(self.middles[index], end)
            self.keep(
                Split(start, self.middles[index], end),
                self.hand_down(right, &to_right, self.inside + left, exponent + self.exponents[left]) >= least,
            )
        for sibling in range(CLASSES if self.n_splits > before else 0):
            to_left.rows[sibling] = through(&self.tables.beside[sibling].down_to_left, owed)
        for index in range(<int>before, <int>self.n_splits):
            left, right = cell_of(start, self.splits[index].middle), cell_of(self.splits[index].middle, end)
            self.hand_down(left, &to_left, self.inside + right, exponent + self.exponents[right])


def likely_splits(CoarseTables tables, Batch batch, const double[::1] least):
    """The splits of each sentence, each span's before those of its parts; and where each sentence's begin.

    `least` is the posterior that each sentence's spans need. The batch's lexicon has classes for leaves,
    and weights of at most 1 for costs.
    """
    cdef CoarseChart chart = CoarseChart()
    cdef int64_t[::1] offsets = np.zeros(batch.size + 1, np.int64)
    cdef unsigned state = simd_flush_to_zero()
    cdef int index
    chart.tables = tables
    try:
        with nogil:
            for index in range(batch.size):
                chart.prepare(batch.sentence(index))
                chart.fill()
                chart.choose(least[index])
                offsets[index + 1] = chart.n_splits
    finally:
        simd_restore(state)
    splits = np.empty((chart.n_splits, 3), np.int32)
    if chart.n_splits:
        memcpy(any_pointer(splits), chart.splits, chart.n_splits * sizeof(Split))
    return splits, offsets.base
