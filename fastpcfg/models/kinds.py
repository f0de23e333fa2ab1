"""The kinds of model that can be trained."""

import inspect
from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

from fastpcfg.errors import FastpcfgError, UnsupportedError
from fastpcfg.parallel import Executor, Progress, no_progress
from fastpcfg.trees.cleaning import words_only

if TYPE_CHECKING:
    from fastpcfg.parsing.model import Model
    from fastpcfg.trees.tree import Tree

# Each module has `train(trees, *, threads, seed, progress, ...)`. One that can resume a killed
# run also takes `checkpoint`, the path of a file to keep its state in. One that can work on a
# cluster takes `executor`.
KINDS = {
    "plain": "fastpcfg.models.plain",
    "markov": "fastpcfg.models.markov.training",
    "latent": "fastpcfg.models.latent.training.product",
    "left-corner": "fastpcfg.models.left_corner.training",
    "lexicalized": "fastpcfg.models.lexicalized.training.estimation",
    "loglinear": "fastpcfg.models.loglinear.training.variants",
    "combined": "fastpcfg.models.combined.training",
    "tig": "fastpcfg.models.tig.training",
}
DEFAULT_KIND = "latent"

_COMMON = ("trees", "threads", "seed", "progress", "executor")


def options_of(kind: str) -> dict[str, type]:
    """The options that are this kind's own, and the type that each takes from a command line."""
    if kind not in KINDS:
        raise FastpcfgError(f"{kind!r} is not a kind of model; choose from {', '.join(KINDS)}")
    parameters = inspect.signature(import_module(KINDS[kind]).train).parameters
    return {name: _simple_type(parameters[name].annotation) for name in parameters if name not in _COMMON}


def _simple_type(annotation: Any) -> type:
    choices = get_args(annotation) or (annotation,)
    return next((kind for kind in (bool, float, int) if kind in choices), str)


def check_options(kind: str, names: Iterable[str]) -> None:
    known = options_of(kind)
    for name in names:
        if name not in known:
            raise FastpcfgError(f"a {kind} model has no option {name!r}; it has {', '.join(known) or 'none'}")


def check_takes_executor(kind: str) -> None:
    if "executor" not in inspect.signature(import_module(KINDS[kind]).train).parameters:
        raise UnsupportedError(f"a {kind} model trains in one process; a latent model can use a cluster")


def train(
    trees: Iterable["Tree"],
    kind: str = DEFAULT_KIND,
    threads: int = 1,
    seed: int = 0,
    progress: Progress = no_progress,
    executor: Executor | None = None,
    **options: Any,
) -> "Model":
    """A model of the given kind, from trees with a tag over every word. Empty elements are removed."""
    check_options(kind, options)
    if executor is not None:
        check_takes_executor(kind)
        options["executor"] = executor
    trees = [tree for tree in words_only(trees) if tree is not None]
    if not trees:
        raise FastpcfgError("there are no trees to train on")
    return import_module(KINDS[kind]).train(trees, threads=threads, seed=seed, progress=progress, **options)
