"""Passes over a hypergraph's edges: thinning them, and summing over its trees."""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, uint8_t

from fastpcfg.kernels.edges cimport WORD

import numpy as np


def thin(graph, const float[::1] posterior, float threshold):
    """The edges' weights, with 0 for the unlikely. Every node that can be reached keeps its best edge."""
    cdef const int32_t[::1] first_edge = graph.first_edge
    cdef const int32_t[:, ::1] edges = graph.edges
    cdef const float[::1] old = graph.weight
    result = np.zeros(len(old), np.float32)
    marks = np.zeros(len(first_edge), np.uint8)
    marks[graph.roots] = 1
    cdef float[::1] new = result
    cdef uint8_t[::1] reached = marks
    cdef Py_ssize_t n, e
    cdef float bar
    with nogil:
        for n in range(first_edge.shape[0] - 1):
            if not reached[n]:
                continue
            bar = 0
            for e in range(first_edge[n], first_edge[n + 1]):
                bar = max(bar, posterior[e])
            bar = min(bar, threshold)
            for e in range(first_edge[n], first_edge[n + 1]):
                if posterior[e] >= bar and old[e] > 0:
                    new[e] = old[e]
                    if edges[e, 0] != WORD:
                        reached[edges[e, 1]] = 1
                        reached[edges[e, 2] if edges[e, 2] >= 0 else n] = 1
    return result


def inside_outside(graph, const double[::1] scores):
    """The log of each sentence's summed weight, and each edge's posterior."""
    cdef const int32_t[::1] roots = graph.roots, first_edge = graph.first_edge
    cdef const int32_t[:, ::1] edges = graph.edges
    total_array, posterior_array = np.full(len(roots) - 1, -INFINITY), np.array(scores)
    cdef double[::1] totals = total_array, share = posterior_array
    # The last place, which is 0 in `inside`, is a unary rule's missing child.
    cdef Py_ssize_t nodes = first_edge.shape[0] - 1, n, e, s
    cdef double[::1] inside = np.zeros(nodes + 1), visits = np.zeros(nodes + 1), sums = np.ones(nodes)
    cdef double top, total
    with nogil:
        for n in range(nodes - 1, -1, -1):
            top, total = -INFINITY, 0
            for e in range(first_edge[n], first_edge[n + 1]):
                if edges[e, 0] != WORD:
                    share[e] += inside[edges[e, 1]] + inside[edges[e, 2] if edges[e, 2] >= 0 else nodes]
                top = max(top, share[e])
            for e in range(first_edge[n], first_edge[n + 1]):
                share[e] = 0 if share[e] == -INFINITY else 1 if share[e] == top else exp(share[e] - top)
                total += share[e]
            inside[n], sums[n] = top + log(total) if total > 1 else top, max(total, 1)
        for s in range(roots.shape[0] - 1):
            if roots[s] < roots[s + 1]:
                totals[s], visits[roots[s]] = inside[roots[s]], 1
        for n in range(nodes):
            for e in range(first_edge[n], first_edge[n + 1]):
                share[e] *= visits[n] / sums[n]
                if edges[e, 0] != WORD:
                    visits[edges[e, 1]] += share[e]
                    visits[edges[e, 2] if edges[e, 2] >= 0 else nodes] += share[e]
    return total_array, posterior_array
