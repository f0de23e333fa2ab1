# Where a group of sentences lies in memory.
#
# Lane idle + (end - 1) * count + s belongs to the spans of sentence s that end at `end`; a block is one
# vector of lanes. The chart is [block][width][row], so a span and its right children share a lane
# and loads are aligned. Only left children lie in other lanes: those few rows have a second copy,
# [row][width][lane], from which a shifted vector can be loaded. So a block needs nothing else of the
# blocks before it, and a group that *forgets* fills them all in the same place. A *slab* is a block's
# rows at one width.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from fastpcfg.kernels.inputs cimport Batch, Words, any_pointer, cell_of, double_pointer, int_pointer, on_grid
from fastpcfg.kernels.marks cimport Marks
from fastpcfg.kernels.values cimport BOUNDS, COSTS, SATURATED, VECTOR_BYTES, WEIGHTS, BoundTerm, Row, Storage, Values

import numpy as np

cdef Row any_row
cdef object ROW = np.asarray(<Row[:1]>&any_row).dtype

cdef enum:
    LARGEST_GROUP = 32
    # More sentences in a group leave fewer lanes idle. That is worth outgrowing the caches, up to
    # GROUP_BYTES, only while the group has few blocks.
    CACHED_BYTES = 10 << 20
    GROUP_BYTES = 72 << 20
    FEW_BLOCKS = 5
    LARGEST_SPARE = 256 << 20
    # From this width on, the products of TILE widths share one pass over their right operands.
    # It is a multiple of TILE, at which every such product has several splits.
    TILED_FROM = 8
    TILE = 4

cdef enum Keeping:
    # What becomes of a block of the chart once the next is begun.
    ALL_KEPT
    KEPT_IF_ROOM
    NOTHING_KEPT

cdef struct Span:
    int sentence, start  # -1 for the start in a lane that has no span of the width

cdef struct Run:
    int first, stop, sharing
    bint initial

cdef struct SumRun:
    int first, stop, terms

cdef struct Tables:
    Storage storage
    bint mirrored
    int lanes, n_rows, kept, n_leaves, n_left, n_runs, root
    int seeded  # the rows that an outside pass keeps from one width to the next
    int n_wide_left, n_tiled  # the left operands of any width, and the products of two such operands
    double scale, join_cost
    size_t byte_limit
    const int* row
    const double* offset
    const Row* rows
    const unsigned char* initial
    const int* leaf_rows
    const int* left_rows
    const Run* runs
    const int* product_row
    const int* product_left
    const int* product_right
    const void* product_factor
    const int* stages
    const int* run_stages
    const SumRun* sum_runs
    const int* sum_row
    const int* sum_start
    const int* term_row
    const void* term_factor

cdef struct Group:
    const Tables* tables
    Words sentences[LARGEST_GROUP]
    int count, length, blocks
    int idle  # the lanes left over lie in the first block, which has the fewest widths
    Keeping keeping
    bint forgets, has_brackets
    # Every span of a block's widest slab begins its sentence. A group that is only read from the root
    # down fills just the initial rows there.
    bint top_down, initial_only
    double floor, modulus
    double roots[LARGEST_GROUP]  # each sentence's weight, in a chart of weights
    double boost  # a cost taken from every word, which keeps long sentences' weights in range
    long long work
    Py_ssize_t slab_bytes  # from one width to the next
    size_t word_bytes  # from a lane to that of the next word
    size_t left_line  # the bytes of one left operand at one width: a block of zeros, then its lanes
    size_t left_bytes
    size_t* first_step  # of each block
    double* shift  # [sentence][position]
    const char** cells
    const BoundTerm* terms
    char* left
    char* chart
    char* extra
    char* partial  # [later width in the tile][product]: the sum over the splits that the tile has taken
    # For a second pass: the first one's marks, the bit of this group's first sentence in them,
    # the rows that the slab needs, and the items scored for each sentence.
    Marks marks
    int first_mark
    uint32_t* wanted
    int64_t items[LARGEST_GROUP]


cdef class LaneTables:
    """A schedule in one semiring: sums, exact costs, or given a `scale`, bounds in steps of 1 / scale.

    With `bits` it only recognizes, in a lane for each bit. An outside pass over sums needs their `uses`.
    """

    cdef Tables tables
    cdef object arrays
    cdef readonly object uses
    cdef object graph, bound_terms  # the latest that a reader has used

    def __init__(
        self, schedule, int root, size_t byte_limit, bint summing=False, scale=None, bint bits=False, uses=None
    ):
        cdef Tables* tables = &self.tables
        factors = schedule.product_cost, schedule.term_cost
        if summing:
            factors = [np.exp(-costs) for costs in factors]
        elif scale is not None:
            factors = [np.minimum(costs * scale, SATURATED).astype(np.uint16) for costs in factors]
        rows = np.zeros(len(schedule.widest), ROW)
        rows["narrowest"], rows["widest"] = schedule.narrowest, schedule.widest
        operands = (schedule.product_left, schedule.product_right)[:: -1 if schedule.mirrored else 1]
        for field, column in zip(("left", "right", "cost"), (*operands, schedule.product_cost)):
            rows[field][schedule.product_row] = column
        self.arrays = schedule, factors, rows
        tables.storage = WEIGHTS if summing else COSTS if scale is None else BOUNDS
        tables.lanes, tables.scale = 512 if bits else 32 if tables.storage == BOUNDS else 8, scale or 0
        tables.root, tables.byte_limit = root, byte_limit
        tables.mirrored, tables.join_cost = schedule.mirrored, schedule.join_cost
        tables.n_rows, tables.kept, tables.rows = len(rows), schedule.kept, <Row*>any_pointer(rows)
        if tables.storage == BOUNDS:
            tables.kept = schedule.worth_keeping
        self.uses, tables.seeded = uses, uses.seeded if uses else tables.kept
        tables.row, tables.offset = int_pointer(schedule.row), double_pointer(schedule.offset)
        tables.initial = <unsigned char*>any_pointer(schedule.initial)
        tables.n_leaves, tables.leaf_rows = len(schedule.leaf_rows), int_pointer(schedule.leaf_rows)
        tables.n_left, tables.left_rows = len(schedule.left_rows), int_pointer(schedule.left_rows)
        is_wide = schedule.widest > 2
        tables.n_wide_left = np.count_nonzero(is_wide[schedule.left_rows])
        tables.n_tiled = np.count_nonzero(is_wide[schedule.product_left] & is_wide[schedule.product_right])
        tables.n_runs, tables.runs = len(schedule.runs), <Run*>int_pointer(schedule.runs)
        tables.product_row = int_pointer(schedule.product_row)
        tables.product_left = int_pointer(schedule.product_left_index)
        tables.product_right = int_pointer(schedule.product_right)
        tables.stages, tables.sum_row = int_pointer(schedule.stages), int_pointer(schedule.sum_row)
        tables.run_stages, tables.sum_runs = int_pointer(schedule.run_stages), <SumRun*>int_pointer(schedule.sum_runs)
        tables.sum_start, tables.term_row = int_pointer(schedule.sum_start), int_pointer(schedule.term_row)
        tables.product_factor, tables.term_factor = any_pointer(factors[0]), any_pointer(factors[1])

    def chart_bytes(self, int length):
        cdef Group group
        group.tables, group.forgets = &self.tables, False
        return lay_out(&group, length, 1, NULL, False)


cdef void begin(Group* group, LaneTables program) noexcept:
    memset(group, 0, sizeof(Group))
    group.tables = &program.tables


# Memory that the system has already mapped is much quicker to fill than new memory.
cdef list spare_memory = []


cdef class Workspace:
    cdef object array
    cdef char* memory
    cdef size_t size

    def __dealloc__(self):
        if self.array is not None and self.size <= LARGEST_SPARE and len(spare_memory) < 16:
            spare_memory.append(self.array)

    cdef int grow(self, size_t size) except -1:
        self.array, self.size = spare_memory.pop() if self.array is None and spare_memory else None, 0
        if self.array is None or <size_t>len(self.array) < size + VECTOR_BYTES:
            self.array = None
            # NumPy asks for huge pages.
            self.array = np.empty(max(size, min(4 * size, <size_t>GROUP_BYTES)) + VECTOR_BYTES, np.uint8)
        self.memory = <char*>((<size_t>any_pointer(self.array) + VECTOR_BYTES - 1) & -VECTOR_BYTES)
        self.size = len(self.array) - VECTOR_BYTES
        return 0


cdef inline int first_block(const Group* group, int width) noexcept nogil:
    return (group.idle + (width - 1) * group.count) // group.tables.lanes


cdef inline int widest_in(const Group* group, int block) noexcept nogil:
    return min(group.length, ((block + 1) * group.tables.lanes - 1 - group.idle) // group.count + 1)


cdef inline void enter_slab(Group* group, int block, int width) noexcept nogil:
    group.initial_only = group.top_down and width > 2 and width == widest_in(group, block)


cdef inline int stage_at(const Group* group, int width) noexcept nogil:
    return 3 if group.initial_only else min(width, 3) - 1


cdef inline size_t first_left_line(const Group* group, int left) noexcept nogil:
    """A left operand has a line for each width, or if it is narrow, two."""
    cdef int wide = min(left, group.tables.n_wide_left)
    return <size_t>wide * group.length + 2 * (left - wide)


cdef inline size_t left_place(const Group* group, int left, int width, int block, int later_words) noexcept nogil:
    """The byte at which a left operand lies for a block's spans that end `later_words` after it."""
    return (
        (first_left_line(group, left) + width - 1) * group.left_line + (block + 1) * VECTOR_BYTES
        - later_words * group.word_bytes
    )


cdef inline char* slab_of(const Group* group, int block, int width) noexcept nogil:
    # The rows that are not kept run on into the next slab, which is filled later.
    return group.chart + (group.first_step[block] + width - 1) * group.slab_bytes


cdef inline char* carve(char* memory, size_t* used, size_t size) noexcept nogil:
    cdef char* start = memory + used[0]
    used[0] += (size + VECTOR_BYTES - 1) & -VECTOR_BYTES
    return start


cdef size_t lay_out(Group* group, int length, int count, char* memory, bint outside) noexcept nogil:
    """The bytes that the group needs. Given memory, shares it out."""
    cdef const Tables* tables = group.tables
    cdef size_t used = 0, steps = 0
    cdef int block
    group.length, group.count, group.word_bytes = length, count, count * VECTOR_BYTES // tables.lanes
    group.blocks = (length * count + tables.lanes - 1) // tables.lanes
    # The filters find a lane's span by its number alone.
    group.idle = 0 if outside and tables.storage != WEIGHTS else group.blocks * tables.lanes - length * count
    group.slab_bytes = <Py_ssize_t>tables.kept * VECTOR_BYTES
    group.left_line = (group.blocks + 1) * VECTOR_BYTES
    group.left_bytes = first_left_line(group, tables.n_left) * group.left_line
    group.first_step = <size_t*>carve(memory, &used, group.blocks * sizeof(size_t))
    for block in range(group.blocks):
        if memory != NULL:
            group.first_step[block] = steps
        steps += 0 if group.forgets else widest_in(group, block)
    steps = length if group.forgets else steps
    group.shift = <double*>carve(memory, &used, count * (length + 1) * sizeof(double))
    group.cells = <const char**>carve(memory, &used, cell_of(0, length + 1) * sizeof(char*))
    group.left = carve(memory, &used, group.left_bytes)
    group.chart = carve(memory, &used, (steps * tables.kept + tables.n_rows) * VECTOR_BYTES)
    group.partial = carve(memory, &used, <size_t>tables.n_tiled * (TILE - 1) * VECTOR_BYTES)
    group.wanted = <uint32_t*>carve(memory, &used, tables.n_rows * sizeof(uint32_t))
    if outside:
        steps = <size_t>(length - 1) * tables.seeded + tables.n_rows if length else 0
        group.extra = carve(memory, &used, group.left_bytes + steps * VECTOR_BYTES)
    return used


cdef int gather(Group* group, Batch batch, int first, int most, Workspace space, bint outside) except -1 nogil:
    """Makes a group of up to `most` sentences of like length, from a batch that is sorted by length."""
    cdef int count = 1, shortest, length
    cdef size_t size
    # An outside pass has as much again for the derivatives.
    cdef size_t room = min(<size_t>GROUP_BYTES * (1 + outside), group.tables.byte_limit)
    group.sentences[0] = batch.sentence(first)
    group.forgets = group.keeping == NOTHING_KEPT or (group.keeping == KEPT_IF_ROOM and outside)
    shortest = length = group.sentences[0].length
    while count < min(most, group.tables.lanes, batch.size - first):
        group.sentences[count] = batch.sentence(first + count)
        if not length <= group.sentences[count].length <= shortest + shortest // 4 + 2:
            break
        size = lay_out(group, group.sentences[count].length, count + 1, NULL, outside)
        if size > room:
            break
        # Only the left operands of a group that forgets take more room for more sentences.
        if group.blocks > FEW_BLOCKS and (group.left_bytes if group.forgets else size) > CACHED_BYTES:
            break
        length = group.sentences[count].length
        count += 1
    return settle_in(group, length, count, space, outside)


cdef int settle_in(Group* group, int length, int count, Workspace space, bint outside) except -1 nogil:
    group.forgets = group.keeping == NOTHING_KEPT
    cdef size_t size = lay_out(group, length, count, NULL, outside)
    cdef int sentence
    # Filling each block again is quicker than fetching it from far away.
    cdef bint is_slow_to_keep = outside and count > 1 and size > CACHED_BYTES
    if group.keeping == KEPT_IF_ROOM and (size > group.tables.byte_limit or is_slow_to_keep):
        group.forgets = True
        size = lay_out(group, length, count, NULL, outside)
    if size > min(space.size, group.tables.byte_limit):  # the space may have served a parser with a higher limit
        with gil:
            if size > group.tables.byte_limit:
                raise LimitError(
                    f"a chart for {length:,} tokens takes {megabytes(size)} with this grammar, "
                    f"and the limit is {group.tables.byte_limit >> 20:,} MB"
                )
            space.grow(size)
    lay_out(group, length, count, space.memory, outside)
    group.floor = group.boost = 0
    group.has_brackets = False
    for sentence in range(count):
        group.has_brackets |= group.sentences[sentence].crossed != NULL
    return count


cdef inline int true_start(const Group* group, int sentence, int end, int width) noexcept nogil:
    """Where the span of a lane starts in the sentence, or -1 if it lies outside."""
    if not width <= end <= group.sentences[sentence].length:
        return -1
    return group.sentences[sentence].length - end if group.tables.mirrored else end - width


cdef inline Span span_in(const Group* group, int block, int lane, int width) noexcept nogil:
    cdef int place = block * group.tables.lanes + lane - group.idle
    if place < 0:
        return Span(0, -1)
    return Span(place % group.count, true_start(group, place % group.count, place // group.count + 1, width))


cdef inline int root_lane(const Group* group, int sentence, int block, int width) noexcept nogil:
    """The lane of a slab that spans the whole sentence, or -1."""
    cdef int lane = group.idle + (width - 1) * group.count + sentence - block * group.tables.lanes
    return lane if group.sentences[sentence].length == width and 0 <= lane < group.tables.lanes else -1


cdef inline double word_shift(const Group* group, int sentence, int position) noexcept nogil:
    """The cost taken out of a word's entries, so that the cheapest is free."""
    cdef const Words* words = group.sentences + sentence
    cdef double least = INFINITY
    cdef int entry
    for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
        least = min(least, words.cost[entry])
    return on_grid(least) + group.boost if least < INFINITY else 0


cdef inline int lane_number(const Group* group, int sentence, int start, int end) noexcept nogil:
    cdef int last = group.sentences[sentence].length - 1 - start if group.tables.mirrored else end - 1
    return group.idle + last * group.count + sentence


cdef const char* lane_of(const Group* group, int sentence, int start, int end) noexcept nogil:
    cdef int lanes = group.tables.lanes, lane = lane_number(group, sentence, start, end)
    return slab_of(group, lane // lanes, end - start) + lane % lanes * (VECTOR_BYTES // lanes)


cdef Values shifted_values(const Group* group, int sentence, double* shift) noexcept nogil:
    """All of one sentence's view of the chart but its cells. It fills in `shift`."""
    cdef const Tables* tables = group.tables
    cdef Values values
    cdef int start
    memset(&values, 0, sizeof(values))
    shift[0] = 0
    for start in range(group.sentences[sentence].length):
        shift[start + 1] = shift[start] + word_shift(group, sentence, start) + tables.join_cost
    values.storage, values.row, values.offset, values.rows = tables.storage, tables.row, tables.offset, tables.rows
    values.kept, values.row_bytes, values.shift, values.join_cost = tables.kept, VECTOR_BYTES, shift, tables.join_cost
    values.unit = 1 / tables.scale if tables.scale else 0
    return values


cdef Values values_of(Group* group, int sentence, bint every_cell) noexcept nogil:
    """One sentence's view of the chart, which holds until the next is asked for."""
    cdef const Tables* tables = group.tables
    cdef int length = group.sentences[sentence].length, start, end
    cdef Py_ssize_t slab = <Py_ssize_t>tables.kept * VECTOR_BYTES
    cdef const char* word
    cdef Values values = shifted_values(group, sentence, group.shift + sentence * (group.length + 1))
    for start in range(length if every_cell else 0):
        word = lane_of(group, sentence, start, start + 1)
        if tables.mirrored:
            for end in range(start + 1, length + 1):
                group.cells[cell_of(start, end)] = word + (end - start - 1) * slab
        else:
            for end in range(start + 1):
                group.cells[cell_of(end, start + 1)] = word + (start - end) * slab
    if length:
        group.cells[cell_of(0, length)] = lane_of(group, sentence, 0, length)
    values.cells = group.cells
    return values
