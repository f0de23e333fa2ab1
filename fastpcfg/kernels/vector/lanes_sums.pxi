# Sums in plain floating point, with proof that its range sufficed; and the outside pass.

from libc.math cimport NAN, exp, fabs, log
from libc.string cimport memset

from fastpcfg.kernels.inputs cimport Probes
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve, reserve_aligned, reserve_zeroed
from fastpcfg.kernels.values cimport cost_of


cdef extern from "<fenv.h>" nogil:
    int FE_ALL_EXCEPT, FE_OVERFLOW, FE_UNDERFLOW
    int feclearexcept(int)
    int fetestexcept(int)

# More than all that underflow can take from one sum.
cdef double FLOOR = 1e-295
# A sentence of over twice as many words first has its drift measured on this many.
cdef int SAMPLED_WORDS = 100


cdef inline double root_weight(const Group* group, int sentence) noexcept nogil:
    return group.roots[sentence] if group.sentences[sentence].length else 0


cdef int fill_in_range(Group* group) except -1 nogil:
    """Fills a chart of weights, and says whether every sentence's total is sure to be right."""
    cdef double totals[LARGEST_GROUP]
    cdef int sentence
    cdef bint agree = True
    feclearexcept(FE_ALL_EXCEPT)
    fill(group)
    if not fetestexcept(FE_OVERFLOW | FE_UNDERFLOW):
        return True
    if fetestexcept(FE_OVERFLOW):
        return False
    # What underflowed did not matter if an upper bound on the total is no higher.
    for sentence in range(group.count):
        totals[sentence] = root_weight(group, sentence)
    group.floor = FLOOR
    fill(group)
    group.floor = 0
    for sentence in range(group.count):
        agree &= root_weight(group, sentence) <= totals[sentence] * (1 + 1e-13)
    fill(group)
    return agree


cdef double drift(const Group* group) noexcept nogil:
    """The log of the factor by which each word changes the weights, where they are still in range."""
    cdef const Tables* tables = group.tables
    cdef int width = 1, row, start, step = 1 + group.length // 64
    cdef double largest, result = 0
    cdef const char* lane
    # The slab of the whole sentence may have only its initial rows.
    cdef int widest = group.length - 1 if group.length > 2 else group.length
    while width <= widest:
        # These spans all lie in the last block.
        start = 0 if tables.mirrored else group.length - width
        lane, largest = lane_of(group, 0, start, start + width), 0
        for row in range(tables.kept):
            if is_live(tables.rows + row, width):
                largest = max(largest, (<double*>(lane + <size_t>row * VECTOR_BYTES))[0])
        if largest > 1e200:
            break
        if largest > 1e-280:
            result = log(largest) / width
        width += step
    return result


cdef int fill_group(Group* group, Batch batch, int first, Workspace space, bint outside) except -1 nogil:
    """Fills the chart of the next few sentences. Returns how many, or 0 if the first is out of range."""
    cdef double correction, boost = 0
    gather(group, batch, first, LARGEST_GROUP, space, outside)
    if group.tables.storage != WEIGHTS:
        fill(group)
        return group.count
    if group.count > 1 and fill_in_range(group):
        return group.count
    if group.sentences[0].length > 2 * SAMPLED_WORDS:
        group.sentences[0].length = SAMPLED_WORDS
        settle_in(group, SAMPLED_WORDS, 1, space, outside)
        fill(group)
        boost = -drift(group)
    gather(group, batch, first, 1, space, outside)
    group.boost = boost
    for _ in range(4):
        if fill_in_range(group):
            return 1
        correction = drift(group)
        if fabs(correction) * group.length < 50:
            break
        group.boost -= correction
    return 0


cdef struct Reading:
    # A probe at one stage. `term` is its place among the totals.
    int outer, inner, column, term
    double factor


cdef class LaneOutside(Scratch):
    """The inside pass run backwards, and what it has gathered."""

    cdef Buffer reading_buffer, total_buffer, span_buffer
    cdef Uses uses
    cdef Reading* readings  # by stage, those that have to be read; then those that are terms of sums
    cdef int stages[5]
    cdef int first_of_terms, n_readings, columns
    cdef double* totals
    cdef bint by_span
    cdef double* table
    cdef double* entry_counts

    def __cinit__(self, LaneTables program, Probes probes, bint by_span, table, entry_counts):
        cdef const Tables* tables = &program.tables
        cdef int stage, column, probe, outer, inner, place, count = 0, n_terms = len(program.uses.parent)
        cdef Reading reading
        self.uses = uses_of(program)
        self.columns, self.by_span = probes.columns, by_span
        self.table, self.entry_counts = <double*>any_pointer(table), <double*>any_pointer(entry_counts)
        self.first_of_terms = self.n_readings = 4 * probes.first[probes.columns]
        self.readings = <Reading*>reserve(self, &self.reading_buffer, self.n_readings * sizeof(Reading))
        for stage in range(4):
            for column in range(self.columns):
                for probe in range(probes.first[column], probes.first[column + 1]):
                    outer, inner = probes.outer[probe], probes.inner[probe]
                    reading = Reading(tables.row[outer], tables.row[inner], column, -1, 0)
                    if not (is_filled(tables, reading.outer, stage) and is_filled(tables, reading.inner, stage)):
                        continue
                    reading.factor = exp(tables.offset[outer] - tables.offset[inner] - probes.cost[probe])
                    place = self.uses.place[stage * tables.n_rows + reading.inner]
                    if place >= 0 and not by_span:
                        reading.term = term_between(&self.uses, place, reading.outer)
                    if reading.term >= 0:
                        self.first_of_terms -= 1
                        self.readings[self.first_of_terms] = reading
                    else:
                        reading.term = n_terms + count
                        self.readings[count] = reading
                        count += 1
            self.stages[stage + 1] = count
        if not by_span:
            self.totals = <double*>reserve_zeroed(self, &self.total_buffer, (n_terms + count) * sizeof(double))

    cdef int run(self, Group* group) except -1 nogil:
        """Adds the group's expectations, and says whether they stayed in range."""
        cdef const Tables* tables = group.tables
        cdef Weights* gradients = <Weights*>(group.extra + group.left_bytes)
        cdef Weights* slab
        cdef Weights* gradient
        cdef int block, width, stage
        feclearexcept(FE_ALL_EXCEPT)
        memset(group.extra, 0, group.left_bytes)
        for block in reversed(range(group.blocks)):
            if group.forgets and block < group.blocks - 1:
                fill_block(group, gradients, block)
            memset(gradients, 0, <size_t>widest_in(group, block) * tables.seeded * VECTOR_BYTES)
            for width in reversed(range(1, widest_in(group, block) + 1)):
                slab, gradient = <Weights*>slab_of(group, block, width), gradients + <size_t>(width - 1) * tables.seeded
                enter_slab(group, block, width)
                stage = stage_at(group, width)
                seed(group, gradient, block, width)
                gather_sums(&self.uses, stage, slab, gradient, self.totals)
                if self.by_span:
                    self.read_spans(group, slab, gradient, block, width)
                else:
                    self.read(slab, gradient, stage)
                if width == 1:
                    self.count_entries(group, gradient, block)
                else:
                    bar_crossed(group, gradient, block, width)
                    scatter_products(group, slab, gradient, block, width)
                tick(&group.work, 3 * step_cost(tables, width))
        return not fetestexcept(FE_OVERFLOW)

    cdef void read(self, const Weights* slab, const Weights* gradient, int stage) noexcept nogil:
        cdef Reading reading
        for reading in self.readings[self.stages[stage]:self.stages[stage + 1]]:
            self.totals[reading.term] += weights_sum(times(load(gradient + reading.outer), load(slab + reading.inner)))

    cdef int read_spans(
        self, const Group* group, const Weights* slab, const Weights* gradient, int block, int width
    ) except -1 nogil:
        cdef Weights* totals = <Weights*>reserve_aligned(self, &self.span_buffer, self.columns * sizeof(Weights))
        cdef Weights share
        cdef int index, lane, start, column, stage = stage_at(group, width)
        cdef double* cell
        memset(totals, 0, self.columns * sizeof(Weights))
        for index in range(self.stages[stage], self.stages[stage + 1]):
            share = times(load(gradient + self.readings[index].outer), load(slab + self.readings[index].inner))
            accumulate(totals + self.readings[index].column, scaled(share, &self.readings[index].factor, 0))
        for lane in range(8):
            start = span_in(group, block, lane, width).start
            if start >= 0:
                cell = self.table + (<size_t>start * (group.length + 1) + start + width) * self.columns
                for column in range(self.columns):
                    cell[column] = (<double*>(totals + column))[lane]
        return 0

    cdef void collect(self) noexcept nogil:
        cdef Reading reading
        if self.by_span:
            return
        for reading in self.readings[:self.stages[4]]:
            self.table[reading.column] += self.totals[reading.term] * reading.factor
        for reading in self.readings[self.first_of_terms:self.n_readings]:
            self.table[reading.column] += self.totals[reading.term] * reading.factor

    cdef void count_entries(self, const Group* group, const Weights* gradient, int block) noexcept nogil:
        cdef const Words* words
        cdef Span span
        cdef int lane, word, entry
        cdef double shift, owed
        for lane in range(8):
            span = span_in(group, block, lane, 1)
            if span.start >= 0:
                words = group.sentences + span.sentence
                word, shift = words.word[span.start], word_shift(group, span.sentence, span.start)
                for entry in range(words.first[word], words.first[word + 1]):
                    owed = (<double*>(gradient + group.tables.row[words.leaf[entry]]))[lane]
                    self.entry_counts[entry] += owed * exp(shift - words.cost[entry])


cdef void seed(const Group* group, Weights* gradient, int block, int width) noexcept nogil:
    """Adds what a slab's rows are owed as roots, and as left children."""
    cdef const Tables* tables = group.tables
    cdef int sentence, lane
    for sentence in range(group.count):
        lane = root_lane(group, sentence, block, width)
        if lane >= 0 and root_weight(group, sentence) > 0:
            (<double*>(gradient + tables.row[tables.root]))[lane] += 1 / root_weight(group, sentence)
    collect_lefts(group, gradient, block, width)
