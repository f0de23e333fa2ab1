"""The calls of `fastpcfg.dense` as autograd functions. A derivative is right, or it is an error.

Each takes a `Reader`, and then the tensors for it, which are float32 or float64 and on the CPU. A graph
keeps only the reader, so that the backward pass frees the tensors as usual.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from fastpcfg.dense.scores import DenseScores, InsidePass
from fastpcfg.errors import UnsupportedError

Reader = Callable[[Sequence[Tensor]], DenseScores]
Gradients = tuple[Tensor | None, ...]
# torch.compile would try to turn NumPy's calls into its own.
uncompiled = torch.compiler.disable


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.numpy(force=True)


def _tensors(arrays: Sequence[np.ndarray]) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, arrays))


def _covariances(
    read: Reader, directions: Gradients, weights: Tensor, tensors: Sequence[Tensor]
) -> Gradients:
    """As `DenseScores.covariances`, in one tuple."""
    moves = [None if direction is None else as_array(direction) for direction in directions]
    means, slopes = read(tensors).covariances(moves, as_array(weights))
    return LastDerivative.apply([means, *slopes], weights, *directions, *tensors)


class LastDerivative(Function):
    """Arrays that depend on some tensors, but cannot be differentiated.

    `once_differentiable` would not do: if the incoming gradient is constant, it takes them for constants.
    """

    @staticmethod
    def forward(ctx: Any, arrays: list[np.ndarray], *tensors: Tensor | None) -> tuple[Tensor, ...]:
        return _tensors(arrays)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> None:
        raise UnsupportedError(
            "fastpcfg.torch differentiates a log partition twice, and marginals and entropy once, but no "
            "further; for a product with the Hessian, use torch.autograd.functional.vhp"
        )


class LogPartition(Function):
    @staticmethod
    def forward(ctx: Any, read: Reader, *tensors: Tensor) -> Tensor:
        ctx.read, ctx.inside = read, read(tensors).inside()
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(ctx.inside.log_partition)

    @staticmethod
    @uncompiled
    def backward(ctx: Any, weights: Tensor) -> Gradients:
        tensors = ctx.saved_tensors
        # The charts serve once. A graph that is retained fills them again.
        inside, ctx.inside = ctx.inside or ctx.read(tensors).inside(), None
        if torch.is_grad_enabled():
            return None, *WeightedCounts.apply(ctx.read, inside, weights, *tensors)
        return None, *_tensors(inside.gradients(as_array(weights)))


class WeightedCounts(Function):
    """The gradient of `weights @ log_partition`."""

    @staticmethod
    def forward(ctx: Any, read: Reader, inside: InsidePass, weights: Tensor, *tensors: Tensor) -> Gradients:
        ctx.read = read
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(weights, *tensors)
        return _tensors(inside.gradients(as_array(weights)))

    @staticmethod
    @uncompiled
    def backward(ctx: Any, *directions: Tensor | None) -> Gradients:
        weights, *tensors = ctx.saved_tensors
        return None, None, *_covariances(ctx.read, directions, weights, tensors)


class ExpectedCounts(Function):
    """The fields of `marginals()`."""

    @staticmethod
    def forward(ctx: Any, read: Reader, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.read = read
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return _tensors(read(tensors).marginals())

    @staticmethod
    @uncompiled
    def backward(ctx: Any, weights: Tensor | None, *directions: Tensor | None) -> Gradients:
        tensors = ctx.saved_tensors
        parts = []
        if weights is not None:
            parts.append(WeightedCounts.apply(ctx.read, ctx.read(tensors).inside(), weights, *tensors))
        if any(direction is not None for direction in directions):
            parts.append(
                _covariances(ctx.read, directions, tensors[0].new_ones(len(tensors[0])), tensors)[1:]
            )
        return None, *(map(sum, zip(*parts)) if parts else [None] * len(tensors))


class TreeEntropy(Function):
    @staticmethod
    def forward(ctx: Any, read: Reader, options: dict[str, bool], *tensors: Tensor) -> Tensor:
        ctx.read, ctx.options = read, options
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(read(tensors).entropy(**options))

    @staticmethod
    @uncompiled
    def backward(ctx: Any, weights: Tensor) -> Gradients:
        tensors = ctx.saved_tensors
        gradients = ctx.read(tensors).entropy_gradients(as_array(weights), **ctx.options)
        return None, None, *LastDerivative.apply(gradients, weights, *tensors)
