# Outside passes that tell a second pass what to leave out: marks in bits, and margins in bounds.

from libc.stdint cimport uint16_t, uint32_t

from fastpcfg.kernels.inputs cimport LeafTable
from fastpcfg.kernels.marks cimport marks_in

ctypedef fused Filter:
    Bounds
    Bits

cdef struct Column:
    int inside, outside  # rows
    int offset  # the first node's, less the second's

cdef struct Margins:
    const Column* columns
    int n_columns, threshold
    uint16_t* tables[LARGEST_GROUP]


cdef int walk_back(Group* group, Filter* slab, const void* results) except -1 nogil:
    cdef const Tables* tables = group.tables
    cdef Filter* outsides = <Filter*>(group.extra + group.left_bytes)
    cdef Filter* outside
    cdef int block, width, sentence, lane, blank = 0 if Filter is Bits else 0xFF
    cdef size_t kept = tables.kept
    memset(group.extra, blank, group.left_bytes)
    for block in reversed(range(group.blocks)):
        memset(outsides, blank, widest_in(group, block) * kept * VECTOR_BYTES)
        for width in reversed(range(1, widest_in(group, block) + 1)):
            slab, outside = <Filter*>slab_of(group, block, width), outsides + (width - 1) * kept
            # The rows that are not kept run on into wider slabs, which are done with.
            memset(outside + kept, blank, (tables.n_rows - kept) * VECTOR_BYTES)
            for sentence in range(group.count):
                lane = (width - 1) * group.count + sentence
                if group.sentences[sentence].length == width and lane // tables.lanes == block:
                    add_to_lane(outside + tables.row[tables.root], lane % tables.lanes, 0, 0, 0)
            collect_lefts(group, outside, block, width)
            share_sums(tables, outside, width)
            if width > 1:
                share_products(group, slab, outside, block, width)
            if Filter is Bits:
                write_marks(group, slab, outside, block, width, <const Marks*>results)
            else:
                write_margins(group, <uint16_t*>slab, <uint16_t*>outside, block, width, <const Margins*>results)
            tick(&group.work, 3 * step_cost(tables, width))
    return 0


cdef void write_marks(
    const Group* group, const Bits* slab, Bits* outside, int block, int width, const Marks* marks
) noexcept nogil:
    cdef uint32_t* target = marks_at(marks, width, 16 * block)
    cdef Py_ssize_t row, place, rows = marks.rows, kept = group.tables.kept
    cdef const uint32_t* bits
    memset(target, 0, 16 // FOLD * rows * sizeof(uint32_t))
    for row in range(rows):
        if is_empty(outside + row):
            continue
        # The mark of a product that is not kept is complete already.
        if row < kept:
            store(outside + row, times(load(outside + row), load(slab + row)))
        bits = <uint32_t*>(outside + row)
        for place in range(16 // FOLD):
            target[place * rows + row] = bits[0] | bits[1] | bits[2] | bits[3]
            bits += FOLD


def mark(LaneTables program, Batch batch, uint32_t[:, :, ::1] table):
    """Fills in the marks of up to 32 sentences. The table has room for a multiple of 16 positions."""
    cdef Marks marks = marks_in(table)
    cdef Workspace space = Workspace()
    cdef Group group
    cdef int sentence
    begin(&group, program)
    with nogil:
        for sentence in range(batch.size):
            group.sentences[sentence] = batch.sentence(sentence)
        settle_in(&group, group.sentences[batch.size - 1].length, 32, space, True)
        walk(&group, <Bits*>NULL)
        walk_back(&group, <Bits*>NULL, &marks)


cdef void write_margins(
    const Group* group, const uint16_t* slab, const uint16_t* outside, int block, int width, const Margins* margins
) noexcept nogil:
    cdef const Tables* tables = group.tables
    cdef int best[32]
    cdef uint16_t* cell[32]
    cdef uint16_t zeros[32]
    cdef const uint16_t* inner
    cdef const uint16_t* outer
    cdef int lane, sentence, start, length, index, offset, least, excess, root = tables.row[tables.root]
    cdef Column column
    for lane in range(32):
        sentence = (block * 32 + lane) % group.count
        start = true_start(group, sentence, (block * 32 + lane) // group.count + 1, width)
        length, best[lane], zeros[lane] = group.sentences[sentence].length, -(1 << 29), 0
        if start >= 0 and is_live(tables.rows + root, length):
            least = (<uint16_t*>lane_of(group, sentence, 0, length))[32 * <size_t>root]
            if least < SATURATED // 2:
                best[lane] = least
                cell[lane] = margins.tables[sentence] + cell_of(start, start + width) * (margins.n_columns + 1)
    for index in range(margins.n_columns):
        column = margins.columns[index]
        if not is_live(tables.rows + column.inside, width):
            continue
        # A row that the chart does not keep gets the benefit of the doubt.
        inner = slab + 32 * <size_t>column.inside if column.inside < tables.kept else zeros
        outer, offset = outside + 32 * <size_t>column.outside, column.offset
        least = 1 << 29
        for lane in range(32):
            least = min(least, <int>inner[lane] + outer[lane] - best[lane])
        if least + offset > margins.threshold:
            continue
        for lane in range(32):
            excess = <int>inner[lane] + outer[lane] - best[lane] + offset
            if excess <= margins.threshold:
                cell[lane][index] = min(outer[lane], SATURATED - 1)
                cell[lane][margins.n_columns] = min(cell[lane][margins.n_columns], max(excess, 0))


def margins(LaneTables program, Batch batch, LeafTable lexicon, const int[:, ::1] columns, int threshold):
    """A line for each cell of each sentence, in the steps of a program of bounds with its own lexicon.

    A column is the row for its inside cost, that for its outside cost, and an offset. The line has
    the outside row's cost if the best tree through the column is within `threshold` of the best of
    all, or else SATURATED. It ends with the least such excess.
    """
    cdef Workspace space = Workspace()
    cdef Margins found
    cdef Group group
    cdef int done = 0, sentence
    cdef size_t cells = 0
    batch = Batch(lexicon, batch.words, batch.starts)
    for sentence in range(batch.size):
        cells += cell_of(0, batch.sentence(sentence).length + 1)
    result = np.empty((cells, columns.shape[0] + 1), np.uint16)
    cdef uint16_t* table = <uint16_t*>any_pointer(result)
    found.columns, found.n_columns, found.threshold = <Column*>&columns[0, 0], columns.shape[0], threshold
    begin(&group, program)
    with nogil:
        while done < batch.size:
            done += fill_group(&group, batch, done, space, True)
            for sentence in range(group.count):
                cells = cell_of(0, group.sentences[sentence].length + 1) * (found.n_columns + 1)
                found.tables[sentence] = <uint16_t*>memset(table, 0xFF, cells * sizeof(uint16_t))
                table += cells
            walk_back(&group, <Bounds*>NULL, &found)
    return result
