"""A chart's derivations, best first.

A derivation is the best one but for a few turns, each further along its path than the last. Its
successors take the next edge at its last turn, or add a turn after that (Lawler 1972), so each is
reached once. A successor waits under a lower bound, and is priced only when it comes to the front.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t

from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, Turn
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.values cimport BOUNDS


cdef struct Candidate:
    double cost
    int base  # the derivation that this one leaves, or -1 for the best one
    int item
    Turn turn
    bint exact


cdef class Ranking(Scratch):
    cdef ChartReader forest
    cdef Heap waiting
    cdef Buffer candidate_buffer, found_buffer, turn_buffer
    cdef size_t n_candidates
    cdef int n_found

    def __cinit__(self, ChartReader forest):
        self.forest = forest
        self.push(Candidate(forest.best_cost(), -1, -1, Turn(-1, 0), True))

    def take(self, int count):
        """The next derivations. The last may be undecided, or have no tree, which ends them."""
        cdef Derivations result = Derivations()
        with nogil:
            while result.size < count and self.advance(result):
                pass
        return result

    cdef int advance(self, Derivations into) except -1 nogil:
        cdef Candidate first
        cdef bint bounded = self.forest.values.storage == BOUNDS
        self.forest.budget += 50_000
        while self.waiting.size:
            first = (<Candidate*>self.candidate_buffer.block)[heap_pop(&self.waiting).value]
            if first.cost >= self.forest.ceiling() or (bounded and self.forest.budget < 0):
                break
            if first.exact:
                self.accept(first, into)
                return not bounded or self.forest.budget >= 0
            first.cost = self.base_cost(first.base, first.item) + self.forest.ranked(first.item, first.turn.rank)
            first.exact = True
            self.push(first)
        into.finish(NAN if bounded else -INFINITY, 0)
        return False

    cdef double base_cost(self, int base, int item) except? -1 nogil:
        """What a derivation costs without its best way through the item."""
        return (<Candidate*>self.found_buffer.block)[base].cost - self.forest.ranked(item, 0)

    cdef int accept(self, Candidate chosen, Derivations into) except -1 nogil:
        cdef Candidate* found = <Candidate*>reserve(self, &self.found_buffer, (self.n_found + 1) * sizeof(Candidate))
        cdef int index = self.n_found, n_turns = 0, position, item
        cdef Turn* turns
        found[index] = chosen
        while found[index].base >= 0:
            index, n_turns = found[index].base, n_turns + 1
        turns, index = <Turn*>reserve(self, &self.turn_buffer, n_turns * sizeof(Turn)), self.n_found
        for position in reversed(range(n_turns)):
            turns[position], index = found[index].turn, found[index].base
        self.forest.derive(into, turns, n_turns)
        if chosen.base >= 0:
            self.offer(chosen.base, chosen.item, Turn(chosen.turn.position, chosen.turn.rank + 1))
        for position in range(chosen.turn.position + 1, self.forest.path_length):
            item = (<int*>self.forest.path_buffer.block)[position]
            self.offer(self.n_found, item, Turn(position, 1))
        self.n_found += 1
        return 0

    cdef int offer(self, int base, int item, Turn turn) except -1 nogil:
        cdef double bound = self.forest.rank_bound(item, turn.rank)
        if bound < INFINITY:
            self.push(Candidate(self.base_cost(base, item) + bound, base, item, turn, False))
        return 0

    cdef int push(self, Candidate candidate) except -1 nogil:
        """Ties are ordered by structure alone, so that bounds and exact charts give one order."""
        cdef uint64_t tie = <uint64_t>(candidate.base + 1) << 32 | <uint64_t>(candidate.turn.position + 1)
        cdef size_t place = self.n_candidates
        (<Candidate*>reserve(self, &self.candidate_buffer, (place + 1) * sizeof(Candidate)))[place] = candidate
        self.n_candidates += 1
        return heap_push(self, &self.waiting, candidate.cost, tie, place)
