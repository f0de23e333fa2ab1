# Sets of rows, each worked out when it is first needed: a text meets few of those that its grammar allows.

cdef struct Seeded:
    size_t first_seed
    int n_seeds


cdef inline bint has(const uint64_t* bits, unsigned int member) noexcept nogil:
    return bits[member >> 6] >> (member & 63) & 1


@cython.final
cdef class Reached(Scratch):
    """For lists of a graph's nodes, the set of all that they reach."""

    cdef object arrows
    cdef const int* first
    cdef const int* target
    cdef int size, n_words, n_sets, table_bits
    cdef size_t n_seeds
    cdef Buffer bit_buffer, set_buffer, seed_buffer, table_buffer, stack_buffer

    def __init__(self, arrows):
        self.arrows, self.first, self.target = arrows, int_pointer(arrows.first), int_pointer(arrows.target)
        self.size = len(arrows.first) - 1
        self.n_words = self.size // 64 + 1
        self.rehash(6)

    cdef inline size_t bytes(self) noexcept nogil:
        return self.n_sets * (self.n_words * sizeof(uint64_t) + sizeof(Seeded)) + self.n_seeds * sizeof(int)

    cdef inline const uint64_t* bits(self, size_t number) noexcept nogil:
        """Good until the next set is made."""
        return <uint64_t*>self.bit_buffer.block + number * self.n_words

    cdef inline int number(self, const int* seeds, int count) except -1 nogil:
        cdef int* slot = self.slot(seeds, count)
        return slot[0] if slot[0] != NONE else self.add(slot, seeds, count)

    cdef inline int* slot(self, const int* seeds, int count) noexcept nogil:
        cdef int* table = <int*>self.table_buffer.block
        cdef const Seeded* known
        cdef const int* known_seeds
        cdef uint64_t key = 0
        cdef int at
        for at in range(count):
            key = (key + seeds[at] + 1) * 0x9E3779B97F4A7C15ULL
        key >>= 64 - self.table_bits
        while table[key] != NONE:
            known = <Seeded*>self.set_buffer.block + table[key]
            known_seeds = <int*>self.seed_buffer.block + known.first_seed
            if known.n_seeds == count and (
                known_seeds[0] == seeds[0] if count == 1 else not memcmp(known_seeds, seeds, count * sizeof(int))
            ):
                break
            key = (key + 1) & ((<size_t>1 << self.table_bits) - 1)
        return table + key

    cdef int add(self, int* slot, const int* seeds, int count) except -1 nogil:
        cdef size_t room = self.n_words * sizeof(uint64_t)
        cdef char* sets = <char*>reserve(self, &self.bit_buffer, (self.n_sets + 1) * room)
        self.spread(<uint64_t*>memset(sets + self.n_sets * room, 0, room), seeds, count)
        cdef int* kept = <int*>reserve(self, &self.seed_buffer, (self.n_seeds + count) * sizeof(int))
        memcpy(kept + self.n_seeds, seeds, count * sizeof(int))
        cdef Seeded* known = <Seeded*>reserve(self, &self.set_buffer, (self.n_sets + 1) * sizeof(Seeded))
        known[self.n_sets] = Seeded(self.n_seeds, count)
        slot[0] = self.n_sets
        self.n_sets, self.n_seeds = self.n_sets + 1, self.n_seeds + count
        if 2 * self.n_sets > 1 << self.table_bits:
            self.rehash(self.table_bits + 2)
        return self.n_sets - 1

    cdef int spread(self, uint64_t* bits, const int* seeds, int count) except -1 nogil:
        cdef int* found = <int*>reserve(self, &self.stack_buffer, (self.size + 1) * sizeof(int))
        cdef const int* stop = seeds + count
        cdef int n_found = 0, done = 0
        while True:
            while seeds < stop:
                found[n_found] = seeds[0]
                n_found += not has(bits, seeds[0])
                bits[seeds[0] >> 6] |= <uint64_t>1 << (seeds[0] & 63)
                seeds += 1
            if done == n_found:
                return 0
            seeds, stop = self.target + self.first[found[done]], self.target + self.first[found[done] + 1]
            done += 1

    cdef int rehash(self, int table_bits) except -1 nogil:
        cdef const Seeded* sets = <Seeded*>self.set_buffer.block
        cdef int number
        memset(reserve(self, &self.table_buffer, sizeof(int) << table_bits), 0xFF, sizeof(int) << table_bits)
        self.table_bits = table_bits
        for number in range(self.n_sets):
            self.slot(<int*>self.seed_buffer.block + sets[number].first_seed, sets[number].n_seeds)[0] = number
        return 0
