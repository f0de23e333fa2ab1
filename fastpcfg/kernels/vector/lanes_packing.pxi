# Packing chosen spans into slabs. Any 32 whose parts are done can share one, so few lanes are idle.

from libc.stdint cimport uint64_t

from fastpcfg.kernels.inputs cimport Split
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_zeroed

cdef struct Chosen:
    int start, end
    int sentence
    int first_split, stop_split
    int word_beside  # on the side of its left siblings, or -1
    int depth  # its longest way up to the whole sentence, or -1 if it has none
    int slab
    uint16_t* record
    uint64_t open_gates  # of a word, modulo 64

cdef struct Parts:
    int left, right  # as the schedule has them

cdef struct Packed:
    int count, stage
    int spans[32]


cdef inline int stage_of(const Chosen* span) noexcept nogil:
    return min(span.end - span.start, 3) - 1


@cython.final
cdef class Packing(Scratch):
    """The chosen spans of a few sentences."""

    cdef bint mirrored
    cdef Buffer span_buffer, split_buffer, middle_buffer, slab_buffer, number_buffer
    cdef Chosen* spans
    cdef Parts* splits
    cdef int* middles  # of each split
    cdef Packed* slabs
    cdef int n_sentences, n_spans, n_splits, n_slabs, deepest
    cdef int at_stage[3]  # how many spans of one word, of two and of more are part of some tree
    cdef int first_span[LARGEST_GROUP + 1]

    cdef void clear(self) noexcept nogil:
        self.n_sentences = self.n_spans = self.n_splits = self.deepest = 0
        memset(self.at_stage, 0, sizeof(self.at_stage))

    cdef int add_sentence(self, int length, const Split* splits, size_t count) except -1 nogil:
        """Lists the words, and then the spans that can be built from them, each after its parts."""
        cdef size_t cells = cell_of(0, length + 1), most_spans = min(cells, length + count), index
        cdef int* number = <int*>reserve(self, &self.number_buffer, cells * sizeof(int))
        cdef int position, left, right
        cdef Split split
        self.spans = <Chosen*>reserve(self, &self.span_buffer, (self.n_spans + most_spans) * sizeof(Chosen))
        self.splits = <Parts*>reserve(self, &self.split_buffer, (self.n_splits + count) * sizeof(Parts))
        self.middles = <int*>reserve(self, &self.middle_buffer, (self.n_splits + count) * sizeof(int))
        memset(number, 0xFF, cells * sizeof(int))
        for position in range(length):
            number[cell_of(position, position + 1)] = self.add_span(position, position + 1, length)
        for index in range(count):
            split = splits[count - 1 - index]
            left, right = number[cell_of(split.start, split.middle)], number[cell_of(split.middle, split.end)]
            if left >= 0 and right >= 0:
                if number[cell_of(split.start, split.end)] < 0:
                    number[cell_of(split.start, split.end)] = self.add_span(split.start, split.end, length)
                self.splits[self.n_splits] = Parts(right, left) if self.mirrored else Parts(left, right)
                self.middles[self.n_splits] = split.middle
                self.n_splits += 1
                self.spans[self.n_spans - 1].stop_split = self.n_splits
        if number[cell_of(0, length)] >= 0:
            self.find_depths()
        self.n_sentences += 1
        self.first_span[self.n_sentences] = self.n_spans
        return 0

    cdef inline int add_span(self, int start, int end, int length) noexcept nogil:
        cdef int beside = end if self.mirrored else start - 1
        self.spans[self.n_spans] = Chosen(
            start, end, self.n_sentences, first_split=self.n_splits, stop_split=self.n_splits,
            word_beside=self.first_span[self.n_sentences] + beside if 0 <= beside < length else -1,
            depth=-1, slab=0, record=NULL, open_gates=<uint64_t>-1,
        )
        self.n_spans += 1
        return self.n_spans - 1

    cdef void find_depths(self) noexcept nogil:
        cdef Chosen* spans = self.spans
        cdef Parts parts
        cdef int index, split, depth
        spans[self.n_spans - 1].depth = 0
        for index in reversed(range(self.first_span[self.n_sentences], self.n_spans)):
            depth = spans[index].depth
            if depth >= 0:
                self.at_stage[stage_of(spans + index)] += 1
                self.deepest = max(self.deepest, depth)
                for split in range(spans[index].first_split, spans[index].stop_split):
                    parts = self.splits[split]
                    spans[parts.left].depth = max(spans[parts.left].depth, depth + 1)
                    spans[parts.right].depth = max(spans[parts.right].depth, depth + 1)

    cdef inline int turn_of(self, const Chosen* span) noexcept nogil:
        """Words go first and keep their order. Then the deepest, since the most wait for them."""
        return self.deepest - span.depth if stage_of(span) else 0

    cdef const int* in_turns(self) except NULL nogil:
        cdef size_t size = (<size_t>self.n_spans + self.deepest + 2) * sizeof(int)
        cdef int* order = <int*>reserve_zeroed(self, &self.number_buffer, size)
        cdef int* starts = order + self.n_spans
        cdef int index, turn
        for index in range(self.n_spans):
            if self.spans[index].depth >= 0:
                starts[self.turn_of(self.spans + index) + 1] += 1
        for turn in range(self.deepest):
            starts[turn + 1] += starts[turn]
        for index in range(self.n_spans):
            if self.spans[index].depth >= 0:
                turn = self.turn_of(self.spans + index)
                order[starts[turn]] = index
                starts[turn] += 1
        return order

    cdef int pack(self) except -1 nogil:
        """Each span takes the first free lane after its parts, in a slab of its stage."""
        cdef const int* order = self.in_turns()
        cdef int first_open[3]
        cdef int turn, split, slab, stage
        cdef Chosen* span
        self.n_slabs = 0
        for stage in range(3):
            first_open[stage] = self.n_slabs
            self.n_slabs += (self.at_stage[stage] + 31) // 32
        # Each step of the longest chain of parts may leave a slab short.
        self.n_slabs += self.deepest
        self.slabs = <Packed*>reserve_zeroed(self, &self.slab_buffer, self.n_slabs * sizeof(Packed))
        for turn in range(self.at_stage[0] + self.at_stage[1] + self.at_stage[2]):
            span = self.spans + order[turn]
            stage = stage_of(span)
            slab = first_open[stage]
            for split in range(span.first_split, span.stop_split):
                slab = max(slab, self.spans[self.splits[split].left].slab + 1)
                slab = max(slab, self.spans[self.splits[split].right].slab + 1)
            while self.slabs[slab].count == 32:
                first_open[stage] += slab == first_open[stage]
                slab += 1
            span.slab, self.slabs[slab].stage = slab, stage
            self.slabs[slab].spans[self.slabs[slab].count] = order[turn]
            self.slabs[slab].count += 1
        return 0
