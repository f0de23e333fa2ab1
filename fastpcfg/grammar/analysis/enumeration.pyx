"""A PCFG's trees from the most probable down.

With each symbol's rules sorted by regret, the cost of using one in place of the best, a tree is the best
tree with some choices changed. Changing choices only from left to right reaches each tree once.
"""

from heapq import heappop, heappush

from libc.math cimport INFINITY

from fastpcfg.grammar.analysis.expansion cimport Expansion
from fastpcfg.kernels.interrupt cimport tick

import numpy as np


def best_rules(const int[::1] lhs, const int[::1] first_use, const int[::1] users, costs, n_children):
    """Each symbol's cheapest rule, and each rule's cheapest tree (Knuth 1977). No cost is negative.

    `users[first_use[s]:first_use[s + 1]]` are the rules that have s as a child, once for each time.
    """
    cdef int n_symbols = first_use.shape[0] - 1, symbol, rule, use
    cdef double[::1] total = costs.copy(), least = np.full(n_symbols, INFINITY)
    cdef int[::1] missing = n_children.astype(np.int32), best = np.full(n_symbols, -1, np.int32)
    cdef list agenda = []
    cdef double cost
    for rule in range(lhs.shape[0]):
        if not missing[rule] and total[rule] < least[lhs[rule]]:
            least[lhs[rule]] = total[rule]
            heappush(agenda, (total[rule], rule))
    while agenda:
        cost, rule = heappop(agenda)
        symbol = lhs[rule]
        if best[symbol] >= 0:
            continue
        best[symbol] = rule
        for use in range(first_use[symbol], first_use[symbol + 1]):
            rule = users[use]
            total[rule] += cost
            missing[rule] -= 1
            if not missing[rule] and total[rule] < least[lhs[rule]]:
                least[lhs[rule]] = total[rule]
                heappush(agenda, (total[rule], rule))
    return np.asarray(best), np.asarray(total)


cdef class Enumeration(Expansion):
    """Yields (cost, codes, words).

    Each symbol's rules are in order of `regrets`, which holds -1 for its best rule and after the last rule.
    """

    cdef const double[::1] regrets
    # Entries are (cost, serial, family, index, rule). A family is a tree's cost, its choices, and the places
    # where they may still change, cheapest first; the entry puts `rule` at the place with that index.
    cdef list agenda
    cdef long long serial
    cdef const int[::1] given
    cdef int n_given, n_made
    cdef int[::1] made

    def __init__(self, first_rule, offsets, rhs, int start, int max_nodes, regrets, double least):
        super().__init__(first_rule, offsets, rhs, start, max_nodes)
        self.regrets, self.made = regrets, np.empty(max_nodes + 1, np.int32)
        best = np.array([first_rule[start]], np.int32)
        self.agenda = [(least, 0, (least, best, np.zeros(1, np.int32)), 0, best[0])]

    cdef int choose(self, int symbol, int length) except -1 nogil:
        cdef int rule = self.given[self.n_made] if self.n_made < self.n_given else self.first_rule[symbol]
        self.made[self.n_made] = rule
        self.n_made += 1
        return rule

    def __iter__(self):
        return self

    def __next__(self):
        """Raises OverflowError at a tree with too many nodes."""
        cdef int index, rule, position, last
        cdef const int[::1] places
        if not self.agenda:
            raise StopIteration
        cost, _, family, index, rule = heappop(self.agenda)
        _, choices, places = family
        last = places[index]
        given = choices[:last + 1].copy()
        given[last] = rule
        self.given, self.n_given, self.n_made = given, last + 1, 0
        if not self.expand(0, self.max_nodes):
            raise OverflowError
        tick(&self.work, self.n_made)

        self.offer(family, index, rule + 1)
        if rule == choices[last] + 1 and index + 1 < places.shape[0]:
            self.offer(family, index + 1, choices[places[index + 1]] + 1)
        choices = np.array(self.made[:self.n_made])
        later = [
            (self.regrets[self.made[position] + 1], position)
            for position in range(last + 1, self.n_made)
            if self.regrets[self.made[position] + 1] >= 0
        ]
        if later:
            later.sort()
            family = cost, choices, np.array([pair[1] for pair in later], np.int32)
            self.offer(family, 0, choices[later[0][1]] + 1)
        return cost, *self.output()

    cdef offer(self, tuple family, int index, int rule):
        if self.regrets[rule] >= 0:
            self.serial += 1
            heappush(self.agenda, (family[0] + self.regrets[rule], self.serial, family, index, rule))
