"""The three searches on one agenda, which differ in what they take from it first."""

from functools import partial

import numpy as np

from fastpcfg import limits
from fastpcfg.arrays import ints
from fastpcfg.exact.context import Context
from fastpcfg.exact.model import GrammarModel
from fastpcfg.exact.searches import agenda_walk
from fastpcfg.exact.searches.estimates import bounding_context, likely_context, monotone_context
from fastpcfg.exact.searches.flow import Usage
from fastpcfg.exact.searches.table import BestTrees, check_number

SMOOTHING = 1e-3


def uniform_cost(model: GrammarModel) -> BestTrees:
    return _search(model, monotone_context(model.viterbi.costs))


def astar(model: GrammarModel) -> BestTrees:
    return _search(model, bounding_context(Usage(model.viterbi.costs)))


def best_first(model: GrammarModel, patience: float = 10) -> BestTrees:
    """Goes on until it has built `patience` times the items that its first tree took."""
    check_number("patience", patience, 1)
    one_class = ints([0] * model.network.size)
    context = likely_context(
        Usage(model.viterbi.costs), np.arange(model.network.size), one_class, SMOOTHING, with_counts=True
    )
    return _search(model, context, patience)


def _search(model: GrammarModel, context: Context | None, patience: float = 0) -> BestTrees:
    edges = model.viterbi.costs.edges(closed=False)
    plan = agenda_walk.AgendaTables(model.network, edges, limits.CHART_BYTES, context, patience)
    return partial(agenda_walk.best_trees, plan, model.viterbi.graph)  # type: ignore[return-value]
