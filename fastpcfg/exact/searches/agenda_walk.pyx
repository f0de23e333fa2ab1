"""Parsing from an agenda: the most promising item joins the chart next, and offers what it completes."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memset

from fastpcfg.exact.context cimport Context, Surroundings
from fastpcfg.kernels.chart_reader cimport Derivations, ChartReader, TermsByParent
from fastpcfg.kernels.heap cimport Heap, heap_pop, heap_push
from fastpcfg.kernels.inputs cimport Batch, Words, cell_of, double_pointer, int_pointer, on_grid
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.item_table cimport NO_ITEM, ItemTable, claim_item, clear_items, item_table_bytes
from fastpcfg.kernels.memory cimport Buffer, Scratch, reserve
from fastpcfg.kernels.values cimport ITEMS, Values

import numpy as np

from fastpcfg.errors import LimitError
from fastpcfg.kernels.graphs import group

cdef enum:
    NONE = -1
    # In a figure of merit, an item's context counts as this many words, and this much of its cost is
    # usual. With fewer words, wide items of any quality would crowd out the narrow ones.
    CONTEXT_WORDS = 30
    CONTEXT_COST = 12

cdef struct Offer:
    double cost
    int node, start, end
    int same_start, same_end  # the next item of the chart with this node and this start, or end
    unsigned char waiting, in_chart

cdef struct Index:
    # For each node: the nodes that it helps to build, and in a product the other operand.
    const int* first
    const int* built
    const int* other


@cython.final
cdef class AgendaTables:
    """A network indexed from children to parents, and the order in which to take its items.

    Without a context, that is by cost. With one, it is by the cost beyond what the item's words must
    cost, plus the larger of the context's two bounds. With a `patience`, the context holds guesses: the
    order is by their sum with that cost, divided by the words, and the search is not exact.
    """

    cdef object arrays
    cdef Context context
    cdef int size, root
    cdef double patience
    cdef size_t byte_limit
    cdef Index uses, as_left, as_right
    cdef const double* use_cost
    cdef const int* nodes

    def __init__(self, network, edges, size_t byte_limit, Context context=None, double patience=0):
        self.size, self.root, self.byte_limit = network.size, network.grammar.start_id, byte_limit
        self.context, self.patience = context, patience
        nodes = np.arange(self.size, dtype=np.int32)
        products, costs = nodes[network.products.start:], edges.cost[group(self.size, edges.child)[1]]
        self.arrays, self.nodes, self.use_cost = [nodes, costs], int_pointer(nodes), double_pointer(costs)
        self.uses = self.index(edges.child, edges.parent, edges.parent)
        self.as_left = self.index(network.left, products, network.right)
        self.as_right = self.index(network.right, products, network.left)

    cdef Index index(self, keys, built, other) except *:
        first, order = group(self.size, keys)
        built, other = built[order], other[order]
        self.arrays += [first, built, other]
        return Index(int_pointer(first), int_pointer(built), int_pointer(other))


@cython.final
cdef class Agenda(Scratch):
    """One sentence's items at a time."""

    cdef AgendaTables plan
    cdef Surroundings around
    cdef Words words
    cdef Heap heap
    cdef Buffer offer_buffer, list_buffer, chart_buffer
    cdef Offer* offers
    cdef ItemTable table  # of the offers
    cdef int* starting  # [position][node]: the latest such item of the chart
    cdef int* ending
    cdef int n_offers
    cdef long long built, work

    def __init__(self, AgendaTables plan):
        self.plan = plan
        self.around = None if plan.context is None else Surroundings(plan.context)

    cdef int check_room(self) except -1 nogil:
        cdef size_t size = 4 * sizeof(int) * (self.words.length + 1) * self.plan.size
        size += self.n_offers * sizeof(Offer) + item_table_bytes(&self.table) + self.heap.buffer.size
        if size > self.plan.byte_limit:
            with gil:
                raise LimitError(f"the agenda for {self.words.length:,} tokens is too large")
        return 0

    cdef int begin(self, Words words) except -1 nogil:
        cdef size_t lists = <size_t>(words.length + 1) * self.plan.size
        cdef int position, entry
        self.words = words
        self.n_offers = self.heap.size = self.built = 0
        self.check_room()
        self.starting = <int*>reserve(self, &self.list_buffer, 2 * lists * sizeof(int))
        self.ending = self.starting + lists
        memset(self.starting, 0xFF, 2 * lists * sizeof(int))
        clear_items(self, &self.table, 10)
        if self.around is not None:
            self.around.read(&self.words)
        for position in range(words.length):
            for entry in range(words.first[words.word[position]], words.first[words.word[position] + 1]):
                self.offer(words.leaf[entry], position, position + 1, on_grid(words.cost[entry]))
        return 0

    cdef inline double priority(self, int node, int start, int end, double cost) noexcept nogil:
        if self.around is None:
            return cost
        cdef double before = self.around.before[<size_t>start * self.plan.size + node]
        cdef double after = self.around.after[<size_t>(end - 1) * self.plan.size + node]
        cost -= self.around.word_costs[end] - self.around.word_costs[start]
        if self.plan.patience:
            return (cost + before + after - CONTEXT_COST) / (end - start + CONTEXT_WORDS)
        return cost + max(before, after)

    cdef int offer(self, int node, int start, int end, double cost) except -1 nogil:
        """Puts an item on the agenda, unless it has been there at no more cost."""
        cdef double priority = self.priority(node, start, end, cost)
        if priority == INFINITY:
            return 0
        cdef int* slot = claim_item(self, &self.table, node, start, end)
        if slot[0] == NO_ITEM:
            self.check_room()
            self.offers = <Offer*>reserve(self, &self.offer_buffer, (self.n_offers + 1) * sizeof(Offer))
            slot[0] = self.n_offers
            self.offers[self.n_offers] = Offer(INFINITY, node, start, end, NONE, NONE, False, False)
            self.n_offers += 1
        if cost < self.offers[slot[0]].cost:
            self.offers[slot[0]].cost, self.offers[slot[0]].waiting = cost, True
            heap_push(self, &self.heap, priority, 0, slot[0])
        return 0

    cdef int run(self) except -1 nogil:
        """An exact search goes on through ties, so that it finds the tree that every other finds."""
        cdef double last_priority = INFINITY, most_items = INFINITY
        cdef const Offer* item
        while self.heap.size and self.built < most_items:
            taken = heap_pop(&self.heap)
            if taken.key > last_priority:
                break
            item = self.offers + taken.value
            if not item.waiting:
                continue
            if item.node == self.plan.root and item.end - item.start == self.words.length:
                if self.plan.patience:
                    most_items = min(most_items, self.plan.patience * (self.built + 1))
                else:
                    last_priority = taken.key
            self.take(taken.value)
        return 0

    cdef int take(self, int index) except -1 nogil:
        """Enters an item in the chart, or its better cost, and offers all that it completes."""
        cdef Offer item = self.offers[index]
        cdef int* starting = self.starting + <size_t>item.start * self.plan.size
        cdef int* ending = self.ending + <size_t>item.end * self.plan.size
        cdef const Index* by = &self.plan.uses
        cdef int use, other
        self.built += 1
        self.offers[index].waiting = False
        if not item.in_chart:
            self.offers[index].in_chart = True
            self.offers[index].same_start, self.offers[index].same_end = starting[item.node], ending[item.node]
            starting[item.node] = ending[item.node] = index
        for use in range(by.first[item.node], by.first[item.node + 1]):
            self.offer(by.built[use], item.start, item.end, item.cost + self.plan.use_cost[use])
        by, starting = &self.plan.as_left, self.starting + <size_t>item.end * self.plan.size
        for use in range(by.first[item.node], by.first[item.node + 1]):
            other = starting[by.other[use]]
            while other != NONE:
                self.offer(by.built[use], item.start, self.offers[other].end, item.cost + self.offers[other].cost)
                other = self.offers[other].same_start
        by, ending = &self.plan.as_right, self.ending + <size_t>item.start * self.plan.size
        for use in range(by.first[item.node], by.first[item.node + 1]):
            other = ending[by.other[use]]
            while other != NONE:
                self.offer(by.built[use], self.offers[other].start, item.end, self.offers[other].cost + item.cost)
                other = self.offers[other].same_end
        return tick(&self.work, 100 + 20 * self.words.length)

    cdef int show(self, ChartReader forest) except -1 nogil:
        """Hands the chart to a forest, sorted by cell and then by node."""
        cdef size_t cells = cell_of(0, self.words.length + 1), cell, place, total = 0
        cdef size_t size = (cells + self.n_offers) * (sizeof(double) + sizeof(int))
        cdef size_t* cell_start = <size_t*>reserve(self, &self.chart_buffer, size)
        cdef double* costs = <double*>(cell_start + cells)
        cdef int* cell_size = <int*>memset(costs + self.n_offers, 0, cells * sizeof(int))
        cdef int* rows = cell_size + cells
        cdef int index, start, node
        cdef Values values
        for index in range(self.n_offers):
            cell_size[cell_of(self.offers[index].start, self.offers[index].end)] += self.offers[index].in_chart
        for cell in range(cells):
            cell_start[cell], total, cell_size[cell] = total, total + cell_size[cell], 0
        for start in range(self.words.length):
            for node in range(self.plan.size):
                index = self.starting[<size_t>start * self.plan.size + node]
                while index != NONE:
                    cell = cell_of(start, self.offers[index].end)
                    place = cell_start[cell] + cell_size[cell]
                    cell_size[cell] += 1
                    rows[place], costs[place], index = node, self.offers[index].cost, self.offers[index].same_start
        memset(&values, 0, sizeof(values))
        values.storage, values.row = ITEMS, self.plan.nodes
        values.cell_start, values.cell_size, values.item_row, values.item_cost = cell_start, cell_size, rows, costs
        return forest.attach(&values, &self.words, self.built)


def best_trees(AgendaTables plan, TermsByParent graph, Batch batch):
    """For sentences of at least one word, without brackets."""
    cdef Derivations result = Derivations()
    cdef ChartReader forest = ChartReader(graph)
    cdef Agenda agenda = Agenda(plan)
    with nogil:
        while result.size < batch.size:
            agenda.begin(batch.sentence(result.size))
            agenda.run()
            agenda.show(forest)
            forest.best(result)
    return result
