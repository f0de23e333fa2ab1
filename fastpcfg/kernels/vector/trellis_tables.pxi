# A recurrence, a lexicon and probes, as the pointers that the steps read.

# With costs past these, only log space is safe.
cdef double PRODUCT_COSTS = 50, LEAST_COST = -200
# The weight of a cost past this underflows.
cdef double FAINTEST = 700


cdef class Pinned(Scratch):
    """Keeps alive the arrays whose pointers it has taken."""

    cdef list arrays

    def __cinit__(self):
        self.arrays = []

    cdef const int* ints(self, values) except? NULL:
        array = np.ascontiguousarray(values, np.int32)
        self.arrays.append(array)
        return int_pointer(array)

    cdef const double* floats(self, values) except? NULL:
        """A copy that starts on a cache line."""
        room = np.empty(values.size + 8)
        start = (-<size_t>any_pointer(room) & 63) // 8
        room[start:start + values.size] = values.ravel()
        self.arrays.append(room)
        return double_pointer(room) + <size_t>start


cdef bint underflows(costs):
    return ((costs > FAINTEST) & (costs < INFINITY)).any()


def whole_vectors(written, *read):
    """How many eights, from the first on, have consecutive rows, and read none that they write."""
    count = len(written) // 8
    written, *read = (rows[:8 * count].reshape(count, 8) for rows in (written, *read))
    fits = (np.diff([written, *read]) == 1).all((0, 2)) & (abs(read[0] - written)[:, 0] >= 8)
    return np.append(fits, False).argmin()


cdef class Tables(Pinned):
    cdef Buffer layer_buffer
    cdef const Layer* stages[4]
    cdef bint are_weights, lossy

    def __init__(self, list stages, bint are_weights):
        cdef Layer* layer = <Layer*>reserve(self, &self.layer_buffer, sum(map(len, stages)) * sizeof(Layer))
        self.are_weights, self.stages[0] = are_weights, layer
        for stage in range(3):
            for products, edges, matrix in stages[stage]:
                layer[0] = Layer(
                    len(products.row), len(edges.parent), len(matrix.parents), len(matrix.children),
                    whole_vectors(products.row, products.word, products.rest),
                    whole_vectors(edges.parent, edges.child),
                    self.ints(products.row), self.ints(products.word), self.ints(products.rest),
                    self.factors(products.cost),
                    self.ints(edges.parent), self.ints(edges.child), self.factors(edges.cost),
                    self.ints(matrix.parents), self.ints(matrix.children),
                    self.factors(matrix.by_child), self.factors(matrix.by_parent),
                )
                layer += 1
            self.stages[stage + 1] = layer

    cdef const double* factors(self, costs) except? NULL:
        self.lossy |= underflows(costs)
        return self.floats(np.exp(-costs) if self.are_weights else costs)


cdef class Leaves(Pinned):
    """A lexicon's entries. Weights are over the word's greatest, whose cost is its `shift`."""

    cdef LeafTable lexicon
    cdef const int* row
    cdef const double* cost
    cdef const double* weight
    cdef const double* shift
    cdef const int* vectors  # of a word's entries: all that it has if their rows are consecutive, or else none
    cdef bint lossy

    def __init__(self, LeafTable lexicon, rows, bint summing):
        first, leaf, cost = lexicon.first, lexicon.leaf, lexicon.cost
        self.lexicon, self.row, self.cost = lexicon, self.ints(rows[leaf]), self.floats(cost)
        sizes, gaps = np.diff(first), np.append(0, (np.diff(rows[leaf]) != 1).cumsum())
        starts, stops = first[:len(sizes)], first[1:]
        self.vectors = self.ints(sizes // 8 * (gaps.take(starts, mode="clip") == gaps.take(stops - 1, mode="clip")))
        cdef Py_ssize_t entry
        if not summing:
            for entry in range(len(cost)):
                (<double*>self.cost)[entry] = on_grid(self.cost[entry])
            return
        shift = np.zeros(len(sizes))
        shift[sizes > 0] = np.minimum.reduceat(cost, starts[sizes > 0])
        excess = cost - shift.repeat(sizes)
        self.shift, self.weight, self.lossy = self.floats(shift), self.floats(np.exp(-excess)), underflows(excess)


cdef class ProbeRows(Pinned):
    cdef int size
    cdef const int* outer
    cdef const int* inner
    cdef const int* column
    cdef const double* cost
    cdef const double* weight

    def __init__(self, outer, inner, column, cost):
        self.size, self.outer, self.inner = len(outer), self.ints(outer), self.ints(inner)
        self.column, self.cost = self.ints(column), self.floats(cost)
        self.weight = self.floats(np.exp(-np.maximum(cost, -FAINTEST)))


cdef class TrellisTables(Pinned):
    cdef object schedule
    cdef Tables costs, weights
    cdef Leaves latest
    cdef int rows, root
    cdef long long step_work
    cdef size_t byte_limit
    cdef readonly bint word_first
    cdef bint summing
    cdef const int* row
    cdef const int* widest
    cdef const double* offset

    def __init__(self, recurrence, int root, size_t byte_limit, bint summing):
        schedule = self.schedule = recurrence.schedule
        self.root, self.byte_limit, self.summing = root, byte_limit, summing
        self.rows, self.word_first = len(schedule.widest), recurrence.word_first
        self.row, self.widest = self.ints(schedule.row), self.ints(schedule.widest)
        self.offset = self.floats(schedule.offset)
        self.step_work = 4 * self.rows + len(schedule.term_row)
        self.costs = Tables(recurrence.stages, False)
        if (
            summing
            and abs(np.append(schedule.product_cost, schedule.offset)).max() < PRODUCT_COSTS
            and schedule.term_cost.min(initial=0) > LEAST_COST
        ):
            self.weights = Tables(recurrence.stages, True)

    cdef Leaves leaves_of(self, LeafTable lexicon):
        """Most batches share the grammar's own lexicon."""
        cdef Leaves leaves = self.latest
        if leaves is None or leaves.lexicon is not lexicon:
            leaves = self.latest = Leaves(lexicon, self.schedule.row, self.summing)
        return leaves

    cdef list readings(self, Probes probes):
        """The probes for the first step, and at later ones for the word and for the longer span."""
        first, outer, inner, cost = probes.arrays
        row, offset, widest = self.schedule.row, self.schedule.offset, self.schedule.widest
        columns = (
            row[outer], row[inner], np.arange(probes.columns).repeat(np.diff(first)),
            cost + offset[inner] - offset[outer],
        )
        long_outer, long_inner = widest[row[outer]] > 1, widest[row[inner]] > 1
        return [
            ProbeRows(*[column[chosen] for column in columns])
            for chosen in (slice(None), ~long_outer & ~long_inner, long_outer & long_inner)
        ]
