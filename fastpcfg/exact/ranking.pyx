"""A forest's derivations, best first.

A derivation is the best one but for a few turns, each further along its path than the last. Its
successors take the next edge at its last turn, or add a turn after that (Lawler 1972), so each is
reached once. A successor waits under a lower bound, and is priced only when it comes to the front.
"""

from libc.math cimport INFINITY, NAN

from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, Turn
from fastpcfg.kernels.memory cimport Buffer, release, reserve
from fastpcfg.kernels.values cimport BOUNDS


cdef struct Candidate:
    double cost
    int base  # the derivation that this one leaves, or -1 for the best one
    int item
    Turn turn
    bint exact


cdef class Ranking:
    cdef ChartReader forest
    cdef Buffer heap_buffer, found_buffer, turn_buffer
    cdef int n_waiting, n_found

    def __cinit__(self, ChartReader forest):
        self.forest = forest
        self.push(Candidate(forest.best_cost(), -1, -1, Turn(-1, 0), True))

    def __dealloc__(self):
        release(&self.heap_buffer)
        release(&self.found_buffer)
        release(&self.turn_buffer)

    def take(self, int count):
        """The next derivations. A last log probability of -inf ends them; NaN asks for an exact chart."""
        cdef Derivations result = Derivations()
        with nogil:
            while result.size < count and self.advance(result):
                pass
        return result

    cdef int advance(self, Derivations into) except -1 nogil:
        cdef Candidate first
        cdef bint bounded = self.forest.values.storage == BOUNDS
        self.forest.budget += 50_000
        while self.n_waiting:
            first = self.pop()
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
        cdef Candidate* found = <Candidate*>reserve(&self.found_buffer, (self.n_found + 1) * sizeof(Candidate))
        cdef int index = self.n_found, n_turns = 0, position, item
        cdef Turn* turns
        found[index] = chosen
        while found[index].base >= 0:
            index, n_turns = found[index].base, n_turns + 1
        turns, index = <Turn*>reserve(&self.turn_buffer, n_turns * sizeof(Turn)), self.n_found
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
        cdef Candidate* heap = <Candidate*>reserve(&self.heap_buffer, (self.n_waiting + 1) * sizeof(Candidate))
        cdef int place = self.n_waiting
        while place and precedes(&candidate, heap + (place - 1) // 2):
            heap[place] = heap[(place - 1) // 2]
            place = (place - 1) // 2
        heap[place] = candidate
        self.n_waiting += 1
        return 0

    cdef Candidate pop(self) noexcept nogil:
        cdef Candidate* heap = <Candidate*>self.heap_buffer.block
        self.n_waiting -= 1
        cdef Candidate first = heap[0], last = heap[self.n_waiting]
        cdef int place = 0, child = 1
        while child < self.n_waiting:
            child += child + 1 < self.n_waiting and precedes(heap + child + 1, heap + child)
            if not precedes(heap + child, &last):
                break
            heap[place] = heap[child]
            place, child = child, 2 * child + 1
        heap[place] = last
        return first


cdef inline bint precedes(const Candidate* one, const Candidate* other) noexcept nogil:
    """Ties are ordered by structure alone, so that bounds and exact charts give one order."""
    if one.cost != other.cost:
        return one.cost < other.cost
    if one.base != other.base:
        return one.base < other.base
    return one.turn.position < other.turn.position
