"""Viterbi and forward-backward for right- and left-linear grammars, in time linear in the sentence.

Sums run on plain weights, rescaled at each word. If one underflows, a second pass that adds more
than was lost bounds the total from above; unless the two agree, the sentence is redone in log space.
Batches are plain sentences, without brackets or lattices.
"""

cimport cython
from libc.math cimport fabs, floor, log
from libc.string cimport memset

from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, TermsByParent
from fastpcfg.kernels.inputs cimport (
    Batch, LeafTable, Probes, Words, any_pointer, double_pointer, int_pointer, on_grid
)
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.simd cimport simd_flush_to_zero, simd_prefetch, simd_restore
from fastpcfg.kernels.values cimport LINEAR, Values

import numpy as np

from fastpcfg.errors import LimitError, megabytes

include "trellis_steps.pxi"
include "trellis_tables.pxi"


cdef extern from "<fenv.h>" nogil:
    int FE_ALL_EXCEPT, FE_OVERFLOW, FE_UNDERFLOW
    int feclearexcept(int)
    int fetestexcept(int)

# While scales stay within WIDEST_SCALE, underflow takes less than FLOOR from any value.
cdef double FLOOR = 1e-200, WIDEST_SCALE = 1e80
# Lines are read last to first, which processors do not foresee; they are fetched this far ahead.
cdef int AHEAD = 4


@cython.final
cdef class Trellis:
    """One sentence at a time: a line of values for each step, or only the last two lines."""

    cdef TrellisTables program
    cdef Tables tables
    cdef Leaves leaves
    cdef Words words
    cdef object memory
    cdef size_t mask  # on a step's number, to give its line
    cdef double* lines
    cdef double* scale  # of each line's products
    cdef double* word_shift  # the cost taken out of each line's word
    cdef double* shift  # the cost taken out of all its words
    cdef long long work

    def __cinit__(self, TrellisTables program, Batch batch, bint keep):
        cdef size_t steps = np.diff(batch.starts).max(initial=1) if keep else 2
        if steps * program.rows * sizeof(double) > program.byte_limit:
            raise LimitError(
                f"a chart for {steps:,} tokens needs {megabytes(steps * program.rows * sizeof(double))} "
                f"with this grammar, and the limit is {program.byte_limit >> 20:,} MB"
            )
        self.program, self.leaves = program, program.leaves_of(batch.lexicon)
        self.mask = <size_t>-1 if keep else 1
        # NumPy asks the system for huge pages, which are far cheaper to touch.
        self.memory = np.empty(steps * (program.rows + 3))
        self.scale = <double*>any_pointer(self.memory)
        self.word_shift, self.shift, self.lines = self.scale + steps, self.scale + 2 * steps, self.scale + 3 * steps
        self.tables = program.weights or program.costs

    cdef inline double* line(self, int step) noexcept nogil:
        return self.lines + (step & self.mask) * self.program.rows

    cdef inline int position(self, int step) noexcept nogil:
        """The word that a step reads, and also the step that reads a word."""
        return self.words.length - 1 - step if self.program.word_first else step

    cdef inline void fetch_entries(self, int step, const double* values, const int* places) noexcept nogil:
        """A large lexicon does not stay in the nearest caches."""
        cdef int word = self.words.word[self.position(step)]
        cdef Py_ssize_t entry
        for entry in range(self.words.first[word], self.words.first[word + 1], 8):
            simd_prefetch(values + entry)
            simd_prefetch(places + entry)

    cdef int forward(self, Semiring* ring, double start) except -1 nogil:
        """Fills the lines, each value beginning at `start`. Returns whether the scales stayed in range."""
        cdef Py_ssize_t step, ahead, row, entry, word, first, scattered, rows = self.program.rows
        cdef const Layer* layer
        cdef const int* leaf_row = self.leaves.row
        cdef const double* leaf = self.leaves.weight if Semiring is Weights else self.leaves.cost
        cdef double* now
        cdef double size = zero(ring), scale, shift = 0
        for step in range(self.words.length):
            now, word = self.line(step), self.words.word[self.position(step)]
            if Semiring is Weights:
                scale = 1 / size if size else 1
                if not 1 / WIDEST_SCALE < scale < WIDEST_SCALE:
                    return False
                self.word_shift[step & self.mask] = self.leaves.shift[word]
                shift += self.leaves.shift[word] + log(scale)
            else:
                # Whole numbers keep costs on their grid, and small enough to add exactly.
                scale = -floor(size) if size < INFINITY else 0
                self.word_shift[step & self.mask] = 0
                shift -= scale
            self.scale[step & self.mask], self.shift[step & self.mask], size = scale, shift, zero(ring)
            ahead = min(step + AHEAD, self.words.length - 1)
            self.fetch_entries(ahead, leaf, leaf_row)
            for row in range(0, rows, 8):
                simd_prefetch(self.line(ahead) + row)
            for row in range(rows):
                now[row] = start
            first = self.words.first[word]
            scattered = first + (0 if Semiring is SummedCosts else 8 * self.leaves.vectors[word])
            for entry in range(first, scattered, 8):
                row = leaf_row[first] + entry - first
                f64_store(now + row, added(ring, f64_fill(start), f64_fill(one(ring)), leaf + entry))
            for entry in range(scattered, self.words.first[word + 1]):
                now[leaf_row[entry]] = plus(ring, now[leaf_row[entry]], leaf[entry])
            layer = self.tables.stages[min(step, 2)]
            while layer < self.tables.stages[min(step, 2) + 1]:
                size = advance(ring, layer, now, self.line(max(step - 1, 0)), scale, size)
                layer += 1
            tick(&self.work, self.program.step_work)
        return True

    cdef double cost(self, int row, int step) noexcept nogil:
        cdef double value = self.line(step)[row]
        cdef const double* shift = self.shift if self.program.widest[row] > 1 else self.word_shift
        return (-log(value) if self.tables.are_weights else value) + shift[step & self.mask]

    cdef double total(self) noexcept nogil:
        cdef int root = self.program.row[self.program.root], length = self.words.length
        if length == 0 or self.program.widest[root] < min(length, 2):
            return -INFINITY
        return 0.0 - self.cost(root, length - 1) - self.program.offset[self.program.root]

    cdef int fill_weights(self) except -1 nogil:
        """Returns whether the total is sure to be right."""
        cdef double lower
        feclearexcept(FE_ALL_EXCEPT)
        if not self.forward(<Weights*>NULL, 0) or fetestexcept(FE_OVERFLOW):
            return False
        if not (fetestexcept(FE_UNDERFLOW) or self.leaves.lossy or self.tables.lossy):
            return True
        lower = self.total()
        if lower == -INFINITY or not self.forward(<Weights*>NULL, FLOOR):
            return False
        if not self.total() - lower <= 1e-13 + 1e-15 * fabs(lower):
            return False
        return self.mask == 1 or self.forward(<Weights*>NULL, 0)

    cdef int fill(self, Words words, bint try_weights) except -1 nogil:
        cdef unsigned state
        self.words = words
        if try_weights and self.program.weights is not None:
            with gil:
                self.tables = self.program.weights
            state = simd_flush_to_zero()
            try:
                if self.fill_weights():
                    return 0
            finally:
                simd_restore(state)
        with gil:
            self.tables = self.program.costs
        if self.program.summing:
            return self.forward(<SummedCosts*>NULL, INFINITY)
        return self.forward(<LeastCosts*>NULL, INFINITY)

    cdef int show(self, ChartReader forest) except -1 nogil:
        cdef Values values
        values.storage, values.word_first = LINEAR, self.program.word_first
        values.lookup, values.least_term, values.owner = look_up, least_term, <void*>self
        return forest.attach(&values, &self.words, <long long>self.words.length * self.program.rows)


cdef double look_up(const void* owner, int node, int start, int end) noexcept nogil:
    return span_cost(<Trellis>owner, node, start, end)


cdef int least_term(
    const void* owner, const int* child, const double* cost, int count, int start, int end
) noexcept nogil:
    return least_on_span(<Trellis>owner, child, cost, count, start, end)


cdef inline int least_on_span(
    Trellis trellis, const int* child, const double* cost, int count, int start, int end
) noexcept nogil:
    """As a loop over `span_cost`, with what depends only on the span taken out of it."""
    cdef const int* row = trellis.program.row
    cdef const int* widest = trellis.program.widest
    cdef const double* offset = trellis.program.offset
    cdef const double* line = trellis.line(end - start - 1)
    cdef const double* ahead = trellis.line(max(end - start - 1 - AHEAD, 0))
    cdef double value, least = INFINITY
    cdef Py_ssize_t term, place, found = 0
    cdef bint is_word = end - start == 1
    trellis.fetch_entries(max(end - start - 1 - AHEAD, 0), trellis.words.cost, trellis.words.leaf)
    for term in range(0, count, 4):
        simd_prefetch(ahead + row[child[term]])
    simd_prefetch(ahead + row[child[count - 1]])
    for term in range(count):
        place = row[child[term]]
        if widest[place] > 1 and not is_word:
            value = cost[term] + (line[place] + offset[child[term]])
        else:
            value = cost[term] + span_cost(trellis, child[term], start, end)
        # A branch here could not be predicted.
        found, least = max(found, term & -<Py_ssize_t>(value < least)), min(value, least)
    return <int>found


cdef inline double span_cost(Trellis trellis, int node, int start, int end) noexcept nogil:
    """Best costs lack an amount that depends only on the span, and so is the same for every choice."""
    cdef int row = trellis.program.row[node], step = end - start - 1
    if trellis.program.widest[row] <= 1:
        if step:
            return INFINITY
        step = trellis.position(start)
    elif trellis.position(step) != (start if trellis.program.word_first else end - 1):
        return INFINITY
    simd_prefetch(trellis.line(max(step - AHEAD, 0)) + row)
    if trellis.program.summing:
        return trellis.cost(row, step) + trellis.program.offset[node]
    return trellis.line(step)[row] + trellis.program.offset[node]


cdef class Pool(Pinned):
    """Many readings summed over steps, with eight steps to a vector."""

    cdef ProbeRows readings
    cdef int rows, waiting
    cdef double* values
    cdef double* derivatives
    cdef double* sums

    def __init__(self, ProbeRows readings, int rows):
        self.readings, self.rows = readings, rows
        self.values = <double*>self.floats(np.zeros(8 * (2 * rows + readings.size)))
        self.derivatives, self.sums = self.values + 8 * rows, self.values + 16 * rows

    cdef void add(self, const double* now, const double* owed) noexcept nogil:
        cdef int row
        for row in range(self.rows):
            self.values[8 * row + self.waiting], self.derivatives[8 * row + self.waiting] = now[row], owed[row]
        self.waiting += 1
        if self.waiting == 8:
            self.flush()

    cdef void flush(self) noexcept nogil:
        cdef const int* outer = self.readings.outer
        cdef const int* inner = self.readings.inner
        cdef const double* weight = self.readings.weight
        cdef double* values = self.values
        cdef double* derivatives = self.derivatives
        cdef double* sums = self.sums
        cdef Py_ssize_t index
        cdef F64x8 term
        for index in range(self.readings.size):
            term = f64_mul(f64_load(values + 8 * inner[index]), f64_fill(weight[index]))
            term = f64_mul(term, f64_load(derivatives + 8 * outer[index]))
            f64_store(sums + 8 * index, f64_add(f64_load(sums + 8 * index), term))
        memset(values, 0, 8 * self.rows * sizeof(double))
        self.waiting = 0

    cdef bint collect(self, double* table) noexcept:
        """Adds the sums to the table. Returns whether they stayed in range."""
        cdef Py_ssize_t index
        feclearexcept(FE_ALL_EXCEPT)
        self.flush()
        for index in range(8 * <Py_ssize_t>self.readings.size):
            table[self.readings.column[index >> 3]] += self.sums[index]
        return not fetestexcept(FE_OVERFLOW)


cdef class Backward:
    """The steps in reverse, which yield each probe's sum and each lexicon entry's expected count."""

    cdef Trellis trellis
    cdef ProbeRows first, words, rests
    cdef Pool pooled
    cdef object memory
    cdef double* owed
    cdef double* table
    cdef double* entry_counts
    cdef size_t stride  # between the table's lines, or 0 if all steps add to one

    def __cinit__(self, Trellis trellis, Probes probes, table, entry_counts):
        self.trellis, self.memory = trellis, np.empty(2 * trellis.program.rows)
        self.first, self.words, self.rests = trellis.program.readings(probes)
        self.owed, self.table = <double*>any_pointer(self.memory), <double*>any_pointer(table)
        self.entry_counts = <double*>any_pointer(entry_counts)
        self.stride = probes.columns if table.ndim > 1 else 0
        if not self.stride and self.rests.size > 2 * trellis.program.rows:
            self.pooled = Pool(self.rests, trellis.program.rows)

    cdef int run(self, Semiring* ring) except -1 nogil:
        cdef Py_ssize_t rows = self.trellis.program.rows, length = self.trellis.words.length, step, row, entry, word
        cdef int root = self.trellis.program.row[self.trellis.program.root]
        cdef const int* first = self.trellis.words.first
        cdef const int* leaf_row = self.trellis.leaves.row
        cdef const double* leaf = self.trellis.leaves.weight if Semiring is Weights else self.trellis.leaves.cost
        cdef const double* now = self.trellis.line(length - 1)
        cdef const double* before
        cdef const Layer* layer
        cdef double* owed = self.owed
        cdef double* owed_before = self.owed + rows
        cdef double* table
        cdef double* counts = self.entry_counts
        for row in range(rows):
            owed[row] = zero(ring)
        owed[root] = 1 / now[root] if Semiring is Weights else -now[root]
        for step in reversed(range(length)):
            now, before = self.trellis.line(step), self.trellis.line(max(step - 1, 0))
            for row in range(0, rows, 8):
                simd_prefetch(self.trellis.line(max(step - AHEAD, 0)) + row)
            for row in range(rows):
                owed_before[row] = zero(ring)
            layer = self.trellis.tables.stages[min(step, 2) + 1]
            while layer > self.trellis.tables.stages[min(step, 2)]:
                layer -= 1
                retreat(ring, layer[0], now, before, self.trellis.scale[step], owed, owed_before)
            table = self.table + self.trellis.position(step) * self.stride
            if step:
                read(ring, self.words, now, owed, table)
                if Semiring is Weights and self.pooled is not None:
                    self.pooled.add(now, owed)
                else:
                    read(ring, self.rests, now, owed, table + length * self.stride)
            else:
                read(ring, self.first, now, owed, table)
            word = self.trellis.words.word[self.trellis.position(step)]
            for entry in range(first[word], first[word + 1] if not self.stride else 0):
                counts[entry] += weight_of(ring, times(ring, owed[leaf_row[entry]], leaf[entry]))
            owed, owed_before = owed_before, owed
            tick(&self.trellis.work, self.trellis.program.step_work + self.rests.size)
        return 0

    cdef int add_sentence(self) except -1 nogil:
        """Returns whether the derivatives stayed in range."""
        if self.trellis.total() == -INFINITY:
            return True
        feclearexcept(FE_ALL_EXCEPT)
        if self.trellis.tables.are_weights:
            self.run(<Weights*>NULL)
            return not fetestexcept(FE_OVERFLOW)
        self.run(<SummedCosts*>NULL)
        return True


cdef inline double weight_of(Semiring* ring, double value) noexcept nogil:
    return value if Semiring is Weights else exp(-value)


cdef inline void read(
    Semiring* ring, ProbeRows readings, const double* now, const double* owed, double* table
) noexcept nogil:
    cdef const double* factor = readings.weight if Semiring is Weights else readings.cost
    cdef const int* outer = readings.outer
    cdef const int* inner = readings.inner
    cdef const int* column = readings.column
    cdef Py_ssize_t index
    cdef double value
    for index in range(readings.size):
        value = times(ring, now[inner[index]], factor[index])
        table[column[index]] += weight_of(ring, times(ring, value, owed[outer[index]]))


def best_trees(TrellisTables program, TermsByParent graph, Batch batch):
    cdef Derivations result = Derivations()
    cdef ChartReader forest = ChartReader(graph)
    cdef Trellis trellis = Trellis(program, batch, True)
    cdef int sentence
    with nogil:
        for sentence in range(batch.size):
            trellis.fill(batch.sentence(sentence), False)
            trellis.show(forest)
            forest.best(result)
    return result


def forest(TrellisTables program, TermsByParent graph, Batch batch):
    """The chart of a batch's one sentence, on the spans that its trees can have."""
    cdef Trellis trellis = Trellis(program, batch, True)
    cdef ChartReader result = ChartReader(graph, (batch, trellis))
    with nogil:
        trellis.fill(batch.sentence(0), True)
        trellis.show(result)
    return result


def totals(TrellisTables program, Batch batch):
    """Each sentence's log weight. Without sums, it tells only whether that is above -inf."""
    cdef Trellis trellis = Trellis(program, batch, False)
    result = np.empty(batch.size)
    cdef double* logs = <double*>any_pointer(result)
    cdef int sentence
    with nogil:
        for sentence in range(batch.size):
            trellis.fill(batch.sentence(sentence), True)
            logs[sentence] = trellis.total()
    return result


def expectations(TrellisTables program, Batch batch, Probes probes, bint by_position):
    """Log weights, the probes' sums, and each lexicon entry's expected count.

    By position, for one sentence, the sums are [0, word, column] on single words, and
    [1, word, column] on the longer span from the word to the end at which steps begin. Entries are not counted.
    """
    cdef Trellis trellis = Trellis(program, batch, True)
    cdef Backward backward
    result = np.empty(batch.size)
    cdef double* logs = <double*>any_pointer(result)
    cdef int sentence
    cdef bint try_weights, in_range
    for try_weights in (True, False):
        table = np.zeros([2, batch.length(0), probes.columns] if by_position else [probes.columns])
        entry_counts = np.zeros(len(batch.lexicon.leaf))
        backward, in_range = Backward(trellis, probes, table, entry_counts), True
        with nogil:
            for sentence in range(batch.size):
                trellis.fill(batch.sentence(sentence), try_weights)
                logs[sentence], in_range = trellis.total(), backward.add_sentence()
                if not in_range:
                    break
        if in_range and (backward.pooled is None or backward.pooled.collect(backward.table)):
            break
    return result, table, entry_counts
