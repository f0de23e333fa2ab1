"""Searching again for the sentences on which a search has failed."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from fastpcfg.errors import LimitError
from fastpcfg.exact.engine import Engine
from fastpcfg.kernels.chart_reader import Derivation
from fastpcfg.kernels.inputs import Batch

# Takes a batch that is sorted by length, of sentences with words and without brackets.
BestTrees = Callable[[Batch], Iterable[Derivation]]


def or_exact(engine: Engine, search: BestTrees) -> BestTrees:
    """The search, with `exact` for each sentence that is too large for it or that it leaves undecided."""
    exact = engine.viterbi.best_trees

    def best_trees(batch: Batch) -> Sequence[Derivation]:
        try:
            found = list(search(batch))
        except (LimitError, MemoryError):
            if batch.size == 1:
                return exact(batch)
            half = batch.size // 2
            return [*best_trees(batch.part(0, half)), *best_trees(batch.part(half, batch.size))]
        return retried(batch, found, exact, lambda derivation: derivation.is_undecided)

    return best_trees


def widening(engine: Engine, attempt: Callable[[int, Batch], list[Derivation]]) -> BestTrees:
    """A pruned search at its own settings; if that loses every tree, at wider ones; and last `exact`."""

    def best_trees(batch: Batch) -> list[Derivation]:
        found = attempt(1, batch)
        for wider in partial(attempt, 2), engine.viterbi.best_trees:
            found = retried(batch, found, wider, lambda derivation: not derivation.logprob > -math.inf)
        return found

    return or_exact(engine, best_trees)


def retried(
    batch: Batch, found: list[Derivation], search: BestTrees, failed: Callable[[Derivation], bool]
) -> list[Derivation]:
    """Gives each sentence that has `failed` another search. The items of both count."""
    for index, first in enumerate(found):
        if failed(first):
            (found[index],) = search(batch.part(index, index + 1))
            found[index].items += first.items
    return found
