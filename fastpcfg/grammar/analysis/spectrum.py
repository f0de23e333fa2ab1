"""The spectral radius of a sparse matrix without negative entries."""

from collections.abc import Callable

import numpy as np

from fastpcfg.kernels.graphs import components

_POWER_STEPS = 500
_INVERSE_STEPS = 100


def spectral_radius(size: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> float:
    """Squeezes each strongly connected block's radius between the least and the greatest of Mx / x."""
    component = components(size, rows, columns)
    inside = component[rows] == component[columns]
    if not inside.any():
        return 0.0
    rows, columns, values = rows[inside], columns[inside], values[inside]
    nodes = np.unique(rows)
    nodes = nodes[component[nodes].argsort(kind="stable")]
    rank = np.empty(size, np.intp)
    rank[nodes] = np.arange(len(nodes))
    rows, columns = rank[rows], rank[columns]
    _, starts, block = np.unique(component[nodes], return_index=True, return_inverse=True)

    x = np.ones(len(nodes))
    for step in range(_POWER_STEPS + _INVERSE_STEPS):
        image = np.bincount(rows, values * x[columns], len(x))
        upper, lower = np.maximum.reduceat(image / x, starts), np.minimum.reduceat(image / x, starts)
        if upper.max() - lower.max() <= 1e-11 * upper.max():
            break
        if step < _POWER_STEPS:
            # The shift keeps a periodic block from oscillating.
            x = image + 0.25 * upper[block] * x
        else:
            x = _shifted_inverse(rows, columns, values, upper[block] * (1 + 1e-12))(x)
        x = np.maximum(x / np.maximum.reduceat(x, starts)[block], 1e-290)
    return float(upper.max())


def _shifted_inverse(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shifts: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Noda's iteration, for blocks such as long cycles, on which powers settle slowly."""
    from scipy.sparse import csc_array, diags_array
    from scipy.sparse.linalg import splu

    matrix = diags_array(shifts, format="csc") - csc_array((values, (rows, columns)), (len(shifts),) * 2)
    return splu(matrix, diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
