"""The `loglinear` kind of model."""

import math

import numpy as np

from fastpcfg.errors import FastpcfgError
from fastpcfg.models.loglinear.training import rules
from fastpcfg.models.loglinear.training import spans as with_spans
from fastpcfg.parallel import Progress
from fastpcfg.parsing.model import Model
from fastpcfg.trees.tree import Tree


def train(
    trees: list[Tree],
    *,
    threads: int,
    seed: int,
    progress: Progress,
    spans: bool = True,
    passes: int = with_spans.PASSES,
    variance: float = with_spans.VARIANCE,
) -> Model:
    """With the features of `spans` or of rules alone, under a Gaussian prior of this `variance`."""
    if passes < 1 or not 0 < variance < math.inf:
        raise FastpcfgError("passes must be at least 1, and variance above 0")
    if spans:
        return with_spans.train(trees, passes, variance, threads, seed, progress)
    return rules.train(trees, passes, variance, threads, np.random.default_rng(seed), progress)
