"""Variational Bayes with a Dirichlet prior on each symbol's rules (Kurihara and Sato 2006)."""

import numpy as np
from scipy.special import digamma, gammaln

from fastpcfg.arrays import Flags, Floats
from fastpcfg.grammar.analysis.estimation import free_mass, free_totals
from fastpcfg.grammar.table import RuleTable

# A count of 0.001 would weigh exp(-1000), which is 0 as a float, and could cost a sentence all its trees.
LEAST_WEIGHT = 1e-50


def mean_field_weights(
    grammar: RuleTable, counts: Floats, prior: Floats, frozen: Flags
) -> tuple[Floats, float | None]:
    """The exponential of each rule's expected log probability, and what the bound is below the likelihood.

    The second is None unless the prior is proper. A symbol whose free rules have neither counts nor
    pseudo-counts keeps its weights, as frozen rules do.
    """
    posterior = counts + prior
    totals, mass = free_totals(grammar, posterior, frozen), free_mass(grammar, frozen)
    weights = np.where(frozen | (totals == 0), grammar.weights, 0)
    used = ~frozen & (posterior > 0)
    logs = np.maximum(digamma(posterior[used]) - digamma(totals[used]), np.log(LEAST_WEIGHT))
    weights[used] = np.exp(logs) * mass[used]
    if (prior[~frozen & (grammar.weights > 0)] == 0).any():
        return weights, None
    lhs = grammar.lhs[used]
    return weights, _log_beta(lhs, prior[used]) - _log_beta(lhs, posterior[used]) + float(counts[used] @ logs)


def _log_beta(lhs: np.ndarray, parameters: Floats) -> float:
    """The log of the product of the symbols' Dirichlet normalizers."""
    totals = np.bincount(lhs, parameters)
    return float(gammaln(parameters).sum() - gammaln(totals[totals > 0]).sum())
