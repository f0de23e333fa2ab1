# Best trees in two passes: recognition without weights, and then costs for only the items of complete parses.
#
# Without values, items need no order and none is taken up twice. So the first pass has no queue and sorts nothing.
# It notes each *way* in which an item is made, and the second pass follows those down from the root.

cdef enum:
    UNREACHED, ENTERED, USEFUL

cdef int64_t UNSCORED = 2 * DEAREST


cdef struct BareItem:
    int row, start
    int last_way, state
    int64_t cost
    int choice


cdef struct Way:
    int earlier
    int left, right  # a product's two items; a sum's child and ~use; or NONE and a lexicon entry


cdef struct BareWait:
    int earlier  # for the same goal at the same position
    int product, start, left


cdef struct Sequel:
    # What an item can lead to where a set of rows is predicted: a sum and its use, or a product and its goal.
    # Each list of them has a head, with how many there are of the two kinds.
    int row, through


@cython.final
cdef class BareChart(Scratch):
    """One sentence's items at a time, for one thread. It remembers sequels, so it is worth keeping."""

    cdef Walk walk
    cdef WalkSpace space
    cdef Words words
    cdef long long work, steps_left
    cdef Buffer item_buffer, way_buffer, wait_buffer, column_buffer, sequel_buffer, stack_buffer, order_buffer
    cdef BareItem* items
    cdef int* predicted  # a set of rows for each position
    cdef int n_items, n_ways, n_waits, n_goals, n_sequels, n_useful
    cdef ItemTable known  # items by row and span, and the latest waits by goal and empty span
    cdef ItemTable sequels  # by row and predicted set
    cdef const uint64_t* lookahead
    cdef bint has_cycle

    def __init__(self, Walk walk):
        self.walk, self.space = walk, WalkSpace(walk)
        clear_items(self, &self.sequels, 10)

    cdef size_t remembered_bytes(self) noexcept nogil:
        return self.space.set_bytes() + self.n_sequels * sizeof(Sequel) + item_table_bytes(&self.sequels)

    cdef size_t bytes(self) noexcept nogil:
        return (
            self.n_items * sizeof(BareItem) + self.n_ways * sizeof(Way) + self.n_waits * sizeof(BareWait)
            + item_table_bytes(&self.known) + self.remembered_bytes()
        )

    cdef inline bint may_end(self, int row) noexcept nogil:
        return has(self.lookahead, self.walk.size + row)

    cdef bint recognize(self, Words words) except -1 nogil:
        """False if it runs out of steps or memory."""
        cdef int end, item, made
        self.words = words
        self.n_items = self.n_ways = self.n_waits = self.n_useful = 0
        clear_items(self, &self.known, 10)
        self.predicted = <int*>reserve(self, &self.column_buffer, (<size_t>words.length + 1) * sizeof(int))
        self.predicted[0] = self.space.predictions.number(&self.walk.root, 1)
        for end in range(1, words.length + 1):
            item, self.n_goals = self.n_items, 0
            self.lookahead = look_ahead(self.space, self.walk, &self.words, end, True)
            self.read_word(end - 1)
            while item < self.n_items:
                made = self.n_ways + self.n_waits
                self.take_up(item, end)
                item += 1
                if not self.spend(4 + self.n_ways + self.n_waits - made):
                    return False
                if item % 64 == 0 and self.bytes() > self.walk.byte_limit:
                    return False
            if not self.n_goals:
                break
            self.predicted[end] = self.space.predictions.number(self.space.listed, self.n_goals)
        return True

    cdef inline bint spend(self, long long steps) except -1 nogil:
        tick(&self.work, 8 * steps)
        self.steps_left -= steps
        return self.steps_left >= 0

    cdef inline int read_word(self, int start) except -1 nogil:
        cdef const uint64_t* predicted = self.space.predictions.bits(self.predicted[start])
        cdef int entry, row, word = self.words.word[start]
        for entry in range(self.words.first[word], self.words.first[word + 1]):
            row = self.walk.row[self.words.leaf[entry]]
            if has(predicted, row) and self.may_end(row):
                self.add_way(row, start, start + 1, NONE, entry)
        return 0

    cdef inline int take_up(self, int item, int end) except -1 nogil:
        cdef int row = self.items[item].row, start = self.items[item].start, at
        cdef const Sequel* head = self.sequels_of(row, self.predicted[start])
        cdef BareWait wait
        for at in range(1, 1 + head.row):
            if self.may_end(head[at].row):
                self.add_way(head[at].row, start, end, item, ~head[at].through)
        for at in range(1 + head.row, 1 + head.row + head.through):
            if has(self.lookahead, head[at].through):
                self.add_wait(head[at].through, end, BareWait(NONE, head[at].row, start, item))
        at = find_item(&self.known, row, start, start) if self.walk.is_right[row] else NONE
        while at != NONE:
            wait = (<BareWait*>self.wait_buffer.block)[at]
            if self.may_end(wait.product):
                self.add_way(wait.product, wait.start, end, wait.left, item)
            at = wait.earlier
        return 0

    cdef inline int add_way(self, int row, int start, int end, int left, int right) except -1 nogil:
        cdef int* item = claim_item(self, &self.known, row, start, end)
        cdef size_t place
        if item[0] == NO_ITEM:
            self.items = <BareItem*>reserve(self, &self.item_buffer, (<size_t>self.n_items + 1) * sizeof(BareItem))
            self.items[self.n_items] = BareItem(row, start, NONE, UNREACHED, UNSCORED, 0)
            item[0] = self.n_items
            place = first_place(&self.sequels, row, self.predicted[start], 0)
            simd_prefetch(<ItemSlot*>self.sequels.slots.block + place)
            self.n_items += 1
        cdef Way* ways = <Way*>reserve(self, &self.way_buffer, (<size_t>self.n_ways + 1) * sizeof(Way))
        ways[self.n_ways] = Way(self.items[item[0]].last_way, left, right)
        self.items[item[0]].last_way = self.n_ways
        self.n_ways += 1
        return 0

    cdef inline int add_wait(self, int goal, int position, BareWait wait) except -1 nogil:
        cdef int* latest = claim_item(self, &self.known, goal, position, position)
        if latest[0] == NO_ITEM:
            insert(self.space.listed, self.n_goals, goal)
            self.n_goals += 1
        wait.earlier, latest[0] = latest[0], self.n_waits
        self.n_waits += 1
        (<BareWait*>reserve(self, &self.wait_buffer, self.n_waits * sizeof(BareWait)))[latest[0]] = wait
        return 0

    cdef inline const Sequel* sequels_of(self, int row, int predicted) except NULL nogil:
        cdef int* head = claim_item(self, &self.sequels, row, predicted, 0)
        if head[0] == NO_ITEM:
            head[0] = self.list_sequels(row, self.space.predictions.bits(predicted))
        return <Sequel*>self.sequel_buffer.block + head[0]

    cdef int list_sequels(self, int row, const uint64_t* predicted) except -1 nogil:
        cdef int first_use = self.walk.first_use[row], last_use = self.walk.first_use[row + 1]
        cdef int first_join = self.walk.first_join[row], last_join = self.walk.first_join[row + 1]
        cdef int head = self.n_sequels, count = 1, at
        cdef size_t room = <size_t>head + 2 + last_use - first_use + last_join - first_join
        cdef Sequel* found = <Sequel*>reserve(self, &self.sequel_buffer, room * sizeof(Sequel)) + head
        for at in range(first_use, last_use):
            found[count] = Sequel(self.walk.uses[at].row, at)
            count += has(predicted, self.walk.uses[at].row)
        found.row = count - 1
        for at in range(first_join, last_join):
            found[count] = Sequel(self.walk.join[at], self.walk.right[self.walk.join[at]])
            count += has(predicted, self.walk.join[at])
        found.through = count - 1 - found.row
        self.n_sequels += count
        return head

    cdef int list_useful(self, int root) except -1 nogil:
        """The items below the root, each after its children unless they are on a cycle."""
        cdef const Way* ways = <Way*>self.way_buffer.block
        cdef int* order = <int*>reserve(self, &self.order_buffer, self.n_items * sizeof(int))
        cdef int* stack = <int*>reserve(self, &self.stack_buffer, 2 * <size_t>self.n_items * sizeof(int))
        cdef int depth = 1, item, way, child
        # A frame is an item and the way that it has come to.
        stack[0], stack[1], self.items[root].state, self.has_cycle = root, self.items[root].last_way, ENTERED, False
        while depth:
            item, way, child = stack[2 * depth - 2], stack[2 * depth - 1], NONE
            while way != NONE and ways[way].left != NONE:
                if self.items[ways[way].left].state == UNREACHED:
                    child = ways[way].left
                    break
                if ways[way].right >= 0 and self.items[ways[way].right].state == UNREACHED:
                    child = ways[way].right
                    break
                self.has_cycle |= self.items[ways[way].left].state == ENTERED
                way = ways[way].earlier
            if child == NONE:
                order[self.n_useful], self.items[item].state = item, USEFUL
                self.n_useful += 1
                depth -= 1
            else:
                stack[2 * depth - 1], stack[2 * depth], stack[2 * depth + 1] = way, child, self.items[child].last_way
                self.items[child].state = ENTERED
                depth += 1
        return 0

    cdef bint score(self) except -1 nogil:
        """Costs go round cycles until they settle. False if they are out of range, or the steps run out."""
        cdef bint changed = True
        cdef int64_t before
        cdef BareItem* item
        cdef int at
        while changed:
            changed = False
            for at in range(self.n_useful):
                item = self.items + (<int*>self.order_buffer.block)[at]
                before = item.cost
                if not self.choose(item):
                    return False
                changed |= self.has_cycle and item.cost != before
            if changed and not self.spend(self.n_ways // 4):
                return False
        return True

    cdef inline bint choose(self, BareItem* item) noexcept nogil:
        """The cheapest way, and of those the lowest choice, as in every kernel. False if it is out of range."""
        cdef int at = item.last_way, choice
        cdef int64_t cost
        cdef Way way
        while at != NONE:
            way = (<Way*>self.way_buffer.block)[at]
            at = way.earlier
            if way.left == NONE:
                cost, choice = <int64_t>(on_grid(self.words.cost[way.right]) * STEPS_A_NAT), way.right
            elif self.items[way.left].cost == UNSCORED or (way.right >= 0 and self.items[way.right].cost == UNSCORED):
                continue
            elif way.right < 0:
                cost = self.items[way.left].cost + (<int64_t*>self.walk.use_factor)[~way.right]
                choice = self.walk.uses[~way.right].term
            else:
                cost, choice = self.items[way.left].cost + self.items[way.right].cost, self.items[way.right].start
            if not -DEAREST < cost < DEAREST:
                return False
            if cost < item.cost or (cost == item.cost and choice < item.choice):
                item.cost, item.choice = cost, choice
        return True

    cdef bint fill(self, Words words, long long steps) except -1 nogil:
        self.steps_left = steps
        if not self.recognize(words):
            return False
        cdef int root = find_item(&self.known, self.walk.root, 0, words.length)
        if root != NONE:
            self.list_useful(root)
        return self.score()

    cdef inline const BareItem* find(self, int node, int start, int end) noexcept nogil:
        cdef int item = find_item(&self.known, self.walk.row[node], start, end)
        return NULL if item == NONE else self.items + item


cdef double scored_cost(const void* owner, int node, int start, int end) noexcept nogil:
    cdef const BareItem* item = (<BareChart>owner).find(node, start, end)
    return INFINITY if item == NULL or item.cost == UNSCORED else item.cost / STEPS_A_NAT


@cython.final
cdef class ChoiceReader(WalkReader):
    """Its owner is a BareChart. An item lists no edge but its best."""

    cdef int add_edges(self, int node, int start, int end) except -1 nogil:
        if start == end:
            return ChartReader.add_edges(self, node, start, end)
        cdef const BareItem* item = (<BareChart>self.owner).find(node, start, end)
        return self.add_edge(item.cost / STEPS_A_NAT, item.choice)


def two_pass_trees(Walk walk, TermsByParent graph, Batch batch, list idle, long long spare, long long a_word):
    """A sentence that takes too many steps has the log probability NaN. `idle` holds charts to use again."""
    cdef Derivations result = Derivations()
    cdef BareChart chart
    cdef Words words
    try:
        chart = idle.pop()
    except IndexError:
        chart = BareChart(walk)
    cdef ChoiceReader reader = ChoiceReader(graph, chart)
    with nogil:
        while result.size < batch.size:
            words = batch.sentence(result.size)
            if chart.fill(words, spare + a_word * words.length):
                reader.read(scored_cost, <void*>chart, &chart.words, chart.n_useful)
                reader.best(result)
            else:
                result.finish(NAN, 0)
    if chart.way_buffer.size + item_table_bytes(&chart.known) + chart.remembered_bytes() < KEPT_SETS:
        idle.append(chart)
    return result
