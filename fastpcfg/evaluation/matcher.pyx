"""The bracket matcher behind both `eval` and `evalb`. It takes linear time."""

cimport cython

from fastpcfg.kernels.memory cimport reserve


cdef inline bint precedes(Bracket* first, Bracket* second) noexcept:
    return first.start < second.start or (first.start == second.start and first.end > second.end)


cdef inline Brackets chain_at(Brackets brackets, int first) noexcept:
    """The run of brackets from `first` on that share its span."""
    cdef int last = first + 1
    while last < brackets.count and not precedes(&brackets.items[first], &brackets.items[last]):
        last += 1
    return Brackets(brackets.items + first, last - first)


@cython.final
cdef class BracketMatcher(Scratch):
    """`equals[label]`, where there is such an entry, lists the other labels that match it."""

    def __cinit__(self, list equals not None):
        self.equals = equals

    cdef int allow_labels(self, int count) except -1:
        cdef int* queues = <int*>reserve(self, &self.queues, count * sizeof(int))
        while self.label_count < count:
            queues[self.label_count] = -1
            self.label_count += 1
        return 0

    cdef int match(self, Brackets gold, Brackets test, bint labelled) except -1:
        """Each gold bracket takes the first unused test bracket that fits. Returns how many do."""
        cdef int index, in_gold = 0, in_test = 0, matched = 0
        cdef Brackets gold_chain, test_chain
        for index in range(gold.count):
            gold.items[index].matched = False
        for index in range(test.count):
            test.items[index].matched = False
        while in_gold < gold.count and in_test < test.count:
            if precedes(&gold.items[in_gold], &test.items[in_test]):
                in_gold += 1
            elif precedes(&test.items[in_test], &gold.items[in_gold]):
                in_test += 1
            else:
                gold_chain, test_chain = chain_at(gold, in_gold), chain_at(test, in_test)
                matched += self.match_chains(gold_chain, test_chain, labelled)
                in_gold += gold_chain.count
                in_test += test_chain.count
        return matched

    cdef int match_chains(self, Brackets gold, Brackets test, bint labelled) except -1:
        # first[label] is the first unused test bracket with that label, and following[] links the rest.
        cdef int* first = <int*>self.queues.block
        cdef int* following = <int*>reserve(self, &self.scratch, test.count * sizeof(int))
        cdef int index, label, other, matched = 0
        for index in reversed(range(test.count)):
            label = test.items[index].label * labelled
            following[index] = first[label]
            first[label] = index
        for index in range(gold.count):
            label = gold.items[index].label * labelled
            if labelled and label < len(self.equals):
                for other in <list>self.equals[label]:
                    if <unsigned>first[other] < <unsigned>first[label]:
                        label = other
            if first[label] >= 0:
                gold.items[index].matched = test.items[first[label]].matched = True
                first[label] = following[first[label]]
                matched += 1
        for index in range(test.count):
            first[test.items[index].label * labelled] = -1
        return matched

    cdef int cross(self, Brackets gold, Brackets test, int words) except -1:
        """Marks and counts the test brackets that cross a gold one."""
        # If any gold bracket crosses at a gap between words, the innermost one around that gap does.
        cdef int* around = <int*>reserve(self, &self.scratch, (<size_t>words + 1 + gold.count) * sizeof(int))
        cdef int* stack = around + words + 1
        cdef int gap, index = 0, depth = 0, crossing = 0
        cdef Bracket* bracket
        for gap in range(words + 1):
            while depth and gold.items[stack[depth - 1]].end <= gap:
                depth -= 1
            around[gap] = stack[depth - 1] if depth else -1
            while index < gold.count and gold.items[index].start == gap:
                stack[depth] = index
                depth += 1
                index += 1
        for index in range(test.count):
            bracket = &test.items[index]
            bracket.crossing = (
                around[bracket.start] >= 0 and gold.items[around[bracket.start]].end < bracket.end
            ) or (around[bracket.end] >= 0 and gold.items[around[bracket.end]].start > bracket.start)
            crossing += bracket.crossing
        return crossing
