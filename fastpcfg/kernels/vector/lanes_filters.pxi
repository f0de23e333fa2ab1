# An outside pass in bits, which marks the items of complete parses for a second pass.

from libc.stdint cimport uint32_t

from fastpcfg.kernels.marks cimport marks_in


cdef int walk_back(Group* group, const Marks* marks) except -1 nogil:
    cdef const Tables* tables = group.tables
    cdef Bits* outsides = <Bits*>(group.extra + group.left_bytes)
    cdef Bits* outside
    cdef Bits* slab
    cdef int block, width, sentence, lane
    cdef size_t kept = tables.kept
    memset(group.extra, 0, group.left_bytes)
    for block in reversed(range(group.blocks)):
        memset(outsides, 0, widest_in(group, block) * kept * VECTOR_BYTES)
        for width in reversed(range(1, widest_in(group, block) + 1)):
            slab, outside = <Bits*>slab_of(group, block, width), outsides + (width - 1) * kept
            # The rows that are not kept run on into wider slabs, which are done with.
            memset(outside + kept, 0, (tables.n_rows - kept) * VECTOR_BYTES)
            for sentence in range(group.count):
                lane = (width - 1) * group.count + sentence
                if group.sentences[sentence].length == width and lane // tables.lanes == block:
                    add_to_lane(outside + tables.row[tables.root], lane % tables.lanes, 0, 0, 0)
            collect_lefts(group, outside, block, width)
            share_sums(tables, outside, width)
            if width > 1:
                share_products(group, slab, outside, block, width)
            write_marks(group, slab, outside, block, width, marks)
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
        walk_back(&group, &marks)
