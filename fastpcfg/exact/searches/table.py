"""The searches by name, their options, and the sentences that each leaves to `exact`."""

import inspect
import math
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastpcfg.errors import FastpcfgError
from fastpcfg.exact.semirings import Derivation
from fastpcfg.kernels.inputs import Batch
from fastpcfg.parsing.model import Search, check_search_options
from fastpcfg.parsing.parse import Parse
from fastpcfg.parsing.sentence import Sentence

if TYPE_CHECKING:
    from fastpcfg.exact.model import GrammarModel

# Takes a batch that is sorted by length, of sentences with words and without brackets.
BestTrees = Callable[[Batch], Sequence[Derivation]]

# Each function takes the model and the search's options, and gives its BestTrees.
BUILDERS = {
    "two-pass": ("two_pass", "TwoPass"),
    "astar": ("agenda", "astar"),
    "uniform-cost": ("agenda", "uniform_cost"),
    "coarse-to-fine": ("pruned", "CoarseToFine"),
    "beam": ("pruned", "Beam"),
    "best-first": ("agenda", "best_first"),
}


def build_search(model: "GrammarModel", name: str, options: dict[str, Any]) -> Search:
    module, attribute = BUILDERS[name]
    build = getattr(import_module(f"{__package__}.{module}"), attribute)
    check_search_options(name, options, list(inspect.signature(build).parameters)[1:])
    own, exact = build(model, **options), model.viterbi.best_trees

    def best_trees(batch: Batch) -> Sequence[Derivation]:
        try:
            found = list(own(batch))
        except MemoryError:
            if batch.size == 1:
                return exact(batch)
            half = batch.size // 2
            return [*best_trees(batch.part(0, half)), *best_trees(batch.part(half, batch.size))]
        return retried(batch, found, exact, math.isnan)

    def search(sentences: Sequence[Sentence]) -> list[Parse]:
        suited = [bool(sentence.tokens) and not sentence.brackets for sentence in sentences]
        if all(suited):
            return model.parse_with(best_trees, sentences)
        return [model.parse_with(best_trees if ok else exact, [one])[0] for ok, one in zip(suited, sentences)]

    return search


def retried(
    batch: Batch, found: list[Derivation], best_trees: BestTrees, failed: Callable[[float], bool]
) -> list[Derivation]:
    """Gives each sentence whose log probability has `failed` another search. The items of both count."""
    for index, (logprob, _, _, items) in enumerate(found):
        if failed(logprob):
            logprob, codes, entries, more = best_trees(batch.part(index, index + 1))[0]
            found[index] = logprob, codes, entries, items + more
    return found


def check_number(name: str, value: Any, least: float, kind: Any = int | float) -> None:
    if not (isinstance(value, kind) and least <= value < math.inf):
        noun = "whole number" if kind is int else "finite number"
        raise FastpcfgError(f"{name} must be a {noun} of at least {least}, not {value!r}")
