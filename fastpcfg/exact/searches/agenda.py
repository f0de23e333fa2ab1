"""The three searches on one agenda, which differ in what they take from it first."""

from functools import partial

import numpy as np

from fastpcfg.exact.context import Context
from fastpcfg.exact.engine import Engine
from fastpcfg.exact.searches import agenda_walk
from fastpcfg.exact.searches.estimates import bounding_context, likely_context, monotone_context
from fastpcfg.exact.searches.flow import Usage
from fastpcfg.exact.searches.retries import BestTrees

SMOOTHING = 1e-3


def uniform_cost(engine: Engine) -> BestTrees:
    return _search(engine, monotone_context(engine.viterbi.costs))


def astar(engine: Engine) -> BestTrees:
    return _search(engine, bounding_context(Usage(engine.viterbi.costs)))


def best_first(engine: Engine, patience: float) -> BestTrees:
    """Goes on until it has built `patience` times the items that its first tree took."""
    context = likely_context(
        Usage(engine.viterbi.costs), np.arange(engine.network.size), SMOOTHING, with_counts=True
    )
    return _search(engine, context, patience)


def _search(engine: Engine, context: Context | None, patience: float = 0) -> BestTrees:
    edges = engine.viterbi.costs.edges(closed=False)
    plan = agenda_walk.AgendaTables(engine.network, edges, engine.chart_bytes, context, patience)
    return partial(agenda_walk.best_trees, plan, engine.viterbi.graph)
