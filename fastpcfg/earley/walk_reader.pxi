# Reading the chart from the top down, without trying every position of a span as a split.

cdef struct Splits:
    int product, start, end
    int lowest
    int at, left, right  # the latest split, and the items on its two sides


cdef inline Splits splits_of(Items chart, int item, int end) noexcept nogil:
    cdef Found found = chart.items[item]
    cdef int lowest = max(found.start + 1, found.choice - found.spread)
    return Splits(found.row, found.start, end, lowest, min(end, found.choice + found.spread + 1), NONE, NONE)


cdef inline bint next_split(Items chart, Splits* splits) noexcept nogil:
    """Moves to the next lower split, if there is one."""
    cdef int right = chart.walk.right[splits.product], stop = chart.columns[splits.end + 1].first_item
    cdef const Found* found
    while splits.at > splits.lowest:
        splits.at -= 1
        splits.right = chart.place(right, splits.at, splits.end)
        if splits.right == stop:
            break
        found = chart.items + splits.right
        if found.start < splits.at:
            splits.at = found.start + 1
        elif found.row == right:
            splits.left = chart.find(chart.walk.left[splits.product], splits.start, splits.at)
            if splits.left != NONE:
                return True
    return False


cdef double cost_in(const void* owner, int node, int start, int end) noexcept nogil:
    return (<Items>owner).cost((<Items>owner).find((<Items>owner).walk.row[node], start, end))


ctypedef double (*CostLookup)(const void*, int, int, int) noexcept nogil


cdef class WalkReader(ChartReader):
    """For a chart whose items are looked up one by one."""

    cdef int read(self, CostLookup lookup, void* chart, const Words* words, int64_t items) except -1 nogil:
        cdef Values values
        memset(&values, 0, sizeof(values))
        values.storage, values.lookup, values.owner = LINEAR, lookup, chart
        return self.attach(&values, words, items)

    @cython.final
    cdef inline int add_edge(self, double cost, int choice) except -1 nogil:
        cdef Choice* edges = <Choice*>reserve(self, &self.edge_buffer, (<size_t>self.n_edges + 1) * sizeof(Choice))
        edges[self.n_edges] = Choice(cost, choice, True)
        self.n_edges += 1
        return 0


@cython.final
cdef class ItemReader(WalkReader):
    """Its owner is a chart and a batch. With `best_only`, an item lists no edge but its best."""

    cdef Items chart
    cdef bint best_only

    def __init__(self, TermsByParent graph, owner):
        self.chart = owner[0]

    cdef int read_items(self) except -1 nogil:
        return self.read(cost_in, <void*>self.chart, &self.chart.words, self.chart.n_items)

    cdef int add_edges(self, int node, int start, int end) except -1 nogil:
        cdef bint is_product = self.graph.first_product <= node <= self.graph.last_product
        cdef bint is_leaf = self.graph.first_leaf <= node < self.graph.first_product
        if start == end or is_leaf or not (is_product or self.best_only):
            return ChartReader.add_edges(self, node, start, end)
        cdef int item = self.chart.find(self.chart.walk.row[node], start, end)
        if item == NONE:
            return 0
        if self.best_only:
            return self.add_edge(self.chart.cost(item), self.chart.items[item].choice)
        cdef Splits splits = splits_of(self.chart, item, end)
        while next_split(self.chart, &splits):
            self.add_edge(self.chart.cost(splits.left) + self.chart.cost(splits.right), splits.at)
        return 0
