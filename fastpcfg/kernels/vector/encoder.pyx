"""The arithmetic of a transformer with 8-bit weights.

Each row is rounded on its own, and sums have one fixed order. So a sentence gets the same bits on
every processor, and whatever else is in its batch. Widths are multiples of 16.
"""

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int32_t, uint8_t
from libc.string cimport memcpy

from fastpcfg.kernels.inputs cimport any_pointer
from fastpcfg.kernels.interrupt cimport check
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_aligned, reserve_zeroed
from fastpcfg.kernels.simd cimport (
    F32x16, f32_add, f32_fill, f32_greatest, f32_load, f32_max, f32_min, f32_mul, f32_store, f32_sum,
)

import numpy as np

from fastpcfg.kernels.vector.layers import aligned_empty


cdef extern from "simd_bytes.h" nogil:
    enum:
        SIMD_BYTE_BIAS
        SIMD_TILE_ROWS
        SIMD_TILE_VECTORS
    ctypedef struct I32x16:
        pass
    I32x16 i32_fill(int32_t)
    I32x16 i32_load(const void*)
    I32x16 i32_add_dots(I32x16, const uint8_t*, I32x16, bint)
    void i32_store(int32_t*, I32x16)
    F32x16 i32_to_f32(I32x16)
    bint simd_has_fused_dots()


cdef struct FloatRows:
    float* first
    Py_ssize_t count, step


cdef inline FloatRows rows_of(matrix) except *:
    """Of a contiguous float32 array."""
    cdef const float[:, ::1] view = matrix
    return FloatRows(<float*>any_pointer(matrix), view.shape[0], view.shape[1])


@cython.final
cdef class EncoderSpace(Scratch):
    cdef Buffer byte_buffer, step_buffer, key_buffer, wide_buffer, seen_buffer, narrow_buffer

    cdef float* floats(self, Buffer* buffer, Py_ssize_t count) except NULL nogil:
        return <float*>reserve_aligned(self, buffer, count * sizeof(float))


cdef inline F32x16 times_plus(F32x16 x, F32x16 factor, float term) noexcept nogil:
    return f32_add(f32_mul(x, factor), f32_fill(term))


cdef inline F32x16 gelu(F32x16 x) noexcept nogil:
    """x times the normal distribution function, which this polynomial gives within 0.0004."""
    cdef F32x16 near = f32_max(f32_min(x, f32_fill(3.5)), f32_fill(-3.5))
    cdef F32x16 square = f32_mul(near, near), series = f32_fill(-7.1006061e-07)
    series = times_plus(series, square, 3.5137855e-05)
    series = times_plus(series, square, -0.00073176313)
    series = times_plus(series, square, 0.0085611663)
    series = times_plus(series, square, -0.064505416)
    series = times_plus(series, square, 0.39812635)
    return f32_mul(x, times_plus(series, near, 0.5))


cdef inline F32x16 exponential(F32x16 x) noexcept nogil:
    """Of x up to 0: the series for x / 32, squared five times."""
    cdef F32x16 small = f32_mul(f32_max(x, f32_fill(-24)), f32_fill(1 / 32.0))
    cdef F32x16 power = times_plus(times_plus(f32_fill(1 / 24.0), small, 1 / 6.0), small, 0.5)
    power = times_plus(times_plus(power, small, 1), small, 1)
    for _ in range(5):
        power = f32_mul(power, power)
    return power


cdef float round_row(const float* row, const float* balance, uint8_t* out, Py_ssize_t size) noexcept nogil:
    """Writes row * balance as bytes, and returns what one step is worth."""
    cdef F32x16 value, most = f32_fill(1e-12)
    cdef Py_ssize_t k
    for k in range(0, size, 16):
        value = f32_mul(f32_load(row + k), f32_load(balance + k))
        most = f32_max(most, f32_max(value, f32_mul(value, f32_fill(-1))))
    cdef float step = f32_greatest(most) / 127, inverse = 1 / step, shift = 128.5
    for k in range(size):
        out[k] = <uint8_t>(<int32_t>(row[k] * balance[k] * inverse + shift) - 128 + SIMD_BYTE_BIAS)
    return step


cdef inline void multiply_tile(
    const uint8_t* inputs, const int8_t* weights, const int32_t* starts, Py_ssize_t depth, I32x16* out,
    bint fused,
) noexcept nogil:
    cdef I32x16[SIMD_TILE_ROWS][SIMD_TILE_VECTORS] sums
    cdef I32x16[SIMD_TILE_VECTORS] loaded
    cdef Py_ssize_t row, vector, k
    for row in range(SIMD_TILE_ROWS):
        for vector in range(SIMD_TILE_VECTORS):
            sums[row][vector] = i32_load(starts + 16 * vector)
    for k in range(0, depth, 4):
        for vector in range(SIMD_TILE_VECTORS):
            loaded[vector] = i32_load(weights + 16 * (vector * depth + k))
        for row in range(SIMD_TILE_ROWS):
            for vector in range(SIMD_TILE_VECTORS):
                sums[row][vector] = i32_add_dots(sums[row][vector], inputs + row * depth + k, loaded[vector], fused)
    for row in range(SIMD_TILE_ROWS):
        for vector in range(SIMD_TILE_VECTORS):
            out[row * SIMD_TILE_VECTORS + vector] = sums[row][vector]


@cython.final
cdef class ByteProduct:
    """((x * balance) @ weights) * scales + bias, for a multiple of 64 outputs.

    `weights` is [output // 16, input // 4, output % 16, input % 4], and its values are from -64 to 64.
    """

    cdef const int8_t[:, :, :, ::1] weights
    cdef const float[::1] balance, scales, bias
    cdef int32_t[::1] starts

    def __init__(self, weights, balance, scales, bias):
        self.weights, self.balance, self.scales, self.bias = weights, balance, scales, bias
        # Each sum starts from what cancels the bias of the input bytes.
        self.starts = np.zeros(len(bias), np.int32)
        cdef uint8_t[4] zeros = [SIMD_BYTE_BIAS] * 4
        cdef I32x16 total
        cdef Py_ssize_t block, k, lane
        cdef int32_t[16] lanes
        for block in range(self.weights.shape[0]):
            total = i32_fill(0)
            for k in range(self.weights.shape[1]):
                total = i32_add_dots(total, zeros, i32_load(&self.weights[block, k, 0, 0]), False)
            i32_store(lanes, total)
            for lane in range(16):
                self.starts[16 * block + lane] = -lanes[lane]

    def __call__(self, x, bint activate=False):
        """If `activate`, GELU follows."""
        result = aligned_empty(x.shape[0], self.bias.shape[0])
        cdef FloatRows given = rows_of(x), out = rows_of(result)
        cdef EncoderSpace space = EncoderSpace()
        check()
        with nogil:
            self.apply(space, given, out, activate)
        return result

    cdef int apply(self, EncoderSpace space, FloatRows x, FloatRows out, bint activate) except -1 nogil:
        cdef Py_ssize_t depth = self.balance.shape[0], panel, tile, top, left, row, column
        cdef uint8_t* inputs = <uint8_t*>reserve_zeroed(space, &space.byte_buffer, (x.count + SIMD_TILE_ROWS) * depth)
        cdef float* steps = <float*>reserve(space, &space.step_buffer, x.count * sizeof(float))
        cdef I32x16[SIMD_TILE_ROWS * SIMD_TILE_VECTORS] sums
        cdef const int8_t* weights
        cdef const float* scales = &self.scales[0]
        cdef const float* bias = &self.bias[0]
        cdef F32x16 value
        cdef bint fused = simd_has_fused_dots()
        for row in range(x.count):
            steps[row] = round_row(x.first + row * x.step, &self.balance[0], inputs + row * depth, depth)
        for panel in range(self.bias.shape[0] // (16 * SIMD_TILE_VECTORS)):
            left = panel * 16 * SIMD_TILE_VECTORS
            weights = &self.weights[left // 16, 0, 0, 0]
            for tile in range((x.count + SIMD_TILE_ROWS - 1) // SIMD_TILE_ROWS):
                top = tile * SIMD_TILE_ROWS
                if fused:  # two calls, so that each is compiled for its own instructions
                    multiply_tile(inputs + top * depth, weights, &self.starts[left], depth, sums, True)
                else:
                    multiply_tile(inputs + top * depth, weights, &self.starts[left], depth, sums, False)
                for row in range(top, min(top + SIMD_TILE_ROWS, x.count)):
                    for column in range(left, left + 16 * SIMD_TILE_VECTORS, 16):
                        value = i32_to_f32(sums[(row - top) * SIMD_TILE_VECTORS + (column - left) // 16])
                        value = f32_mul(f32_mul(value, f32_fill(steps[row])), f32_load(scales + column))
                        value = f32_add(value, f32_load(bias + column))
                        f32_store(out.first + row * out.step + column, gelu(value) if activate else value)
        return 0


@cython.final
cdef class LayerNorm:
    cdef const float[::1] gain, bias
    cdef float epsilon

    def __init__(self, gain, bias, epsilon):
        self.gain, self.bias, self.epsilon = gain, bias, epsilon

    def __call__(self, x, bint activate=False):
        """Overwrites the rows. If `activate`, GELU follows."""
        cdef FloatRows rows = rows_of(x)
        with nogil:
            self.apply(rows, activate)
        return x

    cdef void apply(self, FloatRows x, bint activate) noexcept nogil:
        cdef Py_ssize_t at, k, size = self.gain.shape[0]
        cdef F32x16 total, value, centre, scale
        cdef const float* gain = &self.gain[0]
        cdef const float* bias = &self.bias[0]
        cdef float* row
        for at in range(x.count):
            row, total = x.first + at * x.step, f32_fill(0)
            for k in range(0, size, 16):
                total = f32_add(total, f32_load(row + k))
            centre, total = f32_fill(-f32_sum(total) / size), f32_fill(0)
            for k in range(0, size, 16):
                value = f32_add(f32_load(row + k), centre)
                total = f32_add(total, f32_mul(value, value))
            scale = f32_fill(1 / sqrtf(f32_sum(total) / size + self.epsilon))
            for k in range(0, size, 16):
                value = f32_mul(f32_mul(f32_add(f32_load(row + k), centre), scale), f32_load(gain + k))
                value = f32_add(value, f32_load(bias + k))
                f32_store(row + k, gelu(value) if activate else value)


cdef inline F32x16 mix(const float* shares, Py_ssize_t count, const float* rows, Py_ssize_t step) noexcept nogil:
    """The weighted sum of the first 16 values of each of `count` rows."""
    cdef F32x16 total = f32_fill(0)
    cdef Py_ssize_t k
    for k in range(count):
        total = f32_add(total, f32_mul(f32_load(rows + k * step), f32_fill(shares[k])))
    return total


cdef int attend_into(
    EncoderSpace space, FloatRows projected, const int32_t[::1] offsets, Py_ssize_t heads, FloatRows out
) except -1 nogil:
    cdef Py_ssize_t size = out.step, width = size // heads, step = projected.step, room = 0
    cdef Py_ssize_t window, first, count, head, left, row, k
    for window in range(offsets.shape[0] - 1):
        room = max(room, (offsets[window + 1] - offsets[window]) // 16 * 16 + 16)
    cdef float* keys = space.floats(&space.key_buffer, (width + 3) * room)
    cdef float* shares = keys + width * room
    # Added to the scores, from the place that leaves a window's own keys alone and rules out the rest.
    cdef float* fence = shares + room
    cdef F32x16 score, most, total
    for k in range((width + 3) * room):
        keys[k] = 0 if k < (width + 2) * room else -1e30
    for window in range(offsets.shape[0] - 1):
        first, count = offsets[window], offsets[window + 1] - offsets[window]
        for head in range(heads):
            left = head * width
            for row in range(count):
                for k in range(width):
                    keys[k * room + row] = projected.first[(first + row) * step + size + left + k]
            for row in range(first, first + count):
                most, total = f32_fill(-1e30), f32_fill(0)
                for k in range(0, count, 16):
                    score = mix(projected.first + row * step + left, width, keys + k, room)
                    score = f32_add(score, f32_load(fence + room - count + k))
                    f32_store(shares + k, score)
                    most = f32_max(most, score)
                most = f32_fill(-f32_greatest(most))
                for k in range(0, count, 16):
                    score = exponential(f32_add(f32_load(shares + k), most))
                    f32_store(shares + k, score)
                    total = f32_add(total, score)
                total = f32_fill(1 / f32_sum(total))
                for k in range(left, left + width, 16):
                    score = mix(shares, count, projected.first + first * step + 2 * size + k, step)
                    f32_store(out.first + row * size + k, f32_mul(score, total))
    return 0


def attend(projected, const int32_t[::1] offsets, Py_ssize_t size, Py_ssize_t heads):
    """Self-attention within each window. A row is its query, already scaled, its key and its value."""
    result = aligned_empty(projected.shape[0], size)
    attend_into(EncoderSpace(), rows_of(projected), offsets, heads, rows_of(result))
    return result


cdef void add_rows(FloatRows total, FloatRows more) noexcept nogil:
    cdef Py_ssize_t row, k
    for row in range(total.count):
        for k in range(total.step):
            total.first[row * total.step + k] += more.first[row * more.step + k]


cdef FloatRows keep_rows(FloatRows rows, const int32_t[::1] rising) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(rising.shape[0]):
        if rising[at] != at:
            memcpy(rows.first + at * rows.step, rows.first + rising[at] * rows.step, rows.step * sizeof(float))
    return FloatRows(rows.first, rising.shape[0], rows.step)


@cython.final
cdef class ByteLayer:
    """Attention and a feed-forward network, each added to the state, which is then normalized."""

    cdef ByteProduct project, merge, widen, narrow
    cdef LayerNorm first_norm, second_norm
    cdef Py_ssize_t heads

    def __init__(self, heads, project, merge, first_norm, widen, narrow, second_norm):
        self.heads, self.project, self.merge, self.widen, self.narrow = heads, project, merge, widen, narrow
        self.first_norm, self.second_norm = first_norm, second_norm

    def __call__(self, state, const int32_t[::1] window_offsets, const int32_t[::1] wanted=None):
        """Overwrites the state, and returns it, or only its `wanted` rows, whose numbers must rise."""
        cdef FloatRows rows = rows_of(state), wide = rows, seen = rows, change = rows
        cdef EncoderSpace space = EncoderSpace()
        cdef bint keeps_all = wanted is None
        wide.step, change.step = self.project.bias.shape[0], self.merge.bias.shape[0]
        wide.first = space.floats(&space.wide_buffer, rows.count * max(wide.step, self.widen.bias.shape[0]))
        seen.first = space.floats(&space.seen_buffer, rows.count * seen.step)
        change.first = space.floats(&space.narrow_buffer, rows.count * change.step)
        check()
        with nogil:
            self.project.apply(space, rows, wide, False)
            attend_into(space, wide, window_offsets, self.heads, seen)
            if not keeps_all:
                rows, seen = keep_rows(rows, wanted), keep_rows(seen, wanted)
            self.merge.apply(space, seen, change, False)
            add_rows(rows, change)
            self.first_norm.apply(rows, False)
            wide.count, wide.step = rows.count, self.widen.bias.shape[0]
            self.widen.apply(space, rows, wide, True)
            self.narrow.apply(space, wide, change, False)
            add_rows(rows, change)
            self.second_norm.apply(rows, False)
        return state[:rows.count]
