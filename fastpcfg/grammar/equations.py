"""Sums over all the finite trees of each symbol."""

import numpy as np

from fastpcfg.arrays import owners
from fastpcfg.grammar.analysis.spectrum import spectral_radius
from fastpcfg.grammar.fixed_point import System
from fastpcfg.grammar.rules import take_rules, without_terminals
from fastpcfg.kernels.graphs import components, group, productive_rules


def least_solution(
    n_symbols: int, lhs: np.ndarray, offsets: np.ndarray, rhs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The least Z with Z[A] = sum over A's rules of weight * product of Z[child]; inf where there is none.

    Terminals, the negative values in `rhs`, count 1.
    """
    lhs, offsets, rhs = (np.ascontiguousarray(array, np.int32) for array in (lhs, offsets, rhs))
    weights = np.asarray(weights, np.float64)
    live = productive_rules(n_symbols, lhs, offsets, rhs, weights > 0)
    lhs, weights = lhs[live], weights[live]
    offsets, rhs = without_terminals(*take_rules(offsets, rhs, live))
    component = components(n_symbols, lhs[owners(offsets)], rhs)
    bounds, by_component = group(int(component.max(initial=-1)) + 1, component)
    rank = np.empty(n_symbols, np.int32)
    rank[by_component] = np.arange(n_symbols)
    first_term, order = group(n_symbols, rank[lhs])
    offsets, rhs = take_rules(offsets, rhs, order)
    return System(first_term, offsets, rank[rhs], weights[order], _solve_sparse).solve(bounds)[rank]


def _solve_sparse(
    row_starts: np.ndarray, columns: np.ndarray, slopes: np.ndarray, x: np.ndarray, step: np.ndarray
) -> bool:
    """Divides `step` by I - Jacobian in place, unless the Jacobian's spectral radius reaches 1."""
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import gmres, splu

    size = len(x)
    rows, inside = owners(row_starts), (columns >= 0) & (slopes > 0)
    rows, columns = rows[inside], columns[inside]
    scale = np.where(x > 0, x, 1.0)
    with np.errstate(all="ignore"):
        entries = slopes[inside] * scale[columns] / scale[rows]
        matrix = eye_array(size, format="csc") - csc_array((entries, (rows, columns)), (size, size))
        sides = np.array([step / scale, np.ones(size)])
        # A well-connected grammar fills in a factorization but suits GMRES; a long cycle is the reverse.
        answers = np.array([gmres(matrix, side, rtol=1e-7, restart=60, maxiter=3)[0] for side in sides])
        # Close to singular, rounding allows no more, and Newton's next step makes up the rest.
        solved = (abs(answers @ matrix.T - sides).max(axis=1) <= 1e-3 * abs(sides).max(axis=1)).all()
    if not solved:
        if not np.isfinite(entries).all() or spectral_radius(size, rows, columns, entries) > 1 - 1e-11:
            return False
        try:
            answers = splu(matrix).solve(sides.T).T
        except RuntimeError:
            return False
    step[:] = answers[0] * scale
    return bool(0 < answers[1].min() <= answers[1].max() < 1e15)
