"""CKY for dense charts, with vector lanes across the spans of one width.

Batches are sorted by length, and are plain sentences rather than lattices. A result of NaN says
that this program's numbers did not suffice for the sentence.
"""

cimport cython

from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, TermsByParent
from fastpcfg.kernels.values cimport REFILLED, taken_out
from fastpcfg.kernels.simd cimport simd_flush_to_zero, simd_restore

from fastpcfg.errors import LimitError, megabytes

cdef extern from "inlining.h":
    pass

include "lanes_semirings.pxi"
include "lanes_layout.pxi"
include "lanes_products.pxi"
include "lanes_inside.pxi"
include "lanes_outside.pxi"
include "lanes_gradients.pxi"
include "lanes_sums.pxi"
include "lanes_filters.pxi"
include "lanes_refilling.pxi"
include "lanes_terms.pxi"
include "lanes_packing.pxi"
include "lanes_pruned.pxi"


cdef int show(Group* group, int sentence, ChartReader forest) except -1 nogil:
    cdef Values values = values_of(group, sentence, True)
    cdef const Words* words = group.sentences + sentence
    cdef int64_t items = cell_of(0, words.length + 1) * group.tables.n_rows
    values.terms = group.terms
    forest.attach(&values, words, items if group.marks.bits == NULL else group.items[sentence])
    if cell_of(0, words.length + 1) * group.tables.kept * sizeof(double) > group.tables.byte_limit * 3 // 4:
        # An exact chart may not fit, so bounds are the only way.
        forest.budget *= 8
    return 0


def best_trees(LaneTables program, TermsByParent graph, Batch batch, marks=None):
    """Given what `mark` found for the batch, it leaves out each vector in which no lane has a mark."""
    cdef Derivations result = Derivations()
    cdef ChartReader forest = ChartReader(graph)
    cdef Workspace space = Workspace()
    cdef Group group
    cdef Refilling refilling
    cdef int sentence
    begin(&group, program)
    terms = bound_terms(program, graph)
    group.terms, group.marks = terms_in(terms), marks_in(marks)
    group.top_down = True
    group.keeping = KEPT_IF_ROOM if program.tables.storage == COSTS and marks is None else ALL_KEPT
    with nogil:
        while result.size < batch.size:
            group.first_mark = result.size
            memset(group.items, 0, sizeof(group.items))
            for sentence in range(fill_group(&group, batch, result.size, space, False)):
                if group.forgets:
                    show_refilling(&refilling, &group, forest)
                else:
                    show(&group, sentence, forest)
                forest.best(result)
    return result


def forest(LaneTables program, TermsByParent graph, Batch batch, bint upper=False):
    """The chart of a batch's one sentence, or None if it is out of range.

    With `upper`, each weight is raised by more than underflow can have taken from it.
    """
    cdef Workspace space = Workspace()
    terms = bound_terms(program, graph)
    cdef ChartReader result = ChartReader(graph, (program, batch, space, terms))
    cdef Group group
    cdef int count
    cdef unsigned state = simd_flush_to_zero()
    begin(&group, program)
    group.terms = terms_in(terms)
    try:
        with nogil:
            count = fill_group(&group, batch, 0, space, False)
            if upper:
                group.floor = FLOOR
                fill(&group)
            show(&group, 0, result)
    finally:
        simd_restore(state)
    return result if count else None


def totals(LaneTables program, Batch batch, LaneOutside outside=None):
    """Each sentence's log weight, or in bounds an upper bound on it. None if `outside` overflowed."""
    result = np.empty(batch.size)
    cdef double* logs = <double*>any_pointer(result)
    cdef Workspace space = Workspace()
    cdef Group group
    cdef Values values
    cdef int done = 0, count, sentence, length, root = program.tables.root
    cdef bint in_range = True, backwards = outside is not None
    cdef unsigned state = simd_flush_to_zero()
    begin(&group, program)
    group.top_down = True
    if program.tables.storage == WEIGHTS:
        group.keeping = KEPT_IF_ROOM if backwards else NOTHING_KEPT
    try:
        with nogil:
            while done < batch.size and in_range:
                count, logs[done] = fill_group(&group, batch, done, space, backwards), NAN
                for sentence in range(count):
                    values, length = values_of(&group, sentence, False), group.sentences[sentence].length
                    if not length:
                        logs[done + sentence] = NAN
                    elif values.storage == WEIGHTS:
                        logs[done + sentence] = log(group.roots[sentence]) - taken_out(&values, root, 0, length)
                    else:
                        logs[done + sentence] = 0.0 - cost_of(&values, root, 0, length)
                if backwards and count:
                    in_range = outside.run(&group)
                done += max(count, 1)
            if backwards:
                outside.collect()
    finally:
        simd_restore(state)
    return result if in_range else None


def remainder(LaneTables program, Batch batch, double modulus):
    """The weight of a batch's one sentence, if all are 1, modulo a number whose square times the length is exact."""
    cdef Workspace space = Workspace()
    cdef Group group
    begin(&group, program)
    group.keeping, group.top_down, group.modulus = NOTHING_KEPT, True, modulus
    with nogil:
        gather(&group, batch, 0, 1, space, False)
        fill(&group)
    return int(group.roots[0]) % int(modulus)


def expectations(LaneTables program, Batch batch, Probes probes, bint by_span):
    """Log weights; the probes' sums, by start and end if asked; each lexicon entry's expected count.

    Sentences whose log weight is NaN add nothing. The whole is None if the outside pass overflowed.
    """
    table, entry_counts = batch.blank_results(probes, by_span)
    logs = totals(program, batch, LaneOutside(program, probes, by_span, table, entry_counts))
    return None if logs is None or not np.isfinite(table).all() else (logs, table, entry_counts)
