"""Training a log-linear grammar with surface features, on pruned forests."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fastpcfg.arrays import Integers, Singles, owners
from fastpcfg.errors import LimitError
from fastpcfg.forest.coarse import Pruning
from fastpcfg.forest.decoder import BEST, chart_batches
from fastpcfg.forest.hypergraph import STAY, WORD, Hypergraph
from fastpcfg.forest.skeleton import Skeleton
from fastpcfg.forest.walks import inside_outside
from fastpcfg.models.latent.training.network import Examples
from fastpcfg.models.loglinear.decoder import prune
from fastpcfg.models.loglinear.feature_sums import descend
from fastpcfg.models.loglinear.features import EdgeFeatures
from fastpcfg.models.loglinear.model import LogLinearModel
from fastpcfg.models.loglinear.pruner import Pruner
from fastpcfg.models.loglinear.surface import Surface
from fastpcfg.models.loglinear.training.pruner import table_size, train_pruner
from fastpcfg.parallel import Progress, ordered_map
from fastpcfg.parsing.sentence import Sentence
from fastpcfg.training.binarized_treebank import BinarizedTreebank
from fastpcfg.training.flat_treebank import FlatTreebank
from fastpcfg.training.privacy import masked
from fastpcfg.trees.tree import Tree

PASSES = 3
VARIANCE = 0.2
FOLDS = 2
RATE = 0.15
FIRST_SQUARE = 1.0
# The steps in a pass. A small treebank is gone through several times for one.
STEPS = 160
LEAST_STEPS = 8
AVERAGED_EVERY = 4
TABLE_BITS = 22


@dataclass(frozen=True)
class Lesson:
    """Some sentences' forest, and each edge's share in the trees of it that are nearest to the gold ones."""

    forest: Hypergraph
    surface: Surface
    target: Singles

    def add_gradient(self, skeleton: Skeleton, weights: Singles, gradient: Singles) -> float:
        """Returns minus the conditional log likelihood."""
        # A copy, so that what the forest caches is not kept.
        features = EdgeFeatures(replace(self.forest), self.surface, skeleton, len(weights))
        scores = features.scores(weights)
        totals, posterior = inside_outside(self.forest, scores)
        features.add_gradient(gradient, posterior - self.target)
        chosen = self.target > 0
        return float(totals[totals > -np.inf].sum() - self.target[chosen] @ scores[chosen])


def nearest_to_gold(forest: Hypergraph, gold: Hypergraph, skeleton: Skeleton) -> Singles:
    """Each edge's posterior among the trees with the most gold rules and labels, less wrong ones."""
    label, rule = map(np.isin, _anchored(forest, skeleton), _anchored(gold, skeleton))
    gain = np.where(forest.rule == STAY, 0, np.where(rule, 1, np.where(label, -0.25, -1)))
    return inside_outside(forest, 25 * gain)[1].astype(np.float32)


def _anchored(forest: Hypergraph, skeleton: Skeleton) -> Iterator[Integers]:
    """For each edge, a number for its span and its label; then one for its span and its rule."""
    head, rule, sentence = forest.head, forest.rule, owners(forest.roots)[forest.head]
    root = forest.roots[sentence]
    start, end = forest.start[head] - forest.start[root], forest.end[head] - forest.start[root]
    span = (sentence.astype(np.int64) << 24 | start << 12 | end) << 24
    yield span + forest.symbol[head]
    yield span + np.where(rule == WORD, len(skeleton.left) + forest.symbol[head], rule)


def lessons(
    treebank: BinarizedTreebank, pruner: Pruner, sentences: list[Sentence], first: int
) -> Iterator[Lesson]:
    """For sentences that are the treebank's from `first` on. One that is too long for a chart is left out."""
    parts = treebank.skeleton, treebank.lexicon, pruner
    for batch in chart_batches(sentences):
        # Gold trees are cut from the treebank as one run.
        for run in np.split(batch, np.flatnonzero(np.diff(batch) > 1) + 1):
            with suppress(LimitError):
                forest, _, surface = prune(*parts, [sentences[at] for at in run], Pruning.of(BEST))
                gold = treebank.section(first + run[0], first + run[-1] + 1)
                yield Lesson(replace(forest), surface, nearest_to_gold(forest, gold, treebank.skeleton))


def train(
    trees: list[Tree], passes: int, variance: float, threads: int, seed: int, progress: Progress
) -> LogLinearModel:
    """A pruner is too sure of its own training trees, so each fold's forests come from the others' pruner."""
    FlatTreebank.from_trees(trees)  # before shuffling, so that a faulty tree is reported by its own number
    random = np.random.default_rng(seed)
    trees = [trees[at] for at in random.permutation(len(trees))]
    flat = FlatTreebank.from_trees(trees)
    treebank = BinarizedTreebank.from_flat(flat)
    examples, size = Examples.from_treebank(flat, treebank), len(trees)
    sentences = [Sentence([masked(str(word)) for word in tree.leaves()]) for tree in trees]
    folds = min(FOLDS, size)

    def prepare(fold: int) -> tuple[Pruner, list[Lesson]]:
        first, stop = size * fold // folds, size * (fold + 1) // folds
        others = np.r_[0:first, stop:size] if folds > 1 else np.arange(size)
        pruner = train_pruner(examples, treebank.skeleton, others, np.random.default_rng([seed, fold]))
        return pruner, list(lessons(treebank, pruner, sentences[first:stop], first))

    pruners, course = [], []
    progress("pruning", 0, folds)
    for pruner, more in ordered_map(prepare, range(folds), threads):
        pruners.append(vars(pruner).values())
        course += more
        progress("pruning", len(pruners), folds)
    mean = Pruner(*(np.mean(tables, axis=0) for tables in zip(*pruners)))
    weights = _fit(
        table_size(64 * len(examples.tags), TABLE_BITS),
        course,
        treebank.skeleton,
        passes,
        variance,
        random,
        progress,
    )
    # Rounded as it will be saved.
    return LogLinearModel.from_archive(
        LogLinearModel(treebank.skeleton, treebank.lexicon, mean, weights).to_archive()
    )


def _fit(
    size: int,
    course: list[Lesson],
    skeleton: Skeleton,
    passes: int,
    variance: float,
    random: np.random.Generator,
    progress: Progress,
) -> Singles:
    """AdaGrad's mean weights over the last two thirds of its steps."""
    weights = np.zeros(size, np.float32)
    gradient, squares = np.zeros_like(weights), np.full_like(weights, FIRST_SQUARE)
    total, terms = np.zeros_like(weights), 0
    steps = min(len(course), STEPS) or 1
    passes *= -(-LEAST_STEPS // steps)
    for number in range(passes):
        for step, chosen in enumerate(np.array_split(random.permutation(len(course)), steps), number * steps):
            progress("training", step, passes * steps)
            for index in chosen:
                course[index].add_gradient(skeleton, weights, gradient)
            descend(weights, squares, gradient, RATE, 1 / (variance * steps))
            if 3 * step >= passes * steps and step % AVERAGED_EVERY == 0:
                total, terms = total + weights, terms + 1
    return total / np.float32(terms)
