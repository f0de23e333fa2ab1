"""What a sum means in a dense chart of log scores. In each semiring, times is + and zero is -inf."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fastpcfg.kernels.vector.products import log_dots, max_matmul

Multiplier = Callable[[np.ndarray], np.ndarray]

# A sum of scaled weights below this may have lost terms to underflow.
_FAINT = 1e-200


class Semiring(ABC):
    @abstractmethod
    def plus(self, first: np.ndarray, second: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def total(self, scores: np.ndarray, axis: int) -> np.ndarray: ...

    @abstractmethod
    def _stack_multiplier(self, right: np.ndarray) -> Multiplier: ...

    def multiplier(self, right: np.ndarray) -> Multiplier:
        """The function `left @ right` of a matrix, or of a stack of them."""
        if right.ndim == 3:
            return self._stack_multiplier(right)
        multiply = self._stack_multiplier(right[None])
        return lambda left: multiply(left[None])[0]

    def matmul(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.multiplier(right)(left)

    def over_spans(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """`matmul` of inside and outside scores. Each varies widely between spans, and their sum far less."""
        shifts = right.real.max(-1, keepdims=True)
        left = left + shifts.swapaxes(-1, -2)
        return self.matmul(left, right - np.where(shifts > -np.inf, shifts, 0))

    def add(self, total: np.ndarray, part: np.ndarray) -> None:
        total[...] = self.plus(total, part)


class MaxSemiring(Semiring):
    def plus(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.maximum(first, second)

    def total(self, scores: np.ndarray, axis: int) -> np.ndarray:
        return scores.max(axis)

    def _stack_multiplier(self, right: np.ndarray) -> Multiplier:
        right = np.ascontiguousarray(right)
        return lambda left: max_matmul(left, right)


class LogSemiring(Semiring):
    """Sums that are exact at any range. A score may be `sloped`: it then carries its derivative along."""

    def plus(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.total(np.stack((first, second)), 0)

    def total(self, scores: np.ndarray, axis: int) -> np.ndarray:
        greatest, weights, slopes = _weigh(scores, axis)
        return _unweigh(
            greatest.squeeze(axis), weights.sum(axis), None if slopes is None else slopes.sum(axis)
        )

    def _stack_multiplier(self, right: np.ndarray) -> Multiplier:
        right_greatest, right_weights, right_slopes = _weigh(right, 1)

        def multiply(left: np.ndarray) -> np.ndarray:
            greatest, weights, slopes = _weigh(left, 2)
            sums = weights @ right_weights
            if slopes is not None:
                slopes = slopes @ right_weights + weights @ right_slopes
            greatest = greatest + right_greatest
            scores = _unweigh(greatest, sums, slopes)
            if sums.min(initial=1) < _FAINT:
                faint = (sums < _FAINT) & (greatest > -np.inf)
                parts = () if slopes is None else (left.imag, right.imag)
                exact = log_dots(left.real, right.real, np.argwhere(faint), *parts)
                scores[faint] = exact[0] if slopes is None else sloped(*exact)
            return scores

        return multiply


def sloped(scores: np.ndarray, slopes: np.ndarray | float) -> np.ndarray:
    """Scores with their derivatives as imaginary parts. Adding two such numbers adds both parts."""
    pairs = np.empty(scores.shape, complex)
    pairs.real, pairs.imag = scores, slopes
    return pairs


def weight_slopes(scores: np.ndarray) -> np.ndarray:
    """The derivative of exp(score), for sloped scores."""
    return np.exp(scores.real) * scores.imag


def _weigh(scores: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The greatest scores along an axis, the weights over theirs, and the derivatives of the weights."""
    greatest = scores.real.max(axis, keepdims=True)
    weights = scores.real - np.where(greatest > -np.inf, greatest, 0)
    np.exp(weights, out=weights)
    return greatest, weights, weights * scores.imag if scores.dtype == complex else None


def _unweigh(greatest: np.ndarray, sums: np.ndarray, slopes: np.ndarray | None) -> np.ndarray:
    scores = np.log(sums) + greatest
    return scores if slopes is None else sloped(scores, slopes / np.maximum(sums, _FAINT))


LOG, MAX = LogSemiring(), MaxSemiring()
