"""A priority queue of integers: the least key first, and among equal keys the least `tie`."""

from libc.stdint cimport uint64_t

from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve


cdef struct Keyed:
    double key
    uint64_t tie
    size_t value


cdef struct Heap:
    Buffer buffer
    size_t size


cdef inline bint precedes(const Keyed* one, const Keyed* other) noexcept nogil:
    return (one.key < other.key) | ((one.key == other.key) & (one.tie < other.tie))


cdef inline int heap_push(Scratch owner, Heap* heap, double key, uint64_t tie, size_t value) except -1 nogil:
    cdef Keyed* entries = <Keyed*>reserve(owner, &heap.buffer, (heap.size + 1) * sizeof(Keyed))
    cdef Keyed new = Keyed(key, tie, value)
    cdef size_t place = heap.size
    heap.size += 1
    while place and precedes(&new, entries + (place - 1) // 2):
        entries[place] = entries[(place - 1) // 2]
        place = (place - 1) // 2
    entries[place] = new
    return 0


cdef inline Keyed heap_pop(Heap* heap) noexcept nogil:
    cdef Keyed* entries = <Keyed*>heap.buffer.block
    cdef Keyed least = entries[0], last = entries[heap.size - 1]
    cdef size_t place = 0, child = 1
    heap.size -= 1
    while child < heap.size:
        child += precedes(entries + child + 1, entries + child)
        if not precedes(entries + child, &last):
            break
        entries[place] = entries[child]
        place, child = child, 2 * child + 1
    entries[place] = last
    return least
