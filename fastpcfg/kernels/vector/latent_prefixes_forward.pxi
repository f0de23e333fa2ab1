# The forward pass (Stolcke 1995). A *goal* is the weight of all trees that start with the words so far, and in
# which an item starts at the next word. It is a *parent* if it takes a binary rule there, and a *leaf* if the word.

cdef enum:
    GROUPS_AT_ONCE = 8


cdef struct Waiting:
    # The left children that end at one word, and the parents where they start.
    int starts
    const float* parents  # [start, state]
    const float* children  # [start, item]
    Py_ssize_t child_step


cdef inline void wait_in_groups(
    float* sums, Waiting waiting, const float* parents, Py_ssize_t parent_step, const int* child, int count
) noexcept nogil:
    """For each of a few groups of one block, the sum over starts of its parents times its child."""
    cdef F32x16[GROUPS_AT_ONCE] total
    cdef Py_ssize_t[GROUPS_AT_ONCE] item
    cdef F32x16 block
    cdef int at, _
    for at in range(GROUPS_AT_ONCE):
        total[at], item[at] = no_sum(), child[min(at, count - 1)]
    for _ in range(waiting.starts):
        block = f32_load(parents)
        for at in range(GROUPS_AT_ONCE):
            total[at] = f32_mul_add(block, f32_fill(waiting.children[item[at]]), total[at])
        parents += parent_step
        waiting.children += waiting.child_step
    for at in range(GROUPS_AT_ONCE):
        f32_store(sums + at * LANES, total[at])


cdef inline void add_product(float* sums, F32x16 one, const float* other) noexcept nogil:
    f32_store(sums, f32_mul_add(one, f32_load(other), f32_load(sums)))


cdef inline double cost_of(double value, int exponent) noexcept nogil:
    return -log(value) - exponent * M_LN2 if value > 0 else INFINITY


cdef class Goals(Scratch):
    cdef InsideSpans spans
    cdef PrefixTables tables
    cdef Buffer parent_buffer, exponent_buffer, child_buffer, fixed_buffer
    cdef float* parents  # [position, state]
    cdef int* exponents  # by position
    cdef float* children
    # For one position: a vector whose sum is each right child's goal, one for each group, and the left corners.
    cdef float* unsummed
    cdef float* group_sums
    cdef float* corners

    def __init__(self, InsideSpans spans):
        cdef PrefixTables tables = spans.tables
        cdef Py_ssize_t items = max(tables.phrases.count, tables.tags.count)
        cdef Py_ssize_t groups = GROUPS_AT_ONCE + max(
            tables.two_phrases.by_group.count, tables.two_tags.by_group.count, tables.tag_last.by_group.count
        )
        cdef Py_ssize_t size = (items + groups) * LANES + tables.phrases.room + tables.tags.room
        self.spans, self.tables = spans, tables
        self.unsummed = floats(self, &self.fixed_buffer, size)
        self.group_sums = self.unsummed + items * LANES
        self.corners = self.group_sums + groups * LANES

    cdef int follow(self, double* costs, double* leaves, int first_leaves) except -1 nogil:
        """Fills the costs, and from one position on, the leaves."""
        cdef int length = self.spans.length, position, top = 0
        cdef Py_ssize_t items = self.tables.phrases.count, rows = self.tables.two_phrases.groups.count
        cdef Diagonal whole
        self.parents = floats(self, &self.parent_buffer, (length + 1) * self.tables.phrases.room)
        self.exponents = <int*>reserve_aligned(self, &self.exponent_buffer, (length + 1) * sizeof(int))
        self.children = floats(self, &self.child_buffer, length * items + self.tables.tags.count)
        costs[0] = self.tables.root_cost
        for position in range(length + (first_leaves <= length)):
            memset(self.unsummed, 0, items * LANES * sizeof(float))
            if position:
                top = self.gather_children(position)
                self.seek_phrases(position, top)
            else:
                self.unsummed[self.tables.root * LANES] = 1
            self.predict(position, top)
            if position >= first_leaves:
                self.read_leaves(position, top, costs[position], leaves)
                leaves += self.tables.tags.states
            if position < length:
                # Rounding must not make a prefix likelier than a shorter one.
                costs[position + 1] = max(costs[position], self.scan(position))
                if costs[position + 1] == INFINITY:
                    return 0
            tick(&self.spans.work, (position + 32) * self.tables.two_phrases.groups.first[rows])
        if length:
            whole = self.spans.phrases[length]
            costs[length + 1] = max(
                costs[length], cost_of(whole.values[self.tables.root * whole.step], self.spans.exponent(0, length))
            )
        return 0

    cdef int gather_children(self, int end) noexcept nogil:
        """The items of each span that ends there, scaled so that with its parents it has the exponent returned."""
        cdef int items = self.tables.phrases.count, top = 2 * DEAD, start, item
        cdef Diagonal span
        cdef float factor = 0
        for start in range(end):
            top = max(top, self.exponents[start] + self.spans.exponent(start, end))
        for start in range(end):
            span = from_start(self.spans.phrases[end - start], start)
            factor = power_of_two(self.exponents[start] + self.spans.exponent(start, end) - top)
            for item in range(items):
                self.children[start * items + item] = span.values[item * span.step] * factor
        span = from_start(self.spans.tags, end - 1)
        for item in range(self.tables.tags.count):
            self.children[end * items + item] = span.values[item * span.step] * factor
        return top

    cdef void seek(self, const BinaryRows* rules, Waiting waiting) noexcept nogil:
        """Adds to the goals of the rules' right children."""
        cdef const Runs* groups = &rules.groups
        cdef const Runs* rights = &rules.by_other
        cdef const int* group_of = rights.source
        cdef const float* weights = rules.other_weights
        cdef float* sums = self.group_sums
        cdef F32x16 even, odd
        cdef Py_ssize_t block, group, right, row, stop
        for block in range(groups.count):
            group, stop = groups.first[block], groups.first[block + 1]
            while group < stop:
                wait_in_groups(
                    sums + group * LANES, waiting, waiting.parents + groups.target[block],
                    self.tables.phrases.room, groups.source + group, stop - group,
                )
                group += GROUPS_AT_ONCE
        for right in range(rights.count):
            row, stop = rights.first[right], rights.first[right + 1]
            even, odd = f32_load(self.unsummed + rights.target[right]), f32_fill(0)
            while row + 1 < stop:
                even = f32_mul_add(f32_load(weights + row * LANES), f32_load(sums + group_of[row] * LANES), even)
                row += 1
                odd = f32_mul_add(f32_load(weights + row * LANES), f32_load(sums + group_of[row] * LANES), odd)
                row += 1
            if row < stop:
                even = f32_mul_add(f32_load(weights + row * LANES), f32_load(sums + group_of[row] * LANES), even)
            f32_store(self.unsummed + rights.target[right], f32_add(even, odd))

    cdef void seek_phrases(self, int position, int top) noexcept nogil:
        cdef const Runs* groups = &self.tables.tag_first.groups
        cdef const float* rows = self.spans.folded + (position - 1) * self.spans.folded_step
        cdef const float* parents = self.parents + (position - 1) * self.tables.phrases.room
        cdef float factor = power_of_two(
            self.exponents[position - 1] + self.spans.exponent(position - 1, position) - top
        )
        cdef const int* right = groups.source
        cdef float* unsummed = self.unsummed
        cdef F32x16 scaled
        cdef Py_ssize_t block, group
        self.seek(&self.tables.two_phrases, Waiting(position, self.parents, self.children, self.tables.phrases.count))
        for block in range(groups.count):
            scaled = f32_mul(f32_load(parents + groups.target[block]), f32_fill(factor))
            for group in range(groups.first[block], groups.first[block + 1]):
                add_product(unsummed + right[group] * LANES, scaled, rows + group * LANES)

    cdef void predict(self, int position, int top) noexcept nogil:
        """From the goals of right children to their left corners."""
        cdef Py_ssize_t room = self.tables.phrases.room, size = room + self.tables.tags.room, item
        cdef float goal
        memset(self.corners, 0, size * sizeof(float))
        for item in range(self.tables.phrases.count):
            goal = f32_sum(f32_load(self.unsummed + item * LANES))
            if goal:
                add_scaled(self.corners, self.tables.left_corners + item * size, goal, size)
        self.exponents[position] = normalize(self.corners, size, top)
        memcpy(self.parents + position * room, self.corners, room * sizeof(float))

    cdef double scan(self, int position) noexcept nogil:
        """The cost of the prefix that ends with this word: as a left corner, or as the tag that ends a rule."""
        cdef Py_ssize_t room = self.tables.phrases.room
        cdef Diagonal word = from_start(self.spans.tags, position)
        cdef int top = self.exponents[position], start, state
        cdef double total = 0
        for start in range(position):
            top = max(top, self.exponents[start] + self.spans.exponent(start, position))
        for state in range(self.tables.tags.states):
            total += <double>self.corners[room + state] * word.values[state * word.step]
        total = ldexp(total, self.exponents[position] - top)
        for start in range(position):
            total += ldexp(
                dot(self.parents + start * room, self.spans.ending(start, position + 1), room),
                self.exponents[start] + self.spans.exponent(start, position) - top,
            )
        return cost_of(total, top + self.spans.exponent(position, position + 1))

    cdef void read_leaves(self, int position, int top, double prefix_cost, double* leaves) noexcept nogil:
        """The probability of each state of a tag, given the prefix."""
        cdef const Items* tags = &self.tables.tags
        cdef Py_ssize_t room = self.tables.phrases.room, items = self.tables.phrases.count
        cdef const float* last_parents = self.parents + (position - 1) * room
        cdef double of_corner = exp(prefix_cost + self.exponents[position] * M_LN2), any_state
        cdef double of_goal = exp(prefix_cost + top * M_LN2)
        cdef int tag, state
        memset(self.unsummed, 0, tags.count * LANES * sizeof(float))
        if position:
            self.seek(&self.tables.tag_last, Waiting(position, self.parents, self.children, items))
            self.seek(&self.tables.two_tags, Waiting(1, last_parents, self.children + position * items, 0))
        for tag in range(tags.symbols):
            any_state = f32_sum(f32_load(self.unsummed + (tags.states + tag) * LANES))
            for state in range(tags.first_state[tag], tags.first_state[tag + 1]):
                leaves[state] = (
                    of_corner * self.corners[room + state]
                    + of_goal * (any_state + f32_sum(f32_load(self.unsummed + state * LANES)))
                )
