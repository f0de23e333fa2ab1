"""The arithmetic of the small network that tags words and weighs spans.

Unlike a BLAS, it adds in one fixed order, so that every machine finds the same trees.
"""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int32_t

from fastpcfg.kernels.interrupt cimport check, tick
from fastpcfg.kernels.simd cimport F32x16, f32_add, f32_fill, f32_load, f32_mul, f32_store, f32_sum

import numpy as np


cdef inline F32x16 add_product(F32x16 total, F32x16 vector, float factor) noexcept nogil:
    return f32_add(total, f32_mul(vector, f32_fill(factor)))


cdef void product(
    const float* a, Py_ssize_t row_step, Py_ssize_t step, const float* b, const float* bias, float* out,
    Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t columns,
) noexcept nogil:
    """Four rows by 32 columns at a time. The last rows are repeated to fill their block."""
    cdef Py_ssize_t r0, r1, r2, r3, column, k
    cdef F32x16 low, high, low0, low1, low2, low3, high0, high1, high2, high3
    cdef const float* x
    for r0 in range(0, rows, 4):
        r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
        for column in range(0, columns, 32):
            low0 = low1 = low2 = low3 = f32_load(bias + column) if bias != NULL else f32_fill(0)
            high0 = high1 = high2 = high3 = f32_load(bias + column + 16) if bias != NULL else f32_fill(0)
            for k in range(depth):
                low, high = f32_load(b + k * columns + column), f32_load(b + k * columns + column + 16)
                x = a + k * step
                low0 = add_product(low0, low, x[r0 * row_step])
                high0 = add_product(high0, high, x[r0 * row_step])
                low1 = add_product(low1, low, x[r1 * row_step])
                high1 = add_product(high1, high, x[r1 * row_step])
                low2 = add_product(low2, low, x[r2 * row_step])
                high2 = add_product(high2, high, x[r2 * row_step])
                low3 = add_product(low3, low, x[r3 * row_step])
                high3 = add_product(high3, high, x[r3 * row_step])
            store_pair(out + r0 * columns + column, low0, high0)
            store_pair(out + r1 * columns + column, low1, high1)
            store_pair(out + r2 * columns + column, low2, high2)
            store_pair(out + r3 * columns + column, low3, high3)


cdef inline void store_pair(float* out, F32x16 low, F32x16 high) noexcept nogil:
    f32_store(out, low)
    f32_store(out + 16, high)


def aligned_empty(Py_ssize_t rows, Py_ssize_t columns):
    """A float32 matrix that starts on a cache line."""
    cdef float[::1] room = np.empty(rows * columns + 16, np.float32)
    cdef Py_ssize_t shift = (-<size_t>&room[0] & 63) // 4
    return room.base[shift:shift + rows * columns].reshape(rows, columns)


def multiply(const float[:, :] a, const float[:, ::1] b, const float[::1] bias=None):
    """a @ b + bias, where b has a multiple of 32 columns."""
    result = aligned_empty(a.shape[0], b.shape[1])
    cdef float[:, ::1] out = result
    cdef const float* offset = &bias[0] if bias is not None else NULL
    with nogil:
        product(
            &a[0, 0], a.strides[0] // 4, a.strides[1] // 4, &b[0, 0], offset, &out[0, 0],
            a.shape[0], a.shape[1], b.shape[1],
        )
    return result


def sum_rows(const float[:, ::1] table, const int32_t[:, ::1] rows):
    """table[rows].sum(axis=1)"""
    result = aligned_empty(rows.shape[0], table.shape[1])
    cdef float[:, ::1] out = result
    cdef Py_ssize_t item, lane, k
    cdef F32x16 total
    with nogil:
        for item in range(rows.shape[0]):
            for lane in range(0, table.shape[1], 16):
                total = f32_fill(0)
                for k in range(rows.shape[1]):
                    total = f32_add(total, f32_load(&table[rows[item, k], lane]))
                f32_store(&out[item, lane], total)
    return result


def sum_byte_rows(const int8_t[:, ::1] table, const int32_t[:, ::1] rows, float step):
    """table[rows].sum(axis=1) * step"""
    result = aligned_empty(rows.shape[0], table.shape[1])
    result.fill(0)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t item, lane, k, size = table.shape[1]
    cdef const int8_t* row
    cdef float* total
    with nogil:
        for item in range(rows.shape[0]):
            total = &out[item, 0]
            for k in range(rows.shape[1]):
                row = &table[rows[item, k], 0]
                for lane in range(size):
                    total[lane] += row[lane] * step
    return result


def spread_rows(const float[:, ::1] gradient, const int32_t[:, ::1] rows, Py_ssize_t size):
    """The gradient of the table of `sum_rows`, which has `size` rows."""
    result = np.zeros((size, gradient.shape[1]), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t item, lane, k
    cdef float* target
    with nogil:
        for item in range(rows.shape[0]):
            for k in range(rows.shape[1]):
                for lane in range(0, gradient.shape[1], 16):
                    target = &out[rows[item, k], lane]
                    f32_store(target, f32_add(f32_load(target), f32_load(&gradient[item, lane])))
    return result


def descend_rows(
    float[:, ::1] table,
    float[::1] squares,
    const int32_t[:, ::1] rows,
    const float[:, ::1] gradient,
    float rate,
):
    """An AdaGrad step on the table of `sum_rows`, with one sum of squares a row."""
    cdef Py_ssize_t item, lane, k, row
    cdef F32x16 total, slope
    cdef float square, step
    check()  # no one call of a training step is long enough to tick
    with nogil:
        for item in range(rows.shape[0]):
            total = f32_fill(0)
            for lane in range(0, table.shape[1], 16):
                slope = f32_load(&gradient[item, lane])
                total = f32_add(total, f32_mul(slope, slope))
            square = f32_sum(total) / table.shape[1]
            for k in range(rows.shape[1]):
                row = rows[item, k]
                squares[row] += square
                step = -rate / sqrt(squares[row])
                for lane in range(0, table.shape[1], 16):
                    total = add_product(f32_load(&table[row, lane]), f32_load(&gradient[item, lane]), step)
                    f32_store(&table[row, lane], total)


def span_logits(
    const float[:, ::1] edges,
    const float[:, ::1] by_width,
    const float[:, ::1] weights,
    const float[::1] bias,
    const int32_t[::1] offsets,
):
    """relu(edges[first, :H] + edges[last, H:] + by_width[width - 1]) @ weights + bias, for every span.

    `offsets` bounds the sentences, and each one's spans are ordered by their end and then their start.
    """
    lengths = np.diff(offsets).astype(np.int64)
    cdef Py_ssize_t size = weights.shape[0], s, first, last, k, at = 0, count
    result = aligned_empty((lengths * (lengths + 1) // 2).sum(), weights.shape[1])
    cdef float[:, ::1] out = result, hidden = aligned_empty(lengths.max(), size)
    cdef const float* opening
    cdef const float* closing
    cdef const float* width
    cdef float* target
    cdef float value
    cdef long long work = 0
    with nogil:
        for s in range(offsets.shape[0] - 1):
            for last in range(offsets[s], offsets[s + 1]):
                for first in range(offsets[s], last + 1):
                    opening, closing = &edges[first, 0], &edges[last, size]
                    target = &hidden[first - offsets[s], 0]
                    width = &by_width[min(last - first, by_width.shape[0] - 1), 0]
                    for k in range(size):
                        value = opening[k] + closing[k] + width[k]
                        target[k] = value if value > 0 else 0
                count = last + 1 - offsets[s]
                product(
                    &hidden[0, 0], size, 1, &weights[0, 0], &bias[0], &out[at, 0], count, size, out.shape[1]
                )
                at += count
                tick(&work, count * 300)
    return result
