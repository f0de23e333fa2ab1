# The chart walk on chosen spans only, in bounds.
#
# Sums have their lanes across spans, as ever. But a span's parts now lie in any lanes of any slabs. So each
# span keeps a *record*, in which the lanes are across products, and transposing leads from one to the other.

from libc.string cimport memcpy

from fastpcfg.kernels.simd cimport simd_prefetch
from fastpcfg.kernels.values cimport Middles


cdef extern from "simd.h" nogil:
    Bounds u16_zip_low(Bounds, Bounds)
    Bounds u16_zip_high(Bounds, Bounds)
    void u16_swap_quarters(Bounds*)

cdef enum:
    # Sentences join a group until it has this many bytes of records, and enough spans to fill its slabs.
    RECORD_BYTES = 4 << 20
    SPANS_A_LEVEL = 24
    MOST_VECTORS = 8  # in a block or a stretch

# These two are as in exact/searches/records.py.
cdef struct Block:
    int first, vectors, left, right, shares_left, gate, left_reach, right_reach

cdef struct Stretch:
    int first, vectors, gate, reach

cdef struct Pair:
    const uint16_t* left
    const uint16_t* right
    uint64_t open_gates  # the left part's

cdef Block any_block
cdef Stretch any_stretch
cdef object BLOCK = np.asarray(<Block[:1]>&any_block).dtype, STRETCH = np.asarray(<Stretch[:1]>&any_stretch).dtype


cdef class RecordTables:
    """A `RecordLayout` for a program of bounds. Rows are given as the offsets of their first lanes."""

    cdef LaneTables program
    cdef object arrays
    cdef int n_blocks, n_stretches
    cdef int sizes[3]
    cdef const Block* blocks
    cdef const Stretch* stretches
    cdef const int* product_rows
    cdef const uint16_t* product_costs
    cdef const int* sources  # [stage][place]
    cdef TermsByParent graph
    cdef Tables read  # the program as its reader sees it, to which a place is a row
    cdef const BoundTerm* terms
    cdef const char* blank

    def __init__(self, LaneTables program, TermsByParent graph, records):
        blocks, stretches = np.array(records.blocks, BLOCK), np.array(records.stretches, STRETCH)
        product_rows, sources = 32 * records.product_row, 32 * records.sources
        costs = np.minimum(records.product_cost * program.tables.scale, SATURATED).astype(np.uint16)
        rows, blank = np.zeros(len(records.widest), ROW), np.full(records.sizes[0], SATURATED, np.uint16)
        rows["narrowest"], rows["widest"] = records.narrowest, records.widest
        products = rows[records.sizes[0]:][:len(costs)]
        products["left"], products["right"] = records.operands
        products["cost"] = records.product_cost
        self.program, self.graph, self.read = program, graph, program.tables
        self.read.row, self.read.rows, self.read.kept = int_pointer(records.place), <Row*>any_pointer(rows), len(blank)
        terms = terms_of(&self.read, graph)
        self.arrays = records, blocks, stretches, product_rows, sources, costs, rows, blank, terms
        self.n_blocks, self.blocks = len(blocks), <Block*>any_pointer(blocks)
        self.n_stretches, self.stretches = len(stretches), <Stretch*>any_pointer(stretches)
        self.product_rows, self.product_costs = int_pointer(product_rows), <uint16_t*>any_pointer(costs)
        self.sizes, self.sources = records.sizes, int_pointer(sources)
        self.terms, self.blank = terms_in(terms), <char*>any_pointer(blank)


cdef inline void transpose(
    uint16_t* target, const int* targets, const uint16_t* source, const int* sources, bint goes_on
) noexcept nogil:
    """Lane i of the vector at `target + targets[j]` becomes lane j of that at `source + sources[i]`.

    If each target `goes_on` with the vectors after it, those are fetched early.
    """
    cdef Bounds square[8][4]
    cdef Bounds vectors[8]
    cdef Bounds zipped[8]
    cdef int quarter, one
    for quarter in range(4):
        for one in range(8):
            vectors[one] = bounds_load(source + sources[8 * quarter + one])
        for _ in range(3):
            for one in range(4):
                zipped[2 * one] = u16_zip_low(vectors[one], vectors[one + 4])
                zipped[2 * one + 1] = u16_zip_high(vectors[one], vectors[one + 4])
            for one in range(8):
                vectors[one] = zipped[one]
        for one in range(8):
            square[one][quarter] = vectors[one]
    for one in range(8):
        u16_swap_quarters(square[one])
        for quarter in range(4):
            bounds_store(target + targets[8 * quarter + one], square[one][quarter])
            if goes_on:
                simd_prefetch(target + targets[8 * quarter + one] + 64)


cdef inline bint is_blank(const uint16_t* lanes) noexcept nogil:
    cdef uint64_t every = <uint64_t>-1, four
    cdef int word
    for word in range(8):
        memcpy(&four, lanes + 4 * word, sizeof(four))
        every &= four
    return every == <uint64_t>-1


cdef inline void least_sums(
    uint16_t* target, const Pair* pair, const Pair* stop, const Block* block, const uint16_t* costs,
    int first, int count, bint shares_left,
) noexcept nogil:
    """One span's products, for `count` of a block's vectors."""
    cdef Bounds least[MOST_VECTORS]
    cdef Bounds left
    cdef int one
    for one in range(count):
        least[one] = bounds_fill(SATURATED)
    while pair < stop:
        for one in range(count):
            left = bounds_load(pair.left + block.left + (0 if shares_left else 32 * (first + one)))
            least[one] = plus(least[one], times(left, bounds_load(pair.right + block.right + 32 * (first + one))))
        pair += 1
    for one in range(count):
        bounds_store(target + 32 * (first + one), times(least[one], bounds_load(costs + 32 * (first + one))))


@cython.final
cdef class PrunedChart(Scratch):
    cdef RecordTables records
    cdef Packing packing
    cdef Workspace space
    cdef Group group
    cdef Buffer pair_buffer, cell_buffer
    cdef Bounds* rows  # of the open slab; then one that stays empty, and one that is never read
    cdef uint16_t* made  # one block's products for each lane, and then blank ones; the records follow
    cdef Pair* pairs
    cdef int first_pair[33]  # of each lane

    def __init__(self, RecordTables records):
        self.records, self.packing, self.space = records, Packing(), Workspace()
        self.packing.mirrored = records.program.tables.mirrored
        begin(&self.group, records.program)

    cdef int gather(self, Batch batch, int first, const Split* splits, const int64_t* offsets) except -1 nogil:
        """Takes the next few sentences, and makes room for their records."""
        cdef size_t rows = (<size_t>self.group.tables.n_rows + 2) * VECTOR_BYTES, size = 0
        cdef size_t limit = min(self.group.tables.byte_limit, <size_t>1 << 32)
        cdef int index, stage
        self.packing.clear()
        for index in range(first, min(first + LARGEST_GROUP, batch.size)):
            self.group.sentences[index - first], self.group.count = batch.sentence(index), index - first + 1
            self.packing.add_sentence(
                batch.sentence(index).length, splits + offsets[index], offsets[index + 1] - offsets[index]
            )
            size = rows + 33 * MOST_VECTORS * VECTOR_BYTES
            for stage in range(3):
                size += sizeof(uint16_t) * <size_t>self.packing.at_stage[stage] * self.records.sizes[stage]
            if size > min(<size_t>GROUP_BYTES, limit) // 2 or (
                size > RECORD_BYTES and self.packing.at_stage[2] > SPANS_A_LEVEL * self.packing.deepest
            ):
                break
        if size > min(self.space.size, limit):
            with gil:
                if size > limit:
                    raise LimitError("the pruned chart is too large")
                self.space.grow(size)
        self.rows, self.made = <Bounds*>self.space.memory, <uint16_t*>(self.space.memory + rows)
        store(self.rows + self.group.tables.n_rows, nothing(self.rows, 0))
        memset(self.made + 32 * 32 * MOST_VECTORS, 0xFF, MOST_VECTORS * VECTOR_BYTES)
        return self.packing.pack()

    cdef int fill(self) except -1 nogil:
        cdef uint16_t* free = self.made + 33 * 32 * MOST_VECTORS
        cdef uint16_t* first_record
        cdef const Packed* slab
        cdef int index, lane
        for index in range(self.packing.n_slabs):
            slab = self.packing.slabs + index
            if slab.count == 0:
                continue
            first_record = free
            for lane in range(slab.count):
                self.packing.spans[slab.spans[lane]].record = free
                free += self.records.sizes[slab.stage]
            if slab.stage == 0:
                self.read_words(slab)
            else:
                self.multiply(slab)
            add_up(&self.group, self.rows, slab.stage + 1, NULL, <Bounds*>first_record)
            self.write_records(slab, False)
            for lane in range(0 if slab.stage else slab.count):
                self.close_gates(self.packing.spans + slab.spans[lane])
            self.write_records(slab, True)
            tick(&self.group.work, step_cost(self.group.tables, 10))
        return 0

    cdef void read_words(self, const Packed* slab) noexcept nogil:
        cdef const Chosen* span
        cdef int lane
        clear_leaves(&self.group, self.rows)
        for lane in range(slab.count):
            span = self.packing.spans + slab.spans[lane]
            read_word(&self.group, self.rows, lane, span.sentence, span.start)

    cdef int pair_up(self, const Packed* slab, const Block* block) except -1 nogil:
        """Lists for each lane the splits whose parts are narrow enough for the block's operands."""
        cdef const Chosen* spans = self.packing.spans
        cdef const Chosen* span
        cdef const Chosen* left
        cdef const Chosen* right
        cdef Parts parts
        cdef int lane, split, count = 0
        for lane in range(slab.count):
            span = spans + slab.spans[lane]
            self.pairs = <Pair*>reserve(self, &self.pair_buffer, (count + span.end - span.start) * sizeof(Pair))
            for split in range(span.first_split, span.stop_split):
                parts = self.packing.splits[split]
                left, right = spans + parts.left, spans + parts.right
                self.pairs[count] = Pair(left.record, right.record, left.open_gates)
                count += (stage_of(left) < block.left_reach) & (stage_of(right) < block.right_reach)
            self.first_pair[lane + 1] = count
        return 0

    cdef int multiply(self, const Packed* slab) except -1 nogil:
        cdef const Block* paired = NULL
        cdef const Block* block
        cdef const int* rows
        cdef int places[32]
        cdef int index, lane, vector
        for index in range(self.records.n_blocks):
            block = self.records.blocks + index
            if block.left_reach + block.right_reach <= slab.stage:
                continue
            if paired == NULL or paired.left_reach != block.left_reach or paired.right_reach != block.right_reach:
                paired = block
                self.pair_up(slab, block)
            for lane in range(32):
                places[lane] = 32 * MOST_VECTORS * (lane if lane < slab.count and self.make(block, lane) else 32)
            for vector in range(block.vectors):
                rows = self.records.product_rows + block.first + 32 * vector
                transpose(<uint16_t*>self.rows, rows, self.made + 32 * vector, places, False)
            tick(&self.group.work, MOST_VECTORS * self.first_pair[slab.count])
        return 0

    cdef inline bint make(self, const Block* block, int lane) noexcept nogil:
        """One span's products, unless they are all blank."""
        cdef const Pair* first = self.pairs + self.first_pair[lane]
        cdef const Pair* stop = self.pairs + self.first_pair[lane + 1]
        cdef const uint16_t* costs = self.records.product_costs + block.first
        cdef uint16_t* target = self.made + 32 * MOST_VECTORS * lane
        cdef int vector
        if first == stop or (block.gate >= 0 and not first.open_gates >> block.gate & 1):
            return False
        # The constants let the compiler unroll each case.
        if block.shares_left:
            least_sums(target, first, stop, block, costs, 0, MOST_VECTORS, True)
        elif block.vectors == MOST_VECTORS:
            least_sums(target, first, stop, block, costs, 0, MOST_VECTORS, False)
        else:
            for vector in range(block.vectors):
                least_sums(target, first, stop, block, costs, vector, 1, False)
        return True

    cdef void write_records(self, const Packed* slab, bint gated) noexcept nogil:
        cdef const int* sources = self.records.sources + slab.stage * self.records.sizes[0]
        cdef Stretch stretch
        cdef int places[32]
        cdef int index, lane, vector
        cdef bint needed
        cdef uint64_t gates[32]
        for lane in range(slab.count):
            index = self.packing.spans[slab.spans[lane]].word_beside
            gates[lane] = self.packing.spans[index].open_gates if index >= 0 else 0
        for index in range(self.records.n_stretches):
            stretch, needed = self.records.stretches[index], False
            for lane in range(32 if slab.stage < stretch.reach and (stretch.gate >= 0) == gated else 0):
                # A lane that does not need the stretch writes it over the products, which are done with.
                places[lane] = 0
                if lane < slab.count and (not gated or gates[lane] >> stretch.gate & 1):
                    places[lane], needed = self.packing.spans[slab.spans[lane]].record + stretch.first - self.made, True
            for vector in range(stretch.vectors if needed else 0):
                transpose(
                    self.made + 32 * vector, places, <uint16_t*>self.rows, sources + stretch.first + 32 * vector, True
                )

    cdef void close_gates(self, Chosen* word) noexcept nogil:
        cdef const Block* block
        cdef int index
        word.open_gates = 0
        for index in range(self.records.n_blocks):
            block = self.records.blocks + index
            if block.gate >= 0:
                word.open_gates |= <uint64_t>(not is_blank(word.record + block.left)) << block.gate

    cdef int show(self, int sentence, ChartReader reader) except -1 nogil:
        cdef const Words* words = self.group.sentences + sentence
        cdef size_t cell, n_cells = cell_of(0, words.length + 1), filled = 0
        cdef const char** cells = <const char**>reserve(
            self, &self.cell_buffer, n_cells * (sizeof(char*) + sizeof(Middles)) + (words.length + 1) * sizeof(double)
        )
        cdef Middles* middles = <Middles*>(cells + n_cells)
        cdef Values values = shifted_values(&self.group, sentence, <double*>(middles + n_cells))
        cdef const Chosen* span
        cdef int index
        for cell in range(n_cells):
            cells[cell], middles[cell] = self.records.blank, Middles(NULL, NULL)
        for index in range(self.packing.first_span[sentence], self.packing.first_span[sentence + 1]):
            span = self.packing.spans + index
            if span.record != NULL:
                cell, filled = cell_of(span.start, span.end), filled + 1
                cells[cell] = <char*>span.record
                middles[cell] = Middles(self.packing.middles + span.first_split, self.packing.middles + span.stop_split)
        values.cells, values.middles = cells, middles
        values.row, values.rows = self.records.read.row, self.records.read.rows
        values.kept, values.row_bytes, values.terms = self.records.read.kept, sizeof(uint16_t), self.records.terms
        # The reader may take as long as on a whole chart.
        reader.attach(&values, words, n_cells * self.group.tables.n_rows)
        reader.items = filled * self.group.tables.n_rows
        return 0


def best_within(RecordTables records, Batch batch, splits, const int64_t[::1] offsets):
    """Each sentence's best tree over its own splits, as `coarse_splits.likely_splits` gives them."""
    cdef Derivations result = Derivations()
    cdef ChartReader reader = ChartReader(records.graph)
    cdef PrunedChart chart = PrunedChart(records)
    cdef const Split* chosen = <Split*>any_pointer(splits)
    cdef int sentence
    with nogil:
        while result.size < batch.size:
            chart.gather(batch, result.size, chosen, &offsets[0])
            chart.fill()
            for sentence in range(chart.group.count):
                chart.show(sentence, reader)
                reader.best(result)
    return result
