"""A grammar's searches by name, each with its options. A search's own module loads when it is chosen."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fastpcfg.exact import searches
from fastpcfg.files import StrPath
from fastpcfg.parsing.options import Options, check_number

if TYPE_CHECKING:
    from fastpcfg.exact.engine import Engine
    from fastpcfg.exact.searches.retries import BestTrees


class SearchOptions(Options):
    """Those of `exact`, which has none."""

    is_exact: ClassVar[bool] = True

    def search(self, engine: "Engine") -> "BestTrees":
        return engine.viterbi.best_trees


class EarleyOptions(SearchOptions):
    """`exact`, but from left to right even where that is slower."""


class TwoPassOptions(SearchOptions):
    def search(self, engine: "Engine") -> "BestTrees":
        return searches.or_exact(engine, searches.two_passes(engine))


class AstarOptions(SearchOptions):
    def search(self, engine: "Engine") -> "BestTrees":
        return searches.or_exact(engine, searches.astar(engine))


class UniformCostOptions(SearchOptions):
    def search(self, engine: "Engine") -> "BestTrees":
        return searches.or_exact(engine, searches.uniform_cost(engine))


@dataclass(eq=False, repr=False)
class CoarseToFineOptions(SearchOptions):
    is_exact = False
    threshold: float = 5.75
    projection: Callable[[Hashable], Hashable] | Mapping[Hashable, Hashable] | StrPath | None = None

    def search(self, engine: "Engine") -> "BestTrees":
        check_number("threshold", self.threshold, 0)
        return searches.widening(engine, searches.CoarseToFine(engine, self.threshold, self.projection))


@dataclass(eq=False, repr=False)
class BeamOptions(SearchOptions):
    is_exact = False
    width: int = 24
    threshold: float = 6

    def search(self, engine: "Engine") -> "BestTrees":
        check_number("width", self.width, 1, int)
        check_number("threshold", self.threshold, 0)
        return searches.widening(engine, searches.Beam(engine, self.width, self.threshold))


@dataclass(eq=False, repr=False)
class BestFirstOptions(SearchOptions):
    is_exact = False
    patience: float = 10

    def search(self, engine: "Engine") -> "BestTrees":
        check_number("patience", self.patience, 1)
        return searches.or_exact(engine, searches.best_first(engine, self.patience))


# A grammar has them all, and any other kind some of them.
SEARCHES: Mapping[str, type[Options]] = {
    "exact": SearchOptions,
    "earley": EarleyOptions,
    "two-pass": TwoPassOptions,
    "astar": AstarOptions,
    "uniform-cost": UniformCostOptions,
    "coarse-to-fine": CoarseToFineOptions,
    "beam": BeamOptions,
    "best-first": BestFirstOptions,
}
