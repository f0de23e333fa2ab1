"""Classes of symbols that make the grammar of classes likely, by the exchange algorithm (Kneser and Ney 1993)."""

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from fastpcfg.kernels.interrupt cimport tick

import numpy as np

from fastpcfg.kernels.graphs import group


cdef inline double log2_of(double number) noexcept nogil:
    """Good to six places, and the same on every machine."""
    cdef float mantissa = number + 1e-12
    cdef int32_t bits
    memcpy(&bits, &mantissa, 4)
    cdef int exponent = (bits >> 23) - 127
    bits = bits & 0x7FFFFF | 0x3F800000
    memcpy(&mantissa, &bits, 4)
    cdef float ratio = (mantissa - <float>1.4142135) / (mantissa + <float>1.4142135), square = ratio * ratio
    return exponent + 0.5 + ratio * (<float>2.8853913 + square * (<float>0.9614706 + square * <float>0.5989739))


cdef inline double growth(double count, double added) noexcept nogil:
    """What x log x gains; for a small step, its slope does not lose the digits that a difference would."""
    if added < 0.02 * count:
        return added * (log2_of(count + 0.5 * added) + 1.442695)
    count = max(count, 0)
    return (count + added) * log2_of(count + added) - (count * log2_of(count) if count > 1e-12 else 0)


def exchange(
    const int[:, ::1] rules, const double[::1] counts, int[::1] classes, const int[::1] order,
    const int[:, ::1] choices, int passes,
):
    """Moves each symbol of `order` to the best class in the range `choices[symbol]`, in place.

    A rule is three symbols, the parent first.
    """
    cdef int n_classes = max(np.max(choices), np.max(classes) + 1)
    cdef const int[::1] first, places
    first, places = group(classes.shape[0], np.ravel(rules))
    cdef double[::1] triples = np.zeros(n_classes**3), totals = np.zeros(n_classes), gains = np.zeros(n_classes)
    # A symbol's counts by its role and the other two classes, and which of those are in use.
    cdef double[::1] pending = np.zeros(3 * n_classes**2)
    cdef int[::1] used = np.empty(3 * n_classes**2, np.int32)
    cdef int[3] strides = [n_classes**2, n_classes, 1]
    cdef int turn, symbol, at, rule, role, key, n_used, choice, best, base
    cdef double total
    cdef long long work = 0
    with nogil:
        for rule in range(rules.shape[0]):
            triples[triple_of(&rules[rule, 0], &classes[0], n_classes)] += counts[rule]
            for role in range(3):
                totals[classes[rules[rule, role]]] += counts[rule]
        for turn in range(passes * order.shape[0]):
            symbol, n_used, total = order[turn % order.shape[0]], 0, 0
            for at in range(first[symbol], first[symbol + 1]):
                rule, role = places[at] // 3, places[at] % 3
                key = (role * n_classes + classes[rules[rule, (role + 1) % 3]]) * n_classes
                key += classes[rules[rule, (role + 2) % 3]]
                if pending[key] == 0:
                    used[n_used] = key
                    n_used += 1
                pending[key] += counts[rule]
                total += counts[rule]
            tally(rules, counts, &places[0], &first[symbol], &classes[0], &triples[0], n_classes, -1)
            totals[classes[symbol]] -= total
            for choice in range(choices[symbol, 0], choices[symbol, 1]):
                gains[choice] = -growth(totals[choice], total)
            for at in range(n_used):
                key, role = used[at], used[at] // strides[0]
                base = key // n_classes % n_classes * strides[(role + 1) % 3]
                base += key % n_classes * strides[(role + 2) % 3]
                for choice in range(choices[symbol, 0], choices[symbol, 1]):
                    gains[choice] += growth(triples[base + choice * strides[role]], pending[key])
                pending[key] = 0
            best = classes[symbol]
            for choice in range(choices[symbol, 0], choices[symbol, 1]):
                best = choice if gains[choice] > gains[best] else best
            classes[symbol] = best
            totals[best] += total
            tally(rules, counts, &places[0], &first[symbol], &classes[0], &triples[0], n_classes, 1)
            tick(&work, 10 * n_used * n_classes)


cdef inline int triple_of(const int* rule, const int* classes, int n_classes) noexcept nogil:
    return (classes[rule[0]] * n_classes + classes[rule[1]]) * n_classes + classes[rule[2]]


cdef inline void tally(
    const int[:, ::1] rules, const double[::1] counts, const int* places, const int* bounds,
    const int* classes, double* triples, int n_classes, double sign,
) noexcept nogil:
    """Adds or takes away each of one symbol's rules, once however often the symbol is in it."""
    cdef int at, rule
    for at in range(bounds[0], bounds[1]):
        rule = places[at] // 3
        if at == bounds[0] or places[at - 1] // 3 != rule:
            triples[triple_of(&rules[rule, 0], classes, n_classes)] += sign * counts[rule]
