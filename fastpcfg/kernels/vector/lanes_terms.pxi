# What a reader needs to know of each term in order to find its child in a chart of bounds.

from fastpcfg.kernels.values cimport ABSENT, SEVERAL_SPLITS, STORED, WORD_FIRST, WORD_LAST, Fetch


cdef object bound_terms(LaneTables program, TermsByParent graph):
    """An array of them, or None for a program that has no bounds."""
    if program.tables.storage == BOUNDS and program.graph is not graph:
        program.bound_terms, program.graph = terms_of(&program.tables, graph), graph
    return program.bound_terms


cdef object terms_of(const Tables* tables, TermsByParent graph):
    cdef int index, child, stage, count = graph.first[2 * graph.size]
    cdef BoundTerm* term
    cdef Row row
    terms = np.zeros(count * sizeof(BoundTerm) // sizeof(double))
    cdef BoundTerm* first = <BoundTerm*>any_pointer(terms)
    for index in range(count):
        term, child = first + index, graph.child[index]
        if child < 0 or graph.cost[index] == INFINITY:
            continue
        term.row = term.one = tables.row[child]
        term.cost, row = graph.cost[index] + tables.offset[child], tables.rows[term.row]
        if term.row >= tables.kept:
            term.cost, term.one, term.other = term.cost + row.cost, row.left, row.right
        for stage in range(4):
            term.fetch[stage] = fetch_of(tables, term.row, stage + 1)
    return terms


cdef const BoundTerm* terms_in(terms) except? NULL:
    return NULL if terms is None else <BoundTerm*>any_pointer(terms)


cdef Fetch fetch_of(const Tables* tables, int number, int width) noexcept:
    """A width of 4 stands for all from there on."""
    cdef const Row* row = tables.rows + number
    if not is_live(row, width):
        return ABSENT
    if number < tables.kept:
        return STORED
    cdef const Row* left = tables.rows + row.left
    cdef const Row* right = tables.rows + row.right
    if width == 4 and max(left.widest, right.widest) <= 2:
        return SEVERAL_SPLITS
    if left.widest == 1 or width == 2:
        return WORD_FIRST if is_live(left, 1) and is_live(right, width - 1) else ABSENT
    if right.widest == 1:
        return WORD_LAST if is_live(left, width - 1) else ABSENT
    return SEVERAL_SPLITS
