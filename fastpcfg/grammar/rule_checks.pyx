"""The checks that every grammar's arrays pass, quick for five rules and for a million."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcmp

import numpy as np


def indices_fit(
    int n_symbols, int n_terminals, const int[::1] lhs, const int[::1] offsets, const int[::1] rhs
):
    cdef Py_ssize_t i, n_rules = lhs.shape[0]
    if offsets.shape[0] != n_rules + 1 or offsets[0] != 0 or offsets[n_rules] != rhs.shape[0]:
        return False
    for i in range(n_rules):
        if not 0 <= lhs[i] < n_symbols or offsets[i] > offsets[i + 1]:
            return False
    for i in range(rhs.shape[0]):
        if not -n_terminals <= rhs[i] < n_symbols:
            return False
    return True


def first_bad_weight(const double[::1] weights):
    """The first rule whose weight is negative, infinite or not a number, or -1."""
    cdef Py_ssize_t rule
    for rule in range(weights.shape[0]):
        if not 0 <= weights[rule] < INFINITY:
            return rule
    return -1


def first_improper(int n_symbols, const int[::1] lhs, const double[::1] weights, double tolerance):
    """The first left side whose weights' sum is not within `tolerance` of 1, or -1."""
    cdef double[::1] totals = np.zeros(n_symbols)
    cdef Py_ssize_t rule
    for rule in range(lhs.shape[0]):
        totals[lhs[rule]] += weights[rule]
    for rule in range(lhs.shape[0]):
        if fabs(totals[lhs[rule]] - 1) >= tolerance:
            return lhs[rule]
    return -1


def first_copies(const int[::1] lhs, const int[::1] offsets, const int[::1] rhs):
    """For each rule, the first that has the same two sides; or None if all rules differ."""
    cdef size_t slot, mask = (4 << int(lhs.shape[0]).bit_length()) // 2 - 1
    cdef int[::1] table = np.zeros(mask + 1, np.int32)
    result = np.empty(lhs.shape[0], np.int32)
    cdef int[::1] first = result
    cdef unsigned long long code
    cdef int rule, other, place, length
    cdef bint repeats = False
    for rule in range(lhs.shape[0]):
        length = offsets[rule + 1] - offsets[rule]
        code = (lhs[rule] + 1ULL) * 0x9E3779B97F4A7C15ULL
        for place in range(offsets[rule], offsets[rule + 1]):
            code = ((code ^ (code >> 29)) + <unsigned int>rhs[place]) * 0x9E3779B97F4A7C15ULL
        slot = (code >> 32) & mask
        while table[slot]:
            other = table[slot] - 1
            if lhs[other] == lhs[rule] and offsets[other + 1] - offsets[other] == length and (
                length == 0 or not memcmp(&rhs[offsets[other]], &rhs[offsets[rule]], length * sizeof(int))
            ):
                repeats = True
                break
            slot = (slot + 1) & mask
        else:
            table[slot] = rule + 1
        first[rule] = table[slot] - 1
    return result if repeats else None
