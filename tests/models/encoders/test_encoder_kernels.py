import math
from importlib import import_module

import numpy as np
import pytest

from fastpcfg.kernels.vector import AVAILABLE

KERNELS = [import_module(f"fastpcfg.kernels.vector.{name}.encoder") for name in AVAILABLE]


def on_every_instruction_set(call):
    first, *others = map(call, KERNELS)
    assert all(np.array_equal(first, other) for other in others)
    return first


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


def product(kernel, weights, scales, bias):
    packed = weights.astype(np.int8).reshape(len(weights) // 16, 16, -1, 4).transpose(0, 2, 1, 3).copy()
    return kernel.ByteProduct(packed, np.ones(weights.shape[1], np.float32), scales, bias)


@pytest.mark.parametrize("rows", [1, 6, 13])
def test_products_of_whole_numbers_are_exact_even_at_the_extremes(rows):
    random = np.random.default_rng(rows)
    weights, x = random.integers(-64, 65, (128, 48)), random.integers(-127, 128, (rows, 48))
    weights[0], weights[1], x[:, 0], x[0] = 64, -64, -127, 127
    ones = np.ones(128, np.float32)
    found = on_every_instruction_set(
        lambda kernel: product(kernel, weights, ones, ones)(x.astype(np.float32))
    )
    assert np.array_equal(found, x @ weights.T + 1)


def test_gelu():
    bias = np.linspace(-12, 12, 640, dtype=np.float32)
    zeros = np.zeros((640, 16)), np.zeros((1, 16), np.float32)
    found = on_every_instruction_set(lambda kernel: product(kernel, zeros[0], bias, bias)(zeros[1], True))
    assert found[0] == pytest.approx(gelu(bias), abs=1e-3)


def test_layer_norm():
    x, (gain,), (bias,) = np.split(np.random.default_rng(0).normal(3, 2, (7, 48)).astype(np.float32), [5, 6])

    def normalized(kernel):
        return kernel.LayerNorm(gain, bias, 1e-12)(x.copy())

    expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + bias
    assert on_every_instruction_set(normalized) == pytest.approx(expected, abs=1e-4)


def test_attention_stays_within_each_window():
    offsets = np.cumsum([0, 33, 1, 16, 5], dtype=np.int32)
    projected = np.random.default_rng(0).standard_normal((offsets[-1], 3 * 64), np.float32)
    found = on_every_instruction_set(lambda kernel: kernel.attend(projected, offsets, 64, 2))
    for window, result in zip(np.split(projected, offsets[1:-1]), np.split(found, offsets[1:-1])):
        queries, keys, values = window.reshape(-1, 3, 2, 32).transpose(1, 2, 0, 3).astype(float)
        shares = np.exp(queries @ keys.transpose(0, 2, 1))
        expected = shares / shares.sum(2, keepdims=True) @ values
        assert result == pytest.approx(np.hstack(expected), abs=1e-3)
