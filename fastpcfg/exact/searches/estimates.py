"""Tables of what lies outside an item, made once for a grammar: bounds for exact searches, or guesses."""

import numpy as np

from fastpcfg.arrays import Floats, ints
from fastpcfg.exact.context import Context
from fastpcfg.exact.searches.flow import RAREST, Flow, Usage
from fastpcfg.grammar.compile.closures import Costs
from fastpcfg.kernels.graphs import components, sweep
from fastpcfg.kernels.inputs import GRID

# What a word's charge stays below its limit, which is known only to a solver's tolerance.
MARGIN = 2.0**-7
HIGHEST_CHARGE = 30


def likely_context(usage: Usage, nodes: np.ndarray, smoothing: float, with_counts: bool = False) -> Context:
    """Guesses for these nodes, in this order: how much better than the average each fits each neighbour.

    With `with_counts`, this is the boundary estimate of Caraballo and Charniak (1998).
    """
    network, column = usage.network, usage.column
    leaf_counts, counts = usage.counts[network.leaves], usage.counts[nodes, None]
    tables = []
    for table in usage.flow.beside(column, np.ones(len(column))):
        table = table[nodes]
        usual = table.sum(axis=0) + RAREST
        tables.append(-np.log(table / (usual / usual.sum() * counts) + smoothing))
    if with_counts:
        tables[0] -= np.log(counts)
    leaf_cost = np.log(usage.leaf_mass * leaf_counts.sum() / leaf_counts)
    return Context(tables[0], tables[1], column, _on_grid(leaf_cost), network.leaves.start)


def monotone_context(costs: Costs) -> Context | None:
    """Where some cost is negative, one under which no item comes before its parts, and that says no more."""
    network = costs.network
    if min(costs.whole.min(initial=0), -np.log(network.rules.lexical_weight.max(initial=1))) >= 0:
        return None
    charges = np.full(len(network.leaves), _common_charge(costs))
    inside = _least_inside(costs, charges)
    root = np.nan_to_num(inside[network.grammar.start_id], posinf=0)
    table = np.where(inside < np.inf, root - inside, np.inf)[:, None].repeat(2, axis=1)
    return Context(table, table, ints([0] * len(charges)), charges, network.leaves.start)


def bounding_context(usage: Usage) -> Context:
    """The least that any tree costs outside each node, given a neighbour and less its words' charges.

    A tag's charge is a cost of the rules that every use of the tag must bring with it. Moving it from
    the rules to the words lets the bound grow with the number and the kind of the words outside.
    """
    network, charges = usage.network, _best_charges(usage)
    flow = Flow(usage.costs, *usage.edges, _least_inside(usage.costs, charges), summing=False)
    return Context(*flow.beside(usage.column, -charges), usage.column, charges, network.leaves.start)


def _on_grid(costs: Floats) -> Floats:
    return np.floor(costs * GRID) / GRID


def _through_sums(costs: Costs, least: Floats) -> Floats:
    edges = costs.edges(closed=False)
    edges = edges.take(components(len(least), edges.parent, edges.child)[edges.parent].argsort(kind="stable"))
    while not np.array_equal(least, lowered := sweep(least.copy(), *edges)):
        least = lowered
    return least


def _common_charge(costs: Costs) -> float:
    """The least cost of joining two items, which a tree pays for each word but one."""
    network = costs.network
    least = np.full(network.size, np.inf)
    least[network.leaves.start : network.products.stop] = 0
    least = _through_sums(costs, least)
    return float((least[network.left] + least[network.right]).min(initial=HIGHEST_CHARGE))


def _least_inside(costs: Costs, charges: Floats) -> Floats:
    """Each node's least cost over any words, less their charges."""
    network, products = costs.network, slice(costs.network.products.start, costs.network.products.stop)
    least = np.full(network.size, np.inf)
    least[network.leaves] = -charges
    while True:
        least = _through_sums(costs, least)
        joined = least[network.left] + least[network.right]
        if (joined >= least[products]).all():
            return least
        least[products] = joined


def _best_charges(usage: Usage) -> Floats:
    """The charges that are highest on average and let no tree gain by growing: a linear program.

    Its unknowns are lower bounds on the nodes' least inside costs, which for leaves are minus the charges.
    """
    from scipy.optimize import linprog
    from scipy.sparse import eye_array

    network, (parent, child, cost) = usage.network, usage.edges
    common, leaves = _common_charge(usage.costs), network.leaves
    node = eye_array(network.size, format="csr")
    operands = np.arange(network.size).repeat(2).reshape(-1, 2)
    operands[network.products] = np.column_stack((network.left, network.right))
    below = node[operands[child, 0]] + node[operands[child, 1]].multiply(
        np.isin(child, network.products)[:, None]
    )
    frequency = np.zeros(network.size)
    frequency[leaves] = usage.counts[leaves] / max(usage.counts[leaves].sum(), RAREST)
    bounds = np.tile([-np.inf, np.inf], (network.size, 1))
    bounds[leaves] = -HIGHEST_CHARGE, -common
    solved = linprog(frequency, node[parent] - below, cost, bounds=bounds, method="highs-ds")
    return _on_grid(-solved.x[leaves] - MARGIN) if solved.success else np.full(len(leaves), common)
