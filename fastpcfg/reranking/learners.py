"""Three ways to weigh the features of a Problem. Each returns their weights, and then the base scores'."""

from collections.abc import Callable
from itertools import count

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from fastpcfg.arrays import Floats
from fastpcfg.parallel import Progress
from fastpcfg.reranking.features import BASE_SCORES
from fastpcfg.reranking.problem import Problem

# From the trees' scores to a loss and its slope in each.
Loss = Callable[[Problem, Floats], tuple[float, Floats]]

# Penalties are inverse variances. These and the smoothing are multiplied by the root of the number of lists.
LOGLINEAR_PENALTY = 0.22
SVM_PENALTY = 0.075  # and this by the pairs in a list
SMOOTHING = 0.8
BASE_PENALTY = 0.1
# In the log-linear model's training, each wrong bracket adds this to a tree's score.
MARGIN = 0.5
ITERATIONS = 100
TOLERANCE = 2e-4

SWEEPS = 11
SHORTLIST = 30_000
SHRINKAGE = 0.11


def log_loss(problem: Problem, scores: Floats, margin: float = MARGIN) -> tuple[float, Floats]:
    """Minus the log probability of each list's best trees."""
    loss, slopes = 0.0, np.zeros(len(scores))
    everything, best = scores + margin * problem.errors, np.where(problem.errors == 0, scores, -np.inf)
    for sign, logits in (1, everything), (-1, best):
        top = problem.spread(np.maximum, logits)
        weights = np.exp(logits - top)
        total = problem.spread(np.add, weights)
        loss += sign * (top[problem.starts] + np.log(total[problem.starts])).sum()
        slopes += sign * weights / total
    return loss, slopes


def hinge_loss(problem: Problem, scores: Floats) -> tuple[float, Floats]:
    """Each tree should lead each worse one by the root of their gap in errors. The hinge is rounded off."""
    better, worse, gaps = problem.pairs
    slack = np.maximum(np.sqrt(gaps) + scores[worse] - scores[better], 0)
    slopes = np.minimum(slack, 1)
    by_tree = np.bincount(worse, slopes, len(scores)) - np.bincount(better, slopes, len(scores))
    return float(slopes @ (slack - slopes / 2)), by_tree.astype(float)


def objective(problem: Problem, loss: Loss, penalty: float, weights: Floats) -> tuple[float, Floats]:
    """The loss with a Gaussian prior, and its gradient."""
    value, slopes = loss(problem, problem.scores(weights))
    pull = penalty * weights
    pull[-len(BASE_SCORES) :] = BASE_PENALTY * weights[-len(BASE_SCORES) :]
    return value + float(pull @ weights) / 2, problem.gradient(slopes) + pull


def _minimize(problem: Problem, loss: Loss, curvature: float, penalty: float, progress: Progress) -> Floats:
    """`curvature` guesses the loss's own, so as to scale the weights: L-BFGS then needs fewer steps."""
    squares = (np.ones(len(problem.base), np.float32) @ problem.values.power(2)) @ problem.members
    scale = (np.append(squares, np.square(problem.base).sum(0)) * curvature + penalty) ** -0.5
    steps = count(1)

    def scaled(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(problem, loss, penalty, point * scale)
        return value, gradient * scale

    result = minimize(
        scaled,
        np.zeros(len(scale)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": ITERATIONS, "ftol": TOLERANCE, "maxcor": 5},
        callback=lambda _: progress("learning", next(steps), 0),
    )
    return result.x * scale


def loglinear(problem: Problem, strength: float, progress: Progress) -> Floats:
    """A Markov random field over each list, by conditional likelihood with a Gaussian prior."""
    return _minimize(problem, log_loss, 0.01, LOGLINEAR_PENALTY * strength, progress)


def svm(problem: Problem, strength: float, progress: Progress) -> Floats:
    """A ranking SVM on all pairs of trees in a list, solved in the primal."""
    pairs = float(np.mean(problem.sizes * (problem.sizes - 1))) / 2
    return _minimize(problem, hinge_loss, 0.1, SVM_PENALTY * pairs * strength, progress)


def boosting(problem: Problem, strength: float, progress: Progress) -> Floats:
    """Collins (2000): each round changes one weight, so as to lower an exponential loss.

    A pair is the parser's own choice and a better or a worse tree, and costs their gap in errors times
    exp(-margin). The gains of all features are found once a sweep, and rounds then go through the best.
    """
    is_first = np.bincount(problem.starts, minlength=len(problem.errors)) > 0
    chosen = is_first[problem.pairs[0]] | is_first[problem.pairs[1]]
    better, worse, costs = (column[chosen] for column in problem.pairs)
    by_pattern = (problem.values[better] - problem.values[worse]).T.tocsr()
    ahead, behind, by_feature = by_pattern.maximum(0), -by_pattern.minimum(0), problem.members.T.tocsr()
    leads, smoothing = (problem.base[better] - problem.base[worse]).T.copy(), SMOOTHING * strength
    weights, base_weights = np.zeros(by_feature.shape[0]), np.zeros(len(leads))
    for sweep in range(SWEEPS):
        progress("learning", sweep, SWEEPS)
        for column in [*range(len(leads))] * 5:
            step, costs = _round(costs, leads[column], smoothing, 1)
            base_weights[column] += step
        right, wrong = (by_feature @ (side @ costs.astype(np.float32)) for side in (ahead, behind))
        gains = np.abs(np.sqrt(right + smoothing) - np.sqrt(wrong + smoothing))
        shortlist = np.argsort(-gains, kind="stable")[: min(SHORTLIST, np.count_nonzero(gains))]
        columns = by_feature[shortlist] @ by_pattern
        for feature, start, end in zip(shortlist.tolist(), columns.indptr, columns.indptr[1:]):
            pairs = columns.indices[start:end]
            step, costs[pairs] = _round(costs[pairs], columns.data[start:end], smoothing, SHRINKAGE)
            weights[feature] += step
    return np.append(weights, base_weights)


def _round(costs: Floats, values: Floats, smoothing: float, shrinkage: float) -> tuple[float, Floats]:
    """Collins's step if the values are 1 or -1, and the new costs. Other values may need a shorter step."""
    pull = costs * values
    net, total, curvature = pull.sum(), np.abs(pull).sum(), pull @ values
    if curvature > 0:
        odds = (total + net + 2 * smoothing) / (max(total - net, 0) + 2 * smoothing)
        step = shrinkage * np.log(odds) * total / (2 * curvature)
        for _ in range(8):
            after = costs * np.exp(np.minimum(-step * values, 50), dtype=float)
            if after.sum() <= costs.sum():
                return step, after
            step /= 4
    return 0.0, costs


def calibrated(problem: Problem, weights: Floats) -> Floats:
    """The same order of trees, on the scale at which a softmax best predicts each list's best."""
    scores = problem.scores(weights)
    result = minimize_scalar(
        lambda scale: log_loss(problem, scale * scores, 0)[0],
        bounds=(0.1, 20),
        method="bounded",
        options={"xatol": 0.01},
    )
    return weights * result.x


LEARNERS = {"loglinear": loglinear, "svm": svm, "boosting": boosting}
