"""Whether two parsers differ by more than the luck of the test set."""

from typing import NamedTuple

import numpy as np

from fastpcfg.arrays import Seed, seed_number
from fastpcfg.errors import FastpcfgError
from fastpcfg.evaluation.parseval import Scores


class Bootstrap(NamedTuple):
    difference: float  # the first parser's F1 minus the second's
    interval: tuple[float, float]  # the middle 95% of the resampled differences
    p_value: float  # two-sided
    samples: int


def paired_bootstrap(first: Scores, second: Scores, samples: int = 10_000, seed: Seed = 0) -> Bootstrap:
    """Draws test sets from the sentences with replacement, and scores both parsers on each."""
    if [(row.length, row.gold) for row in first.sentences] != [
        (row.length, row.gold) for row in second.sentences
    ]:
        raise FastpcfgError("a paired test needs two parsers' scores on the same gold trees")
    if samples < 1:
        raise FastpcfgError("a bootstrap needs at least one sample")
    counts = np.array(
        [
            (one.matched, other.matched, one.gold + one.test, other.gold + other.test)
            for one, other in zip(first.sentences, second.sentences)
        ],
        float,
    )
    size = len(counts)
    random = np.random.default_rng(seed_number(seed))
    totals = np.array(
        [np.bincount(random.integers(size, size=size), minlength=size) @ counts for _ in range(samples)]
    )
    f1 = np.divide(200 * totals[:, :2], totals[:, 2:], np.full((samples, 2), 100.0), where=totals[:, 2:] > 0)
    differences = f1[:, 0] - f1[:, 1]
    observed = first.f1 - second.f1
    # Resampled differences centre on the observed one. Shifted to zero, they show what luck alone does.
    as_extreme = int(np.count_nonzero(np.abs(differences - observed) >= abs(observed) - 1e-9))
    low, high = np.percentile(differences, [2.5, 97.5]).tolist()
    return Bootstrap(observed, (low, high), (as_extreme + 1) / (samples + 1), samples)
