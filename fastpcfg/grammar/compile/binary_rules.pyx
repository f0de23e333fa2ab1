"""Splits a grammar's rules into rules of at most two symbols, and groups those that share a child."""

cimport cython
from libc.stdlib cimport qsort

from fastpcfg.kernels.inputs cimport any_pointer, double_pointer, int_pointer

import numpy as np

cdef enum:
    NONE = -1
    # Sharing a beginning saves work only if this many rules do.
    SHARERS = 3


@cython.final
cdef class Table:
    """Rules by column: parent, left, right, weight and origin."""

    cdef object numbers, weights
    cdef int* number
    cdef double* weight
    cdef Py_ssize_t size, room

    def __init__(self, Py_ssize_t room):
        self.numbers, self.weights, self.room = np.empty((4, room), np.int32), np.empty(room), room
        self.number, self.weight = <int*>any_pointer(self.numbers), <double*>any_pointer(self.weights)

    cdef void add(self, int parent, int left, int right, double weight, int origin) noexcept:
        cdef int* row = self.number + self.size
        row[0], row[self.room], row[2 * self.room], row[3 * self.room] = parent, left, right, origin
        self.weight[self.size] = weight
        self.size += 1

    cdef tuple columns(self):
        numbers = self.numbers[:, :self.size].copy()
        return numbers[0], numbers[1], numbers[2], self.weights[:self.size].copy(), numbers[3]


@cython.final
cdef class MadeUpSymbols:
    """One symbol for each distinct pair within long rules, and for each terminal with siblings."""

    cdef dict pairs, tags
    cdef int count

    def __init__(self, int count):
        self.pairs, self.tags, self.count = {}, {}, count

    cdef int symbol(self, dict table, key) except -1:
        cdef int symbol = table.setdefault(key, self.count)
        self.count += symbol == self.count
        return symbol

    cdef int of_child(self, int child) except -1:
        return child if child >= 0 else self.symbol(self.tags, ~child)

    cdef (int, int) split(self, const int* children, int length, bint from_left) except *:
        cdef list symbols = [self.of_child(child) for child in children[:length]]
        cdef int place, first = symbols[0], last = symbols[length - 1]
        for place in range(1, length - 1):
            if from_left:
                first = self.symbol(self.pairs, (first, symbols[place]))
            else:
                last = self.symbol(self.pairs, (symbols[length - 1 - place], last))
        return first, last


@cython.final
cdef class Beginning:
    """The first children of some of a parent's long rules."""

    cdef int count, child, symbol  # the last child, and the made-up symbol for what follows it
    cdef double weight  # of the rules that go through that symbol


cdef dict shared_beginnings(int n_rules, const int* lhs, const int* offsets, const int* rhs, const double* weights):
    """For long rules, the beginnings after which they go on alike with others. Flat treebank rules have many."""
    cdef dict beginnings = {}, paths = {}
    cdef Beginning beginning
    cdef list path
    cdef int rule, place
    for rule in range(n_rules):
        if offsets[rule + 1] - offsets[rule] > 2 and weights[rule]:
            path, before = [], lhs[rule]
            for place in range(offsets[rule], offsets[rule + 1] - 1):
                before = beginning = beginnings.setdefault((before, rhs[place]), Beginning())
                beginning.count, beginning.child = beginning.count + 1, rhs[place]
                path.append(beginning)
            paths[rule] = path
    for rule, path in paths.items():
        path[:] = [path[place - 1] for place in range(1, len(path)) if (<Beginning>path[place]).count >= SHARERS]
        for beginning in path:
            beginning.weight += weights[rule]
    return paths


cdef bint is_left_linear(int n_symbols, int n_rules, const int* lhs, const int* offsets, const int* rhs) except -1:
    """Whether rules of several children have a phrase in first place, and nowhere else."""
    cdef bytearray is_phrase = bytearray(n_symbols)
    cdef int rule, place, length
    cdef bint found = False
    for rule in range(n_rules):
        length = offsets[rule + 1] - offsets[rule]
        if length > 1 or (length == 1 and rhs[offsets[rule]] >= 0):
            is_phrase[lhs[rule]] = True
    for rule in range(n_rules):
        for place in range(offsets[rule], offsets[rule + 1]):
            if rhs[place] >= 0 and is_phrase[rhs[place]]:
                if place > offsets[rule]:
                    return False
                found |= place + 1 < offsets[rule + 1]
    return found


cdef bint has_empty_rule(int n_rules, const int* offsets) noexcept:
    cdef int rule
    for rule in range(n_rules):
        if offsets[rule] == offsets[rule + 1]:
            return True
    return False


def split_rules(grammar):
    """The fields of a BinaryGrammar. Long rules branch to the right, unless that would make a linear grammar not."""
    cdef const int* lhs = int_pointer(grammar.lhs)
    cdef const int* offsets = int_pointer(grammar.offsets)
    cdef const int* rhs = int_pointer(grammar.rhs)
    cdef const double* weights = double_pointer(grammar.weights)
    cdef const int* children
    cdef int rule, length, parent, left, right, n_rules = len(grammar.lhs)
    cdef Table phrasal = Table(n_rules + len(grammar.rhs)), lexical = Table(len(grammar.rhs))
    cdef MadeUpSymbols made_up = MadeUpSymbols(len(grammar.symbols))
    cdef bint from_left = is_left_linear(made_up.count, n_rules, lhs, offsets, rhs)
    # Weights along a shared beginning are conditional probabilities, so that a PCFG stays one. A cycle through
    # empty rules could then hold none of the user's rules.
    cdef bint shares = not (from_left or grammar.weighted or has_empty_rule(n_rules, offsets))
    cdef dict paths = shared_beginnings(n_rules if shares else 0, lhs, offsets, rhs, weights)
    cdef Beginning beginning
    cdef double share
    for rule in range(n_rules):
        children, length = rhs + offsets[rule], offsets[rule + 1] - offsets[rule]
        if not weights[rule]:
            continue
        if length == 2 and children[0] >= 0 and children[1] >= 0:
            phrasal.add(lhs[rule], children[0], children[1], weights[rule], rule)
        elif length > 1:
            parent, share = lhs[rule], 1
            for beginning in paths.get(rule, ()):
                if not beginning.symbol:
                    left, beginning.symbol = made_up.of_child(beginning.child), made_up.symbol({}, None)
                    phrasal.add(parent, left, beginning.symbol, beginning.weight / share, NONE)
                parent, share, children, length = beginning.symbol, beginning.weight, children + 1, length - 1
            left, right = made_up.split(children, length, from_left)
            phrasal.add(parent, left, right, weights[rule] / share, rule)
        elif length and children[0] < 0:
            lexical.add(lhs[rule], ~children[0], NONE, weights[rule], rule)
        else:
            phrasal.add(lhs[rule], children[0] if length else NONE, NONE, weights[rule], rule)
    for (left, right), symbol in made_up.pairs.items():
        phrasal.add(symbol, left, right, 1, NONE)
    for terminal, symbol in made_up.tags.items():
        lexical.add(symbol, terminal, NONE, 1, NONE)
    tag, terminal, _, weight, origin = lexical.columns()
    return made_up.count, *phrasal.columns(), tag, terminal, weight, origin


cdef struct Keyed:
    int parent, child, rule


cdef int compare(const void* one, const void* other) noexcept nogil:
    cdef const Keyed* a = <const Keyed*>one
    cdef const Keyed* b = <const Keyed*>other
    if a.parent != b.parent:
        return a.parent - b.parent
    return a.child - b.child if a.child != b.child else a.rule - b.rule


@cython.final
cdef class Groups:
    """The chosen rules, sorted so that those with one parent and one `shared` child are together."""

    cdef object memory
    cdef Keyed* keys
    cdef int size, count

    def __init__(self, parents, shared, chosen):
        cdef const int* parent = int_pointer(parents)
        cdef const int* child = int_pointer(shared)
        cdef const unsigned char* is_chosen = <unsigned char*>any_pointer(chosen)
        cdef int rule, place = 0
        self.memory = np.empty(3 * len(chosen), np.int32)
        self.keys = <Keyed*>any_pointer(self.memory)
        for rule in range(len(chosen)):
            if is_chosen[rule]:
                self.keys[self.size] = Keyed(parent[rule], child[rule], rule)
                self.size += 1
        qsort(self.keys, self.size, sizeof(Keyed), compare)
        while place < self.size:
            place = self.end(place)
            self.count += 1

    cdef int end(self, int first) noexcept:
        cdef Keyed key = self.keys[first]
        while first < self.size and self.keys[first].parent == key.parent and self.keys[first].child == key.child:
            first += 1
        return first


def factor(rules, chosen, int first_product):
    """One product for each parent and left child of the chosen rules; or right child, if that makes fewer.

    Returns whether it does, the number of hooks, the products' two operands, and a Table's columns of terms.
    """
    cdef Groups by_left = Groups(rules.parent, rules.left, chosen), by_right = Groups(rules.parent, rules.right, chosen)
    cdef bint mirrored = by_right.count < by_left.count
    cdef Groups groups = by_right if mirrored else by_left
    cdef const int* varying = int_pointer(rules.left if mirrored else rules.right)
    cdef const int* origin = int_pointer(rules.origin)
    cdef const double* weight = double_pointer(rules.weight)
    operands = np.empty((2, groups.count), np.int32)
    cdef int* shared = <int*>any_pointer(operands)
    cdef int* other = shared + groups.count
    cdef Table terms = Table(groups.size + groups.count)
    cdef int product, place, rule, first, stop = 0, hook = first_product + groups.count
    for product in range(groups.count):
        first, stop = stop, groups.end(stop)
        shared[product], rule = groups.keys[first].child, groups.keys[first].rule
        if stop == first + 1:
            # A lone rule needs no hook: its weight goes on the product instead.
            terms.add(groups.keys[first].parent, first_product + product, NONE, weight[rule], origin[rule])
            other[product] = varying[rule]
            continue
        terms.add(groups.keys[first].parent, first_product + product, NONE, 1, NONE)
        for place in range(first, stop):
            rule = groups.keys[place].rule
            terms.add(hook, varying[rule], NONE, weight[rule], origin[rule])
        other[product] = hook
        hook += 1
    left, right = operands[<int>mirrored], operands[1 - mirrored]
    return mirrored, hook - first_product - groups.count, left, right, terms.columns()
