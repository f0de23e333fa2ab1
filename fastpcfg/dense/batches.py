"""Checks on a batch of dense arrays."""

import numpy as np
from numpy.typing import ArrayLike

from fastpcfg.errors import FastpcfgError, LimitError
from fastpcfg.limits import CHART_BYTES, SENTENCE_TOKENS

# Above this, sums of scores could overflow.
GREATEST_SCORE = 1e100


def score_array(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise FastpcfgError(f"{name} is not an array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise FastpcfgError(f"{name} must hold log scores as real numbers, not {array.dtype}")
    return array


def wrong_shape(name: str, array: np.ndarray, expected: str) -> FastpcfgError:
    return FastpcfgError(f"{name} has shape {array.shape}; expected {expected}")


def check_scores(name: str, scores: np.ndarray, *prefix: int) -> float:
    """The greatest of the scores, which stand at `name[prefix]`. Refuses NaN and infinite weight."""
    greatest = float(scores.max())
    if not greatest <= GREATEST_SCORE:
        place = tuple(np.argwhere(~(scores.astype(float) <= GREATEST_SCORE))[0])
        raise FastpcfgError(
            f"{name}[{', '.join(map(str, (*prefix, *place)))}] is {scores[place]}; "
            f"a log score must be a number up to {GREATEST_SCORE}, or -inf"
        )
    return greatest


def check_size(index: int, length: int, span_bytes: int) -> None:
    if length > SENTENCE_TOKENS or length * length * span_bytes > CHART_BYTES:
        raise LimitError(
            f"sentence {index} has {length} words, past the limit of {SENTENCE_TOKENS} words "
            f"or {CHART_BYTES >> 20} MB of chart"
        )


def checked_lengths(lengths: ArrayLike | None, batch: int, words: int, span_bytes: int) -> list[int]:
    array = np.full(batch, words) if lengths is None else np.asarray(lengths)
    if array.shape != (batch,):
        raise wrong_shape("lengths", array, f"({batch},), one for each sentence")
    if batch and array.dtype.kind not in "iu":
        raise FastpcfgError(f"lengths must hold integers, not {array.dtype}")
    for index, length in enumerate(array.tolist()):
        if not 0 <= length <= words:
            raise FastpcfgError(f"lengths[{index}] is {length}; the arrays have room for 0 to {words} words")
        check_size(index, length, span_bytes)
    return array.tolist()


def result_type(*arrays: np.ndarray) -> type:
    return np.float32 if all(array.dtype in (np.float16, np.float32) for array in arrays) else np.float64
