"""Trees from a filled chart.

The chart holds no back-pointers, and may hold only lower bounds. A top-down pass lists the edges of
each item that it visits, and makes an edge's cost exact only while it could still be the best one.
Costs lie on a grid and ties go to the lowest choice, so every kernel's chart gives the same tree.
"""

cimport cython
from libc.math cimport INFINITY, NAN, exp, isnan

from fastpcfg.kernels.codes cimport CLOSE_CODE, LEAF_CODE
from fastpcfg.kernels.heap cimport heap_pop, heap_push
from fastpcfg.kernels.inputs cimport double_pointer, entry_end, int_pointer, on_grid
from fastpcfg.kernels.interrupt cimport tick
from fastpcfg.kernels.item_table cimport NO_ITEM, claim_item, clear_items
from fastpcfg.kernels.memory cimport reserve
from fastpcfg.kernels.random cimport uniform
from fastpcfg.kernels.values cimport BOUNDS, LINEAR, REFILLED, SATURATED, cost_of

import numpy as np

from fastpcfg import limits
from fastpcfg.errors import LimitError

include "chart_reader_bounds.pxi"

cdef enum:
    NONE = -1
    # Making bounds exact recurses, and some threads have small stacks.
    DEEPEST = 600
    NODES_A_WORD = 50

# A few empty rules can nest into a tree of any size.
cdef int LARGEST_TREE = limits.PARSED_NODES

cdef struct Mark:
    size_t codes, entries
    double logprob
    int64_t items


cdef class TermsByParent:
    """A network's terms by parent. Those of `size + node` give a node on a cycle its value without recursion."""

    def __init__(self, network, bint summing, empty_cost, first, child, before, after, cost, true_cost):
        empty_symbol = np.ascontiguousarray((network.empty != NONE).nonzero()[0], np.int32)
        self.arrays = network, first, child, before, after, cost, true_cost, empty_cost, empty_symbol
        self.size, self.n_labels, self.summing = network.size, len(network.grammar.symbols), summing
        self.root = network.grammar.start_id
        self.empty_root = network.empty[self.root]
        self.first_leaf, self.first_empty = network.leaves.start, network.empties.start
        self.first_product, self.last_product = network.products.start, network.products.stop - 1
        self.first, self.child = int_pointer(first), int_pointer(child)
        self.before, self.after = int_pointer(before), int_pointer(after)
        self.left, self.right = int_pointer(network.left), int_pointer(network.right)
        self.cost, self.true_cost = double_pointer(cost), double_pointer(true_cost)
        self.empty_cost, self.empty_symbol = double_pointer(empty_cost), int_pointer(empty_symbol)


@cython.final
@cython.no_gc
cdef class Derivation:
    """A tree as the bytes of its codes and of the lexicon entries at its leaves, both C ints.

    Without a tree, `logprob` is -inf. `items` is how many the search built.
    """

    cdef readonly double logprob
    cdef readonly bytes codes, entries
    cdef public int64_t items

    @property
    def is_undecided(self):
        """Whether the chart's numbers were too coarse to tell, so that an exact chart must."""
        return isnan(self.logprob)


cdef class Derivations(Scratch):
    """A list of them that a kernel can add to without the GIL. It marks an undecided one by NaN."""

    cdef int put(self, int code) except -1 nogil:
        (<int*>reserve(self, &self.code_buffer, (self.n_codes + 1) * sizeof(int)))[self.n_codes] = code
        self.n_codes += 1
        return 0

    cdef int finish(self, double logprob, int64_t items) except -1 nogil:
        cdef Mark* marks = <Mark*>reserve(self, &self.mark_buffer, (self.size + 2) * sizeof(Mark))
        marks[0] = Mark(0, 0, 0, 0)
        self.size += 1
        marks[self.size] = Mark(self.n_codes, self.n_entries, logprob, items)
        return 0

    def __len__(self):
        return self.size

    def __iter__(self):
        return iter([self[index] for index in range(self.size)])

    def __getitem__(self, int index):
        if not 0 <= index < self.size:
            raise IndexError
        cdef const Mark* before = <Mark*>self.mark_buffer.block + index
        cdef const Mark* own = before + 1
        cdef Derivation found = Derivation.__new__(Derivation)
        found.logprob, found.items = own.logprob, own.items
        found.codes = self.code_buffer.block[before.codes * sizeof(int):own.codes * sizeof(int)]
        found.entries = self.entry_buffer.block[before.entries * sizeof(int):own.entries * sizeof(int)]
        return found


cdef class ChartReader(Scratch):
    """One sentence's chart, and the items of it that have been looked into. Not for two threads at once."""

    def __cinit__(self, TermsByParent graph, owner=None):
        self.graph, self.owner = graph, owner

    cdef int attach(self, const Values* values, const Words* words, int64_t items) except -1 nogil:
        self.values, self.words, self.items = values[0], words[0], items
        self.n_items = self.n_edges = self.depth = 0
        self.top = Visit(self.graph.root if words.length else self.graph.empty_root, 0, words.length)
        clear_items(self, &self.table, 9)
        # Past this, as in a flood of ties, filling an exact chart is the quicker way.
        self.budget = 50_000 + items * (4 + words.length // 8) // 32
        return 0

    cdef double ceiling(self) noexcept nogil:
        """Trees that cost this much may pass through items whose bounds overflowed."""
        cdef Values* values = &self.values
        if values.storage != BOUNDS or self.words.length == 0:
            return INFINITY
        return (
            (SATURATED - 1) * values.unit + values.offset[self.graph.root]
            + values.shift[self.words.length] - values.join_cost
        )

    cdef int find(self, int node, int start, int end) except -1 nogil:
        """The number of an item, whose edges are listed on first use."""
        cdef int* known = claim_item(self, &self.table, node, start, end)
        cdef int first_edge = self.n_edges
        cdef ReadItem* items
        if known[0] == NO_ITEM:
            self.add_edges(node, start, end)
            items = <ReadItem*>reserve(self, &self.item_buffer, (self.n_items + 1) * sizeof(ReadItem))
            items[self.n_items] = ReadItem(node, start, end, first_edge, self.n_edges - first_edge, 0)
            known[0] = self.n_items
            self.n_items += 1
        return known[0]

    cdef int add_edges(self, int node, int start, int end) except -1 nogil:
        cdef const Values* values = &self.values
        cdef const Words* words = &self.words
        cdef int choice, first, last, left = NONE, right = NONE
        cdef bint is_leaf = self.graph.first_leaf <= node < self.graph.first_product
        cdef bint exact = values.storage != BOUNDS or is_leaf or start == end
        cdef double cost
        cdef Choice* edges
        if is_leaf:
            first, last = words.first[words.word[start]], words.first[words.word[start] + 1]
        elif self.graph.first_product <= node <= self.graph.last_product:
            left = self.graph.left[node - self.graph.first_product]
            right = self.graph.right[node - self.graph.first_product]
            first, last = start + 1, end
            if values.storage == LINEAR and first < last:
                first = first if values.word_first else last - 1
                last = first + 1
        else:
            first, last = self.graph.first[node], self.graph.first[node + 1]
        edges = <Choice*>reserve(self, &self.edge_buffer, (<size_t>self.n_edges + last - first) * sizeof(Choice))
        self.budget -= (last - first) * (1 if left != NONE else 2 + (end - start) // 4)
        tick(&self.work, 10 * (last - first))
        if not exact and left == NONE:
            self.n_edges += bound_terms(values, first, last, start, end, edges + self.n_edges)
            return 0
        if not exact:
            self.n_edges += bound_splits(values, node, start, end, edges + self.n_edges)
            return 0
        for choice in range(first, last):
            if is_leaf:
                if words.leaf[choice] != node or entry_end(words, start, choice) != end:
                    continue
                cost = words.cost[choice] if self.graph.summing else on_grid(words.cost[choice])
            elif left != NONE:
                cost = cost_of(values, left, start, choice)
                if cost < INFINITY:
                    cost += cost_of(values, right, choice, end)
            else:
                cost = self.graph.cost[choice]
                if start < end:
                    cost += cost_of(values, self.graph.child[choice], start, end)
            if cost < INFINITY:
                edges[self.n_edges] = Choice(cost, choice, True)
                self.n_edges += 1
        return 0

    cdef double exact(self, int node, int start, int end) except? -1 nogil:
        cdef double cost
        if self.depth == DEEPEST:
            self.budget = -1
        self.depth += 1
        cost = self.ranked(self.find(node, start, end), 0)
        self.depth -= 1
        return cost

    cdef int resolve(self, int index, int edge) except -1 nogil:
        cdef ReadItem item = (<ReadItem*>self.item_buffer.block)[index]
        cdef int choice = (<Choice*>self.edge_buffer.block)[edge].choice
        cdef int product = item.node - self.graph.first_product, child
        cdef double cost
        if self.graph.first_product <= item.node <= self.graph.last_product:
            cost = self.exact(self.graph.left[product], item.start, choice)
            cost += self.exact(self.graph.right[product], choice, item.end)
        else:
            child = self.graph.child[choice]
            # Only a step from a cycle can lead round it. Elsewhere the node itself serves, which the tree needs too.
            if has_twin(self.graph, item.node) and has_twin(self.graph, child):
                child += self.graph.size
            cost = self.graph.cost[choice] + self.exact(child, item.start, item.end)
        (<Choice*>self.edge_buffer.block)[edge] = Choice(cost, choice, True)
        return 0

    cdef double ranked(self, int index, int rank) except? -1 nogil:
        """The cost of an item's edge of this rank, each child at its best. Meaningless once over budget."""
        cdef ReadItem* item = <ReadItem*>self.item_buffer.block + index
        cdef Choice* edges = <Choice*>self.edge_buffer.block + item.first_edge
        cdef int least
        cdef double runner_up
        if rank >= item.n_edges:
            return INFINITY
        while item.n_ranked <= rank:
            if self.values.storage == BOUNDS and self.budget < 0:
                return INFINITY
            least = least_edge(edges, item.n_ranked, item.n_edges, &runner_up)
            self.budget -= 1 + item.n_edges // 4
            if not edges[least].exact:
                self.resolve(index, item.first_edge + least)
                item = <ReadItem*>self.item_buffer.block + index
                edges = <Choice*>self.edge_buffer.block + item.first_edge
                if edges[least].cost >= runner_up or self.budget < 0:
                    continue
            edges[least], edges[item.n_ranked] = edges[item.n_ranked], edges[least]
            item.n_ranked += 1
        return edges[rank].cost

    cdef double rank_bound(self, int index, int rank) noexcept nogil:
        """A lower bound on `ranked`, for a rank whose predecessors are known, that looks into no child."""
        cdef ReadItem* item = <ReadItem*>self.item_buffer.block + index
        cdef Choice* edges = <Choice*>self.edge_buffer.block + item.first_edge
        cdef double least = INFINITY
        cdef int other
        if rank < item.n_ranked:
            return edges[rank].cost
        for other in range(rank, item.n_edges):
            least = min(least, edges[other].cost)
        return least

    cdef int draw(self, int index) noexcept nogil:
        """The place of an edge drawn in proportion to its weight."""
        cdef ReadItem* item = <ReadItem*>self.item_buffer.block + index
        cdef Choice* edges = <Choice*>self.edge_buffer.block + item.first_edge
        cdef double total = (
            cost_of(&self.values, item.node, item.start, item.end) if item.start < item.end
            else self.graph.empty_cost[item.node]
        )
        cdef double remaining = uniform(&self.random)
        cdef int place
        for place in range(item.n_edges - 1):
            remaining -= exp(total - edges[place].cost)
            if remaining < 0:
                return place
        return item.n_edges - 1

    cdef int derive(self, Derivations into, const Turn* turns, int n_turns) except -1 nogil:
        """Writes out a derivation: a random one in a chart of sums, or else the best but for the turns.

        The path is then its items, each before its children.
        """
        cdef Visit* stack = <Visit*>reserve(self, &self.stack_buffer, 5 * sizeof(Visit))
        cdef Visit at
        cdef int size = 1, index, rank, choice, label
        cdef double cost = 0
        stack[0] = self.top
        self.path_length = 0
        while size:
            size -= 1
            stack = <Visit*>reserve(self, &self.stack_buffer, (size + 4) * sizeof(Visit))
            at = stack[size]
            if at.node == NONE:
                into.put(CLOSE_CODE)
                continue
            if self.values.storage == LINEAR and turns == NULL and not self.graph.summing:
                choice = least_choice(self, at)
            else:
                index, rank = self.find(at.node, at.start, at.end), 0
                if n_turns and turns.position == self.path_length:
                    rank = turns.rank
                    turns += 1
                    n_turns -= 1
                if self.graph.summing:
                    rank = self.draw(index)
                elif self.ranked(index, rank) == INFINITY:
                    return into.finish(NAN, self.items)
                (<int*>reserve(self, &self.path_buffer, (self.path_length + 1) * sizeof(int)))[self.path_length] = index
                rank += (<ReadItem*>self.item_buffer.block)[index].first_edge
                choice = (<Choice*>self.edge_buffer.block)[rank].choice
            self.path_length += 1
            if self.path_length == LARGEST_TREE + <int64_t>NODES_A_WORD * self.words.length:
                with gil:
                    raise LimitError(f"the tree has over {LARGEST_TREE:,} nodes and {NODES_A_WORD} a token")
            tick(&self.work, 50)
            if self.graph.first_leaf <= at.node < self.graph.first_product:
                cost += self.words.cost[choice]
                into.put(LEAF_CODE)
                (<int*>reserve(into, &into.entry_buffer, (into.n_entries + 1) * sizeof(int)))[into.n_entries] = choice
                into.n_entries += 1
            elif self.graph.first_product <= at.node <= self.graph.last_product:
                size += push_children(self.graph, stack + size, at, choice)
            else:
                cost += self.graph.true_cost[choice]
                label = at.node if at.start < at.end else self.graph.empty_symbol[at.node - self.graph.first_empty]
                if label < self.graph.n_labels:
                    into.put(label)
                    stack[size].node = NONE
                    size += 1
                size += push_children(self.graph, stack + size, at, choice)
        return into.finish(0.0 - cost, self.items)

    cdef double best_cost(self) except? -1 nogil:
        cdef Visit top = self.top
        if top.node == NONE or (top.end and cost_of(&self.values, top.node, top.start, top.end) == INFINITY):
            return INFINITY
        return self.ranked(self.find(top.node, top.start, top.end), 0)

    cdef int best(self, Derivations into) except -1 nogil:
        if self.best_cost() < self.ceiling():
            if self.values.storage == REFILLED:
                look_into_best(self)
            return self.derive(into, NULL, 0)
        return into.finish(-INFINITY if self.ceiling() == INFINITY else NAN, self.items)

    def samples(self, int count, uint64_t seed):
        """Trees drawn from the posterior, given a chart of sums in which the sentence has a tree."""
        cdef Derivations result = Derivations()
        self.random = seed
        with nogil:
            for _ in range(count):
                self.derive(result, NULL, 0)
        return result

    def cost(self, int node, int start, int end):
        return cost_of(&self.values, node, start, end)

    def costs(self, const int[::1] nodes):
        """The nodes' costs by start, end and place in `nodes`."""
        cdef int start, end, place, length = self.words.length
        result = np.full((length + 1, length + 1, nodes.shape[0]), np.inf)
        cdef double[:, :, ::1] table = result
        with nogil:
            for end in range(1, length + 1):
                for start in range(end):
                    for place in range(nodes.shape[0]):
                        table[start, end, place] = cost_of(&self.values, nodes[place], start, end)
                tick(&self.work, <int64_t>10 * end * nodes.shape[0])
        return result

    def subtree(self, int node, int start, int end):
        """The best derivation of any item, from a chart of exact costs."""
        cdef Derivations result = Derivations()
        self.top = Visit(node, start, end)
        self.best(result)
        return result


cdef inline bint has_twin(TermsByParent graph, int node) noexcept nogil:
    return node < graph.size and graph.first[graph.size + node] < graph.first[graph.size + node + 1]


cdef inline int push_children(TermsByParent graph, Visit* top, Visit at, int choice) noexcept nogil:
    """Those of a product or a sum, the last first. Returns how many."""
    cdef int count = 0
    if graph.first_product <= at.node <= graph.last_product:
        top[0] = Visit(graph.right[at.node - graph.first_product], choice, at.end)
        top[1] = Visit(graph.left[at.node - graph.first_product], at.start, choice)
        return 2
    count += push(top + count, graph.after[choice], at.end, at.end)
    count += push(top + count, graph.child[choice], at.start, at.end)
    return count + push(top + count, graph.before[choice], at.start, at.start)


cdef int look_into_best(ChartReader reader) except -1 nogil:
    """Finds the best tree's items in the order that refills each part of the chart once."""
    cdef Visit* visits = <Visit*>reserve(reader, &reader.stack_buffer, sizeof(Visit))
    cdef int count = 1, index, choice, child
    cdef Visit at
    visits[0], reader.waiting.size = reader.top, 0
    heap_push(reader, &reader.waiting, 0, 0, 0)
    while reader.waiting.size:
        at = visits[heap_pop(&reader.waiting).value]
        if at.start == at.end or reader.graph.first_leaf <= at.node < reader.graph.first_product:
            continue
        reader.values.refill(reader.values.owner, at.start, at.end)
        index = reader.find(at.node, at.start, at.end)
        reader.ranked(index, 0)
        choice = (<Choice*>reader.edge_buffer.block)[(<ReadItem*>reader.item_buffer.block)[index].first_edge].choice
        visits = <Visit*>reserve(reader, &reader.stack_buffer, (count + 3) * sizeof(Visit))
        for child in range(count, count + push_children(reader.graph, visits + count, at, choice)):
            at, count = visits[child], child + 1
            heap_push(reader, &reader.waiting, at.start if reader.values.by_start else -at.end, 0, child)
    return 0


cdef inline int only_entry(const Words* words, int position, int leaf) noexcept nogil:
    """The word's entry for the leaf, or -1 if it has several. The loop has no branch, and vectorizes."""
    cdef int word = words.word[position], count = 0, found = 0, entry
    for entry in range(words.first[word], words.first[word + 1]):
        count += words.leaf[entry] == leaf
        found |= entry & -<int>(words.leaf[entry] == leaf)
    return found if count == 1 else -1


cdef int least_choice(ChartReader forest, Visit at) except -1 nogil:
    """An item's best edge in a chart of exact costs, without keeping the item: a long path has too many."""
    cdef int first = forest.graph.first[at.node], least = forest.graph.first[at.node + 1] - first, edge
    if least > 1 and at.start < at.end and forest.values.least_term != NULL:
        return first + forest.values.least_term(
            forest.values.owner, forest.graph.child + first, forest.graph.cost + first, least, at.start, at.end
        )
    if forest.graph.first_product <= at.node <= forest.graph.last_product:
        if forest.values.least_term != NULL:  # a trellis, unlike a walk from left to right, has one split
            return at.start + 1 if forest.values.word_first else at.end - 1
    elif forest.graph.first_leaf <= at.node < forest.graph.first_product:
        if (edge := only_entry(&forest.words, at.start, at.node)) >= 0:
            return edge
    elif least == 1:
        return first
    least = first = forest.n_edges
    forest.add_edges(at.node, at.start, at.end)
    cdef Choice* edges = <Choice*>forest.edge_buffer.block
    cdef double cost = edges[first].cost
    for edge in range(first + 1, forest.n_edges):
        if edges[edge].cost < cost:
            least, cost = edge, edges[edge].cost
    forest.n_edges = first
    return edges[least].choice


cdef inline int least_edge(const Choice* edges, int first, int stop, double* runner_up) noexcept nogil:
    """The cheapest, and of those the lowest choice. Also gives the least cost of the others."""
    cdef double cost, least = INFINITY, second = INFINITY
    cdef int edge, found = first
    for edge in range(first, stop):
        cost = edges[edge].cost
        found = edge if cost < least else found
        second = min(second, max(least, cost))
        least = min(least, cost)
    if second == least:
        for edge in range(found + 1, stop):
            if edges[edge].cost == least and edges[edge].choice < edges[found].choice:
                found = edge
    runner_up[0] = second
    return found


cdef inline int push(Visit* top, int node, int start, int end) noexcept nogil:
    top[0] = Visit(node, start, end)
    return node != NONE
