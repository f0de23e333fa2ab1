"""The arithmetic of a transformer with 8-bit weights.

Each row is rounded on its own, and sums have one fixed order. So a sentence gets the same bits on
every processor, and whatever else is in its batch. Widths are multiples of 16.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int8_t, int32_t, uint8_t

from fastpcfg.kernels.interrupt cimport check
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

    def __call__(self, const float[:, ::1] x, bint activate=False):
        """If `activate`, GELU follows."""
        cdef Py_ssize_t rows = x.shape[0], depth = self.balance.shape[0], columns = self.bias.shape[0]
        cdef Py_ssize_t panel, tile, top, left, row, column
        result = aligned_empty(rows, columns)
        cdef float[:, ::1] out = result
        cdef uint8_t[:, ::1] inputs = np.zeros((rows + SIMD_TILE_ROWS, depth), np.uint8)
        cdef float[::1] steps = np.empty(rows, np.float32)
        cdef I32x16[SIMD_TILE_ROWS * SIMD_TILE_VECTORS] sums
        cdef const int8_t* weights
        cdef F32x16 value
        cdef bint fused = simd_has_fused_dots()
        check()
        with nogil:
            for row in range(rows):
                steps[row] = round_row(&x[row, 0], &self.balance[0], &inputs[row, 0], depth)
            for panel in range(columns // (16 * SIMD_TILE_VECTORS)):
                left = panel * 16 * SIMD_TILE_VECTORS
                weights = &self.weights[left // 16, 0, 0, 0]
                for tile in range((rows + SIMD_TILE_ROWS - 1) // SIMD_TILE_ROWS):
                    top = tile * SIMD_TILE_ROWS
                    if fused:  # two calls, so that each is compiled for its own instructions
                        multiply_tile(&inputs[top, 0], weights, &self.starts[left], depth, sums, True)
                    else:
                        multiply_tile(&inputs[top, 0], weights, &self.starts[left], depth, sums, False)
                    for row in range(top, min(top + SIMD_TILE_ROWS, rows)):
                        for column in range(left, left + 16 * SIMD_TILE_VECTORS, 16):
                            value = i32_to_f32(sums[(row - top) * SIMD_TILE_VECTORS + (column - left) // 16])
                            value = f32_mul(f32_mul(value, f32_fill(steps[row])), f32_load(&self.scales[column]))
                            value = f32_add(value, f32_load(&self.bias[column]))
                            f32_store(&out[row, column], gelu(value) if activate else value)
        return result


def normalize(float[:, ::1] x, const float[::1] gain, const float[::1] bias, float epsilon, bint activate=False):
    """A layer norm of each row, in place. If `activate`, GELU follows."""
    cdef Py_ssize_t row, k, size = x.shape[1]
    cdef F32x16 total, value, centre, scale
    with nogil:
        for row in range(x.shape[0]):
            total = f32_fill(0)
            for k in range(0, size, 16):
                total = f32_add(total, f32_load(&x[row, k]))
            centre, total = f32_fill(-f32_sum(total) / size), f32_fill(0)
            for k in range(0, size, 16):
                value = f32_add(f32_load(&x[row, k]), centre)
                total = f32_add(total, f32_mul(value, value))
            scale = f32_fill(1 / sqrtf(f32_sum(total) / size + epsilon))
            for k in range(0, size, 16):
                value = f32_mul(f32_mul(f32_add(f32_load(&x[row, k]), centre), scale), f32_load(&gain[k]))
                value = f32_add(value, f32_load(&bias[k]))
                f32_store(&x[row, k], gelu(value) if activate else value)


cdef inline F32x16 mix(const float* shares, Py_ssize_t count, const float* rows, Py_ssize_t step) noexcept nogil:
    """The weighted sum of the first 16 values of each of `count` rows."""
    cdef F32x16 total = f32_fill(0)
    cdef Py_ssize_t k
    for k in range(count):
        total = f32_add(total, f32_mul(f32_load(rows + k * step), f32_fill(shares[k])))
    return total


def attend(const float[:, ::1] projected, const int32_t[::1] offsets, Py_ssize_t size, Py_ssize_t heads):
    """Self-attention within each window. A row is its query, already scaled, its key and its value."""
    cdef Py_ssize_t width = size // heads, room = np.diff(offsets).max() // 16 * 16 + 16
    cdef Py_ssize_t window, first, count, head, left, row, k
    result = aligned_empty(projected.shape[0], size)
    cdef float[:, ::1] out = result, keys = aligned_empty(width, room)
    cdef float[::1] shares = aligned_empty(1, room)[0]
    # Added to the scores, from the place that leaves a window's own keys alone and rules out the rest.
    cdef float[::1] fence = np.repeat(np.array([0, -1e30], np.float32), room)
    cdef F32x16 score, most, total
    keys[:] = 0
    with nogil:
        for window in range(offsets.shape[0] - 1):
            first, count = offsets[window], offsets[window + 1] - offsets[window]
            for head in range(heads):
                left = head * width
                for row in range(count):
                    for k in range(width):
                        keys[k, row] = projected[first + row, size + left + k]
                for row in range(first, first + count):
                    most, total = f32_fill(-1e30), f32_fill(0)
                    for k in range(0, count, 16):
                        score = mix(&projected[row, left], width, &keys[0, k], room)
                        score = f32_add(score, f32_load(&fence[room - count + k]))
                        f32_store(&shares[k], score)
                        most = f32_max(most, score)
                    most = f32_fill(-f32_greatest(most))
                    for k in range(0, count, 16):
                        score = exponential(f32_add(f32_load(&shares[k]), most))
                        f32_store(&shares[k], score)
                        total = f32_add(total, score)
                    total = f32_fill(1 / f32_sum(total))
                    for k in range(left, left + width, 16):
                        score = mix(&shares[0], count, &projected[first, 2 * size + k], projected.shape[1])
                        f32_store(&out[row, k], f32_mul(score, total))
    return result
