"""Back-off from narrow contexts to wide ones, with weights fitted to held-out events.

A context that was seen n times, with u different outcomes, gives an outcome that it had c times

    (c - d * [c > 0] + (d * u + a * u + b) * p) / (n + a * u + b)

where p is the outcome's probability at the level before. Each level has its own a, b and d.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpcfg.arrays import Flags, Floats, Ints, Singles, ints
from fastpcfg.models.lexicalized.distributions import Distribution
from fastpcfg.models.lexicalized.event_tables import Field, keys_of, numbered

# A context is dropped unless it was seen once in so many events, or so many times. That halves a model.
EVENTS_TO_A_COUNT, LEAST_COUNT = 100_000, 3
# Levels without the head word matter most for events that are new, so there the repeats of an event
# count for less: their number is raised to this power. At 0 these would be Kneser and Ney's counts.
DAMPING = 0.3
STEPS = 25
FITTED_EVENTS = 40_000
# Log a, log b and the log odds of d start here, and a unit Gaussian prior holds them when events are few.
START = (0.5, 0.0, 0.0)


def interpolate(
    events: Ints, outcome: Field, contexts: Sequence[Sequence[Field]], base: Floats, held_out: Flags
) -> Distribution:
    """`contexts` go from wide to narrow, and `base` is each event's probability without any."""
    masks = ints([sum(1 << field for field in fields) for fields in contexts])
    least = min(len(events) / EVENTS_TO_A_COUNT, LEAST_COUNT)
    kind, example = numbered(keys_of(events, outcome, np.bitwise_or.reduce(masks), True))
    events = events.take(example, axis=0)
    plain = np.array([np.bincount(part, minlength=len(example)) for part in (kind[~held_out], kind)], float)
    damped = plain**DAMPING
    tested = np.flatnonzero(held_out)
    tested = tested[:: 1 + len(tested) // FITTED_EVENTS]

    levels, statistics = [], []
    for mask in masks:
        keys = keys_of(events, outcome, mask, True)
        cell, example = numbered(keys)
        context_keys = keys_of(events.take(example, axis=0), outcome, mask, False)
        context, context_example = numbered(context_keys)
        counts = plain if mask >> Field.WORD & 1 else damped
        c, n, u = _counts(np.bincount(cell, counts[0]), context, least)
        at = cell[kind[tested]]
        statistics.append([c[at], n[context[at]], u[context[at]]])
        levels.append((keys[example], context_keys[context_example], context, np.bincount(cell, counts[1])))

    all_keys, values = [], []
    weights = fit(np.array(statistics, np.float32), base[tested].astype(np.float32))
    for (keys, context_keys, context, count), (a, b, d) in zip(levels, weights):
        c, n, u = _counts(count, context, least)
        whole = n + a * u + b
        all_keys += [keys[c > 0], context_keys[n > 0]]
        values += [((c - d) / whole[context])[c > 0], ((d * u + a * u + b) / whole)[n > 0]]
    keys = np.concatenate(all_keys)
    order = keys.argsort()
    return Distribution(outcome, masks, keys[order], np.concatenate(values, dtype=np.float32)[order])


def _counts(count: NDArray[Any], context: Ints, least: float) -> tuple[NDArray[Any], ...]:
    count = count * (np.bincount(context, count) >= least)[context]
    return count, np.bincount(context, count), np.bincount(context, count > 0)


def fit(statistics: Singles, base: Singles) -> Floats:
    """Each level's likeliest a, b and d. `statistics` is by level, then c, n or u, then event."""
    free = np.tile(START, (len(statistics), 1))
    step, last = np.full(free.shape, 0.3), np.zeros(free.shape)
    for _ in range(STEPS):
        # Resilient propagation: a step grows while the gradient keeps its sign.
        sign = np.sign(_gradient(_weights(free), statistics, base) - (free - START))
        step *= np.where(sign * last > 0, 1.2, np.where(sign * last < 0, 0.5, 1))
        free, last = free + sign * step, sign
    return _weights(free)


def _weights(free: Floats) -> Floats:
    weights = np.exp(free)
    weights[:, 2] /= 1 + weights[:, 2]
    return weights


def _gradient(weights: Floats, statistics: Singles, base: Singles) -> Floats:
    """Of the log likelihood, by log a, log b and the log odds of d."""
    probability, steps = base, []
    for (c, n, u), (a, b, d) in zip(statistics, weights.tolist()):
        prior = a * u + b
        whole, by_discount = n + prior, u * probability - (c > 0)
        wider, probability = probability, (c + d * by_discount + prior * probability) / whole
        steps.append((u, (wider - probability) / whole, by_discount / whole, (d * u + prior) / whole))
    owed, gradient = 1 / np.maximum(probability, 1e-30), []
    for (u, by_prior, by_discount, left), (a, b, d) in zip(steps[::-1], weights[::-1].tolist()):
        by_prior *= owed
        gradient.append(
            [a * (by_prior * u).sum(), b * by_prior.sum(), d * (1 - d) * (by_discount * owed).sum()]
        )
        owed = owed * left
    return np.array(gradient[::-1], float)
