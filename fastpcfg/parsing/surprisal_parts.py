"""Surprisal in two parts, and the entropy of the next word (Roark, Bachrach, Cardenas and Pallier 2009)."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fastpcfg.arrays import Floats, Ints

BYTES_A_LEAF = 64  # and token, in all the arrays here


class SurprisalParts(NamedTuple):
    """Bits for each token, and then for the end. `lexical` and `syntactic` add up to `surprisal`.

    `entropy` is that of what follows the token; after the end, of a sentence's first word.
    """

    surprisal: list[float]
    lexical: list[float]
    syntactic: list[float]
    entropy: list[float]


class Emitter(Protocol):
    """How a grammar's leaves, the symbols that take a word, become terminals."""

    tags: Ints  # of each leaf
    totals: Floats  # the probability that each takes any word

    def of(self, terminals: Sequence[int]) -> Floats:
        """[terminal, leaf]: the probability of the one given the other."""

    def entropy(self, leaves: Floats) -> Floats:
        """For each row of expected leaves, the sum of -p log2 p over the next word's probabilities."""


class CaseReading(NamedTuple):
    """One way to read the tokens as terminals. Its first `shared` terminals are also an earlier one's."""

    terminals: Sequence[int]
    shared: int
    costs: Floats
    leaves: Floats  # [prefix, leaf]: how often it is expected next


def _bits(probabilities: np.ndarray) -> Floats:
    """Each one's term in an entropy."""
    return -probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))


def split_surprisal(
    surprisal: list[float],
    costs: Floats,
    readings: Sequence[CaseReading],
    emitter: Emitter,
    is_smoothed: bool,
) -> SurprisalParts:
    """The syntactic part is the surprisal of a tag that the word can have, and the lexical part the rest."""
    possible = int(np.isfinite(costs[:-1]).sum()) - 1  # so many tokens
    expected, taken = _mixed(costs, readings, emitter, possible)
    ahead = expected * emitter.totals
    syntactic = [
        min(
            total,
            _tag_bits(np.bincount(emitter.tags, prior), np.bincount(emitter.tags, posterior), is_smoothed),
        )
        for total, prior, posterior in zip(surprisal, ahead, taken)
    ]
    syntactic += surprisal[possible:]
    lexical = [total - part if total < math.inf else total for total, part in zip(surprisal, syntactic)]

    ends = np.maximum(0, 1 - ahead.sum(1))
    first, *entropy = np.maximum(0, emitter.entropy(expected) + _bits(ends)).tolist()
    entropy += [math.nan] * (len(surprisal) - 1 - possible)
    return SurprisalParts(
        surprisal, lexical, syntactic, [*entropy, first if costs[-1] < math.inf else math.nan]
    )


def _tag_bits(prior: np.ndarray, posterior: np.ndarray, is_smoothed: bool) -> float:
    """From each tag's probability before the word and after it.

    Smoothing gives any word any tag, which would leave no syntactic part. There each tag counts by its
    posterior. That is the same for a word with one tag, or with the same probability under all that it has.
    """
    prior, posterior = prior[posterior > 0], posterior[posterior > 0]
    if not prior.any():  # too faint for a float
        return math.inf
    return max(0.0, float(posterior @ np.log2(posterior / prior)) if is_smoothed else -math.log2(prior.sum()))


def _mixed(
    costs: Floats, readings: Sequence[CaseReading], emitter: Emitter, possible: int
) -> tuple[Floats, Floats]:
    """Over all readings: the leaves expected after each prefix, and each one's share in each token."""
    expected, taken = np.zeros((possible + 1, len(emitter.tags))), np.zeros((possible, len(emitter.tags)))
    for terminals, shared, own_costs, leaves in readings:
        stop = min(len(terminals), possible)
        weights = np.exp(costs[: stop + 1] - own_costs[: stop + 1])[:, None]
        weights[: shared + 1] = 0
        expected[: stop + 1] += weights * leaves[: stop + 1]
        joint = leaves[:stop] * emitter.of(terminals[:stop])
        taken[:stop] += weights[1:] * joint / np.maximum(joint.sum(1, keepdims=True), np.finfo(float).tiny)
    return expected, taken
