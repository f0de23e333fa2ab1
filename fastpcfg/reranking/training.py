"""Training a reranker on given lists, or together with the model that it reranks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastpcfg.arrays import Floats, Seed, ints, seed_number
from fastpcfg.errors import FastpcfgError
from fastpcfg.files import StrPath
from fastpcfg.models import kinds
from fastpcfg.parallel import Progress, no_progress
from fastpcfg.parsing.model import Model
from fastpcfg.parsing.parse import Parse
from fastpcfg.reranking.features import FeatureFunction, by_name
from fastpcfg.reranking.jackknife import jackknifed_lists
from fastpcfg.reranking.learners import LEARNERS, calibrated
from fastpcfg.reranking.model import RerankedModel, check_list_size
from fastpcfg.reranking.problem import Problem
from fastpcfg.reranking.reranker import Functions, Reranker
from fastpcfg.reranking.symbols import Symbols
from fastpcfg.trees.cleaning import words_only
from fastpcfg.trees.heads import ENGLISH, HeadRules
from fastpcfg.trees.tree import Tree

# Only the heaviest features are kept, at 18 bytes each.
MOST_FEATURES = 300_000


def train_reranker(
    trees: Iterable[Tree],
    lists: Iterable[Sequence[Parse]],
    learner: str = "svm",
    *,
    features: Functions = (),
    regularization: float = 1.0,
    heads: HeadRules = ENGLISH,
    progress: Progress = no_progress,
) -> Reranker:
    """From gold trees, and for each a list from a parser that was not trained on it."""
    _check_learner(learner, regularization)
    functions, trees = by_name(features), list(trees)
    # A tree without words keeps its place, as the lists go by position.
    trees = [stripped or tree for stripped, tree in zip(words_only(trees), trees)]
    if not trees:
        raise FastpcfgError("there are no trees to train on")
    problem = Problem.from_lists(trees, lists, heads, functions, progress)
    if len(problem.sizes):
        weights = LEARNERS[learner](problem, regularization * len(problem.sizes) ** 0.5, progress)
        weights = calibrated(problem, weights)
    else:
        weights = np.append(np.zeros(len(problem.rows)), [1, 0])
    return reranker_from(problem, weights, heads, functions)


def reranker_from(
    problem: Problem, weights: Floats, heads: HeadRules, functions: dict[str, FeatureFunction]
) -> Reranker:
    own, base = np.split(weights, [len(problem.rows)])
    kept = np.sort(np.argsort(-np.abs(own), kind="stable")[: min(MOST_FEATURES, np.count_nonzero(own))])
    rows, names = _without_unused_names(problem.rows[kept], problem.names, functions)
    return Reranker(Symbols(names, heads), rows, own[kept].astype(np.float32), base, functions)


def _without_unused_names(rows: Any, names: list[str], functions: Iterable[str]) -> tuple[Any, list[str]]:
    """Words and labels all stay, or else they would be taken for unknown ones."""
    prefixes = ("(", *(f"{name}:" for name in functions))
    used = np.array([not name.startswith(prefixes) for name in names])
    used[rows[:, 1:]] = True
    renumbered = np.column_stack([rows[:, 0], (used.cumsum() - 1)[rows[:, 1:]]])
    return ints(renumbered), [name for name, stays in zip(names, used.tolist()) if stays]


def train_reranked(
    trees: Iterable[Tree],
    kind: str = kinds.DEFAULT_KIND,
    learner: str = "svm",
    *,
    k: int = 20,
    folds: int = 5,
    features: Functions = (),
    regularization: float = 1.0,
    heads: HeadRules = ENGLISH,
    threads: int = 1,
    seed: Seed = 0,
    progress: Progress = no_progress,
    checkpoint: StrPath | None = None,
    **options: Any,
) -> RerankedModel:
    """A model of the given kind and `options`, and a reranker of its k best trees.

    It trains that kind once for each fold, and once more on all the trees. The file `checkpoint` keeps
    the folds' lists, which serve any learner and any features.
    """
    _check_learner(learner, regularization)
    check_list_size(k)
    seed = seed_number(seed)
    kinds.trained_kind(kind).check_options(options)
    functions, trees = by_name(features), [tree for tree in words_only(trees) if tree is not None]
    if not 2 <= folds <= len(trees):
        raise FastpcfgError(f"folds must be from 2 to the number of trees, {len(trees):,}, and not {folds}")

    def train(part: list[Tree], report: Progress = no_progress) -> Model:
        return kinds.train(part, kind, threads, seed, report, **options)

    settings = [kind, seed, repr(sorted(options.items()))]
    lists = jackknifed_lists(trees, train, folds, k, threads, progress, checkpoint, settings)
    # The lists have been text, and so their labels are strings whatever these were.
    reranker = train_reranker(
        (Tree.from_string(str(tree)) for tree in trees),
        lists,
        learner,
        features=functions,
        regularization=regularization,
        heads=heads,
        progress=progress,
    )
    return RerankedModel(train(trees, progress), reranker, k)


def _check_learner(learner: str, regularization: float) -> None:
    if learner not in LEARNERS:
        raise FastpcfgError(f"{learner!r} is not a learner; choose from {', '.join(LEARNERS)}")
    if not 0 < regularization < math.inf:
        raise FastpcfgError(f"regularization must be above 0, not {regularization}")
