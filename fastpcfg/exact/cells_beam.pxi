# The walk with a beam on each cell. An item's merit is its cost plus a guess at what lies outside it:
# a constant, and a cost for each of its neighbours.

from fastpcfg.exact.context cimport Context, Surroundings
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push

from fastpcfg.arrays import records

cdef enum:
    # A right operand of more products than this finds them in a table by left operand.
    FEW_JOINS = 6
    JOIN_TABLE_CELLS = 1 << 22
    # In nats: the most that an item is expected to gain from its neighbours, and a split from its parent.
    NEIGHBOURS_GAIN = 3
    PARENTS_GAIN = 5

cdef struct Guess:
    float cost
    int symbol

cdef struct Use:
    Guess guess  # with the use's own cost
    int row
    double cost

cdef struct Pair:
    Guess best_use
    int row

cdef struct Role:
    int left_place
    int line, first_join, stop_join  # as a right operand: its line in the table or less than 0, and its joins

cdef struct Operand:
    double cost
    float merit  # without the cell's part
    int place  # among the left operands, or of a right one's line in the table
    int first_join, stop_join

cdef struct Survivors:
    int first, n_lefts, stop  # a cell's operands, the left ones first
    float best_left, best_right

cdef struct Hit:
    double cost
    int row

cdef struct Outlook:
    # The cell's part of every guess, and the worst merit that it takes.
    const float* before
    const float* after
    float spread, limit


cdef inline float merit_of(const Outlook* outlook, const Guess* guess, double cost) noexcept nogil:
    cdef float neighbours = outlook.before[guess.symbol] + outlook.after[guess.symbol]
    return <float>cost + guess.cost + neighbours


@cython.final
cdef class Guesses:
    """For a network without hooks: each node's constant, its place in the context, and its count.

    Products and left operands are numbered again, commonest first, which keeps the busy ones in a cache.
    """

    cdef CellTables circuit
    cdef Context context
    cdef object arrays
    cdef const Guess* of_row
    cdef const Use* uses  # best first
    cdef const Pair* pairs
    cdef const Role* roles  # of each row
    cdef const int* join_left
    cdef const int* join_pair
    cdef const int* join_table  # by right and left operand, the pair or -1

    def __init__(self, network, edges, size_t byte_limit, Context context, cost, symbol, counts):
        edges = edges.take((edges.cost + cost[edges.parent]).argsort(kind="stable"))
        self.circuit, self.context = CellTables(network, edges, np.empty((0, 0), bool), byte_limit), context
        tables = self.circuit.arrays
        first_use, use_row, factors = tables["first_use"], tables["use_row"], tables["factors"]
        first_join, join_left, join_row = tables["first_join"], tables["join_left"], tables["join_row"]
        left_place = tables["left_place"]
        size, n_left, nodes = self.circuit.size, self.circuit.n_left, self.circuit.rows.argsort()
        of_row = records(GUESS, cost=cost[nodes], symbol=symbol[nodes])
        of_use = of_row[np.append(use_row, 0)]
        of_use["cost"][: len(factors)] += factors
        uses = records(USE, guess=of_use[: len(factors)], row=use_row, cost=factors)

        joins, counts = np.diff(first_join), counts[nodes]
        rights = np.arange(size).repeat(joins)
        join_pair, places = rank_of(counts[join_row]), np.append(rank_of(counts[left_place >= 0]), np.int32(-1))
        products, join_left = join_row[join_pair.argsort()], places[join_left]
        pairs = records(PAIR, best_use=of_use[first_use[products]], row=products)

        tabled = (-joins).argsort()[: min(np.count_nonzero(joins > FEW_JOINS), JOIN_TABLE_CELLS // (n_left + 1))]
        line, table = np.full(size, -1), np.full((len(tabled) + 1, n_left + 1), -1, np.int32)
        line[tabled] = np.arange(len(tabled))
        table[line[rights], join_left] = join_pair
        roles = records(
            ROLE, left_place=places[left_place], line=line * (n_left + 1),
            first_join=first_join[: size], stop_join=first_join[1:],
        )
        self.arrays = of_row, uses, pairs, roles, join_left, join_pair, table
        self.of_row, self.uses = <Guess*>any_pointer(of_row), <Use*>any_pointer(uses)
        self.pairs, self.roles = <Pair*>any_pointer(pairs), <Role*>any_pointer(roles)
        self.join_left, self.join_pair = int_pointer(join_left), int_pointer(join_pair)
        self.join_table = int_pointer(table)


# NumPy reads each type off its struct, so the two cannot differ.
cdef Use any_use
cdef Pair any_pair
cdef Role any_role
cdef object USE = np.asarray(<Use[:1]>&any_use).dtype, GUESS = USE["guess"]
cdef object PAIR = np.asarray(<Pair[:1]>&any_pair).dtype, ROLE = np.asarray(<Role[:1]>&any_role).dtype


cdef object rank_of(counts):
    return (-counts).argsort(kind="stable").argsort().astype(np.int32)


@cython.final
cdef class BeamChart(Scratch):
    """A chart in which only the best items of a cell, by number and by merit, go on to wider cells."""

    cdef CellChart chart
    cdef Guesses guesses
    cdef size_t width
    cdef float threshold
    cdef Heap heap
    cdef Buffer cell_buffer, pair_buffer, operand_buffer
    cdef Survivors* survivors
    cdef int n_operands
    cdef Surroundings around

    # For the open cell: each product's cost so far, the products that have one, and scratch lists.
    cdef Outlook outlook
    cdef double* pair_costs
    cdef int* pairs
    cdef int* chosen
    cdef Hit* hits
    cdef Operand* near

    def __init__(self, Guesses guesses, size_t width, float threshold):
        cdef size_t size = guesses.circuit.size + 1, row
        self.chart, self.guesses = CellChart(guesses.circuit), guesses
        self.width, self.threshold, self.around = width, threshold, Surroundings(guesses.context)
        self.pair_costs = <double*>reserve(
            self, &self.pair_buffer, size * (sizeof(double) + sizeof(Hit) + sizeof(Operand) + 2 * sizeof(int))
        )
        self.hits = <Hit*>(self.pair_costs + size)
        self.near = <Operand*>(self.hits + size)
        self.pairs = <int*>(self.near + size)
        self.chosen = self.pairs + size
        for row in range(size):
            self.pair_costs[row] = INFINITY

    cdef int fill(self, Words words) except -1 nogil:
        cdef size_t cells = cell_of(0, words.length + 1), cell
        cdef int start, end
        self.chart.prepare(words)
        self.survivors = <Survivors*>reserve_zeroed(self, &self.cell_buffer, cells * sizeof(Survivors))
        self.n_operands = 0
        if self.around.bytes_for(words.length) > self.chart.circuit.byte_limit:
            self.chart.refuse()
        self.around.read(&words)
        for start in reversed(range(words.length)):
            for end in range(start + 1, words.length + 1):
                cell = cell_of(start, end)
                self.survivors[cell].best_left = self.survivors[cell].best_right = 1e30
                self.open(start, end)
                self.chart.first_live = self.chart.first_queued = self.chart.n_bit_words
                self.chart.last_live = -1
                read_words(self.chart, start, end, <double*>NULL)
                self.admit(self.pair_up(start, end))
                close_cell(self.chart, start, end, <double*>NULL)
                self.narrow(cell)
                self.index_lefts(start, end, True)
            while self.chart.n_splits:
                self.chart.n_splits -= 1
                self.index_lefts(start, self.chart.splits[self.chart.n_splits], False)
        return 0

    cdef void open(self, int start, int end) noexcept nogil:
        cdef size_t size = self.guesses.context.size
        self.outlook = Outlook(
            self.around.before + start * size, self.around.after + (end - 1) * size,
            spread=self.threshold if end - start < self.chart.words.length else 1e30, limit=1e30,
        )

    cdef int pair_up(self, int start, int end) except -1 nogil:
        """Lists the products of the cell's promising splits, and returns how many."""
        cdef float best = INFINITY, reach = self.outlook.spread + PARENTS_GAIN
        cdef size_t left, right
        cdef int index, count = 0
        for index in range(self.chart.n_splits):
            left, right = cell_of(start, self.chart.splits[index]), cell_of(self.chart.splits[index], end)
            best = min(best, self.survivors[left].best_left + self.survivors[right].best_right)
        reach = min(best + reach, 1e29)
        for index in range(self.chart.n_splits):
            left, right = cell_of(start, self.chart.splits[index]), cell_of(self.chart.splits[index], end)
            if self.survivors[left].best_left + self.survivors[right].best_right <= reach:
                count = self.join(index, left, right, reach, count)
        tick(&self.chart.work, 10 * (count + self.chart.n_splits))
        return count

    cdef inline int join(self, int split, size_t left_cell, size_t right_cell, float reach, int count) noexcept nogil:
        """Adds one split's products to the list. Each step filters without branching, which would cost the most."""
        cdef const Operand* operands = <Operand*>self.operand_buffer.block
        cdef const Survivors* lefts = self.survivors + left_cell
        cdef const Survivors* rights = self.survivors + right_cell
        cdef const int* join_left = self.guesses.join_left
        cdef const int* join_pair = self.guesses.join_pair
        cdef const int* left_items = self.chart.lefts + <size_t>split * self.chart.circuit.n_left
        cdef const Operand* right
        cdef const int* table
        cdef Operand* near = self.near
        cdef Hit* hits = self.hits
        cdef int* chosen = self.chosen
        cdef int n_near = 0, n_chosen = 0, n_hits = 0, index, one, row
        cdef double old
        for index in range(lefts.first, lefts.first + lefts.n_lefts):
            near[n_near] = operands[index]
            n_near += operands[index].merit <= reach - rights.best_right
        for index in range(rights.first + rights.n_lefts, rights.stop):
            chosen[n_chosen] = index
            n_chosen += operands[index].merit <= reach - lefts.best_left
        for index in range(n_chosen):
            right = operands + chosen[index]
            if right.place >= 0:
                table = self.guesses.join_table + right.place
                for one in range(n_near):
                    row = table[near[one].place]
                    hits[n_hits] = Hit(near[one].cost + right.cost, row)
                    n_hits += (row >= 0) & (near[one].merit + right.merit <= reach)
            else:
                for one in range(right.first_join, right.stop_join):
                    row = left_items[join_left[one]]
                    hits[n_hits] = Hit(operands[row - (row > 0)].cost + right.cost, join_pair[one])
                    n_hits += row > 0
        for index in range(n_hits):
            row = self.pairs[count] = hits[index].row
            old = self.pair_costs[row]
            self.pair_costs[row] = min(old, hits[index].cost)
            count += old > 1e300
        return count

    cdef int admit(self, int n_pairs) except -1 nogil:
        """Passes values up the sums, but only those within the spread of the best merit so far."""
        cdef const Pair* pair
        cdef uint64_t* queued = self.chart.queued
        cdef Outlook outlook = self.outlook
        cdef int index, row, kept = 0
        cdef double cost
        for index in range(n_pairs):
            row = self.pairs[index]
            self.hits[index], self.pair_costs[row] = Hit(self.pair_costs[row], row), INFINITY
            pair = self.guesses.pairs + row
            cost = merit_of(&outlook, &pair.best_use, self.hits[index].cost)
            outlook.limit = min(outlook.limit, <float>cost + outlook.spread)
        for index in range(n_pairs):
            pair, cost = self.guesses.pairs + self.hits[index].row, self.hits[index].cost
            self.hits[kept] = Hit(cost, pair.row)
            kept += cost + pair.best_use.cost - NEIGHBOURS_GAIN <= outlook.limit
        for index in range(kept):
            row, cost = self.hits[index].row, self.hits[index].cost
            if self.pass_up(&outlook, row, cost):
                offer(self.chart, row, cost)
                queued[row >> 6] &= ~(<uint64_t>1 << (row & 63))
        row = next_queued(self.chart)
        while row >= 0:
            self.pass_up(&outlook, row, (<double*>self.chart.open_values)[row])
            row = next_queued(self.chart)
        self.outlook.limit = outlook.limit
        return 0

    cdef inline bint pass_up(self, Outlook* outlook, int row, double cost) noexcept nogil:
        cdef const Use* uses = self.guesses.uses
        cdef float merit, worst = outlook.limit + NEIGHBOURS_GAIN - cost
        cdef bint used = False
        cdef int use
        for use in range(self.chart.circuit.first_use[row], self.chart.circuit.first_use[row + 1]):
            if uses[use].guess.cost > worst:
                break
            merit = merit_of(outlook, &uses[use].guess, cost)
            if merit <= outlook.limit:
                outlook.limit, used = min(outlook.limit, merit + outlook.spread), True
                offer(self.chart, uses[use].row, cost + uses[use].cost)
        return used

    cdef int narrow(self, size_t cell) except -1 nogil:
        """Lists the cell's best operands, for wider cells to use."""
        cdef size_t first = self.chart.cell_start[cell], stop = self.chart.n_items, item
        cdef const int* rows = <int*>self.chart.row_buffer.block
        cdef const double* costs = <double*>self.chart.value_buffer.block
        cdef const Role* roles = self.guesses.roles
        cdef const Role* role
        cdef float limit = self.outlook.limit + 0.01  # merits are summed in another order here
        cdef int* chosen = self.chosen
        cdef size_t count = 0
        cdef int row
        for item in range(first, stop):
            row = chosen[count] = rows[item]
            count += ((roles[row].first_join < roles[row].stop_join) | (roles[row].left_place >= 0)) & (
                merit_of(&self.outlook, self.guesses.of_row + row, costs[item]) <= limit
            )
        costs = <double*>self.chart.open_values
        if count > self.width:
            self.heap.size = 0
            for item in range(count):
                row = chosen[item]
                heap_push(self, &self.heap, merit_of(&self.outlook, self.guesses.of_row + row, costs[row]), 0, row)
            count = self.width
            for item in range(count):
                chosen[item] = heap_pop(&self.heap).value

        cdef Survivors* survivors = self.survivors + cell
        cdef Operand* operands = <Operand*>reserve(
            self, &self.operand_buffer, (self.n_operands + 2 * count + 1) * sizeof(Operand)
        )
        cdef int n = self.n_operands
        cdef float merit
        for item in range(count):
            row = chosen[item]
            role, merit = roles + row, costs[row] + self.guesses.of_row[row].cost
            operands[n] = Operand(costs[row], merit, role.left_place, 0, 0)
            survivors.best_left = min(survivors.best_left, merit + <float>1e30 * (role.left_place < 0))
            n += role.left_place >= 0
        survivors.first, survivors.n_lefts = self.n_operands, n - self.n_operands
        for item in range(count):
            row = chosen[item]
            role, merit = roles + row, costs[row] + self.guesses.of_row[row].cost
            operands[n] = Operand(costs[row], merit, role.line, role.first_join, role.stop_join)
            survivors.best_right = min(survivors.best_right, merit + <float>1e30 * (role.first_join == role.stop_join))
            n += role.first_join < role.stop_join
        survivors.stop = self.n_operands = n
        return 0

    cdef void index_lefts(self, int start, int end, bint present) noexcept nogil:
        """As the chart's own, but only the survivors count."""
        cdef const Survivors* survivors = self.survivors + cell_of(start, end)
        cdef const Operand* operands = <Operand*>self.operand_buffer.block
        cdef int* lefts = self.chart.lefts + <size_t>self.chart.n_splits * self.chart.circuit.n_left
        cdef int index
        for index in range(survivors.first, survivors.first + survivors.n_lefts):
            lefts[operands[index].place] = index + 1 if present else 0
        if present and survivors.n_lefts:
            self.chart.splits[self.chart.n_splits] = end
            self.chart.n_splits += 1

    cdef Derivations best_trees(self, TermsByParent graph, Batch batch):
        cdef Derivations result = Derivations()
        cdef ChartReader forest = ChartReader(graph)
        with nogil:
            while result.size < batch.size:
                self.fill(batch.sentence(result.size))
                self.chart.show(forest)
                forest.best(result)
        return result


def beam_trees(Guesses guesses, TermsByParent graph, Batch batch, size_t width, float threshold):
    """For sentences of at least one word, without brackets."""
    return BeamChart(guesses, width, threshold).best_trees(graph, batch)
