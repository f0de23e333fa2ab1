# The inside chart, a tile of spans at a time. Each rule is weighed once a span, however many its splits.

cdef enum:
    SPLITS_AT_ONCE = 16
    BUNDLE = 4  # so many pairs in a row have the same left child

cdef float[TILE] NO_SPANS  # zeros


cdef struct Diagonal:
    # The spans of one width, as [item, start]. Each row has room for a tile that starts at its last span.
    float* values
    Py_ssize_t step


cdef struct Children:
    # One child of each of some splits of a tile's spans.
    Diagonal[SPLITS_AT_ONCE] spans
    float[SPLITS_AT_ONCE * TILE] factors


cdef inline Diagonal from_start(Diagonal diagonal, int start) noexcept nogil:
    return Diagonal(diagonal.values + start, diagonal.step)


cdef inline void pack(float* packed, const Children* children, const int* items, int count, int depth) noexcept nogil:
    """Gives each item `depth` vectors, each with two splits."""
    cdef const Diagonal* two
    cdef F32x16 values
    cdef Py_ssize_t place, item, at
    for place in range(count):
        item = items[place]
        for at in range(depth):
            two = children.spans + 2 * at
            values = f32_load_halves(two[0].values + item * two[0].step, two[1].values + item * two[1].step)
            f32_store(packed + (place * depth + at) * LANES, f32_mul(values, f32_load(children.factors + at * LANES)))


cdef inline void multiply_pairs(
    const Pairs* pairs, const Children* children, float* lefts, float* products, bint adds, int depth
) noexcept nogil:
    """`depth` is a constant."""
    cdef float* rights = lefts + pairs.n_lefts * depth * LANES
    cdef const int* left_of = pairs.left
    cdef const int* right_of = pairs.right
    cdef const float* left
    cdef const float* right[BUNDLE]
    cdef F32x16[BUNDLE] totals
    cdef F32x16 shared
    cdef Py_ssize_t bundle, pair, at
    pack(lefts, children, pairs.lefts, pairs.n_lefts, depth)
    pack(rights, children + 1, pairs.rights, pairs.n_rights, depth)
    for bundle in range(pairs.count // BUNDLE):
        left = lefts + <Py_ssize_t>left_of[bundle] * depth * LANES
        for pair in range(BUNDLE):
            right[pair] = rights + <Py_ssize_t>right_of[pair] * depth * LANES
            totals[pair] = f32_load_halves(products + pair * TILE, NO_SPANS) if adds else no_sum()
        for at in range(depth):
            shared = f32_load(left + at * LANES)
            for pair in range(BUNDLE):
                totals[pair] = f32_mul_add(shared, f32_load(right[pair] + at * LANES), totals[pair])
        for pair in range(BUNDLE):
            f32_store_folded(products + pair * TILE, totals[pair])
        right_of += BUNDLE
        products += BUNDLE * TILE


cdef void spread(const Items* items, const float* vectors, int spans, Diagonal into) noexcept nogil:
    """From a vector of states for each span of a tile to a row for each item."""
    cdef float[TILE] values, total
    cdef int symbol, state, span
    for symbol in range(items.symbols):
        memset(total, 0, sizeof(total))
        for state in range(items.first_state[symbol], items.first_state[symbol + 1]):
            for span in range(TILE):
                values[span] = vectors[span * items.room + state]
                total[span] += values[span]
            memcpy(into.values + state * into.step, values, sizeof(values))
        memcpy(into.values + (items.states + symbol) * into.step, total, sizeof(total))


cdef inline int next_tile(int spans) noexcept nogil:
    """Tiles are of even size, since a small one waits for its weights."""
    cdef int tiles = (spans + TILE - 1) // TILE
    return (spans + tiles - 1) // tiles


cdef class InsideSpans(Scratch):
    cdef PrefixTables tables
    cdef int length
    cdef long long work
    cdef Buffer chart_buffer, diagonal_buffer, exponent_buffer, ending_buffer, word_buffer, folded_buffer
    cdef Buffer tile_buffer, packed_buffer, product_buffer
    cdef Diagonal* phrases  # by width
    cdef Diagonal tags
    cdef int* exponents  # by cell; a word's tags share its own
    # By span, what the rules that end in a tag give each state, at the exponents of the two children.
    cdef float* endings
    # By word, the rules of which it is the first or the last child, as a row for each group.
    cdef float* folded
    cdef Py_ssize_t folded_step, folded_last
    # For one tile: vectors of states, items, children side by side, and the sum over splits for each pair.
    cdef float* words
    cdef float* sums
    cdef float* parts
    cdef Diagonal lower
    cdef float* packed
    cdef float* products

    def __init__(self, PrefixTables tables):
        cdef Py_ssize_t room = tables.phrases.room, size = 2 * room + tables.tags.room + tables.phrases.count
        self.tables = tables
        self.folded_last = tables.tag_first.by_group.count * LANES
        self.folded_step = self.folded_last + tables.tag_last.by_group.count * LANES
        self.sums = <float*>memset(floats(self, &self.tile_buffer, TILE * size), 0, TILE * size * sizeof(float))
        self.parts = self.sums + TILE * room
        self.words = self.parts + TILE * room
        self.lower = Diagonal(self.words + TILE * tables.tags.room, TILE)
        size = max(tables.phrases.count, tables.tags.count)
        self.packed = floats(self, &self.packed_buffer, 2 * size * SPLITS_AT_ONCE * TILE)
        size = max(tables.two_phrases.pairs.count, tables.two_tags.pairs.count)
        self.products = floats(self, &self.product_buffer, size * TILE)

    cdef int fill(self, const float* emissions, int length) except -1 nogil:
        cdef int width, start, spans
        self.make_room(length)
        for width in range(1, length + 1):
            start = 0
            while start + width <= length:
                spans = next_tile(length + 1 - width - start)
                if width == 1:
                    self.fill_words(emissions, start, spans)
                else:
                    self.fill_phrases(width, start, spans)
                tick(&self.work, (width + 32) * self.tables.two_phrases.pairs.count + 1000)
                start += spans
        return 0

    cdef int make_room(self, int length) except -1 nogil:
        cdef size_t cells = cell_of(0, length + 1), items = self.tables.phrases.count
        cdef float* values = floats(self, &self.chart_buffer, (cells + length * TILE) * items)
        cdef int width
        self.length = length
        self.phrases = <Diagonal*>reserve_aligned(self, &self.diagonal_buffer, (length + 1) * sizeof(Diagonal))
        for width in range(1, length + 1):
            self.phrases[width] = Diagonal(values, length - width + TILE)
            values += items * self.phrases[width].step
        self.tags = Diagonal(floats(self, &self.word_buffer, self.tables.tags.count * (length + TILE)), length + TILE)
        self.exponents = <int*>reserve_aligned(self, &self.exponent_buffer, cells * sizeof(int))
        self.endings = floats(self, &self.ending_buffer, cells * self.tables.phrases.room)
        self.folded = floats(self, &self.folded_buffer, length * self.folded_step)
        return 0

    cdef inline int exponent(self, int start, int end) noexcept nogil:
        return self.exponents[cell_of(start, end)]

    cdef inline int split_exponent(self, int start, int middle, int end) noexcept nogil:
        return self.exponent(start, middle) + self.exponent(middle, end)

    cdef inline float* ending(self, int start, int end) noexcept nogil:
        """The widest spans come first, and those of one width are side by side."""
        return self.endings + (cell_of(0, self.length + 1 - (end - start)) + start) * self.tables.phrases.room

    cdef void fill_words(self, const float* emissions, int start, int spans) noexcept nogil:
        cdef Py_ssize_t room = self.tables.tags.room
        cdef Diagonal tags = from_start(self.tags, start)
        cdef Weighing job = Weighing(
            self.tables.over_tag.weights, 0, tags.values, tags.step, self.sums, self.tables.phrases.room
        )
        cdef int span
        memcpy(self.words, emissions + start * room, spans * room * sizeof(float))
        for span in range(spans):
            self.exponents[cell_of(start + span, start + span + 1)] = normalize(self.words + span * room, room, 0)
        spread(&self.tables.tags, self.words, spans, tags)
        weigh(&self.tables.over_tag.by_block, job, spans)
        spread(&self.tables.phrases, self.sums, spans, from_start(self.phrases[1], start))

        job.sums, job.sum_step = self.folded + start * self.folded_step, self.folded_step
        job.weights = self.tables.tag_first.weights
        weigh(&self.tables.tag_first.by_group, job, spans)
        job.weights, job.sums = self.tables.tag_last.weights, job.sums + self.folded_last
        weigh(&self.tables.tag_last.by_group, job, spans)

    cdef void fill_phrases(self, int width, int start, int spans) noexcept nogil:
        cdef Py_ssize_t room = self.tables.phrases.room
        cdef int[TILE] tops
        cdef int span, first, middle
        memset(tops, 0, sizeof(tops))
        for span in range(spans):
            first, tops[span] = start + span, 2 * DEAD
            for middle in range(first + 1, first + width):
                tops[span] = max(tops[span], self.split_exponent(first, middle, first + width))
        self.join_phrases(width, start, spans, tops)
        self.join_words(width, start, spans, tops)

        spread(&self.tables.phrases, self.sums, spans, self.lower)
        weigh(
            &self.tables.over_phrase.by_block,
            Weighing(self.tables.over_phrase.weights, 0, self.lower.values, TILE, self.sums, room),
            spans,
        )
        for span in range(spans):
            first = start + span
            self.exponents[cell_of(first, first + width)] = normalize(self.sums + span * room, room, tops[span])
        spread(&self.tables.phrases, self.sums, spans, from_start(self.phrases[width], start))

    cdef void join_phrases(self, int width, int start, int spans, const int* tops) noexcept nogil:
        """Sets `sums` to what the rules of two phrases give."""
        cdef const BinaryRows* rules = &self.tables.two_phrases
        cdef Children[2] children
        cdef int left, span, first, exponent, count = 0
        for left in range(1, width):
            children[0].spans[count] = from_start(self.phrases[left], start)
            children[1].spans[count] = from_start(self.phrases[width - left], start + left)
            for span in range(TILE):
                first, exponent = start + span, DEAD
                if span < spans:
                    exponent = self.split_exponent(first, first + left, first + width) - tops[span]
                children[0].factors[count * TILE + span] = power_of_two(exponent)
                children[1].factors[count * TILE + span] = 1
            count += 1
            if count == SPLITS_AT_ONCE or left == width - 1:
                self.multiply(&rules.pairs, children, count, left > count)
                count = 0
        self.weigh_products(rules, self.sums, spans)

    cdef void join_tags(self, int start, int spans) noexcept nogil:
        """Sets `parts` to what the rules of two tags give."""
        cdef const BinaryRows* rules = &self.tables.two_tags
        cdef Children[2] children
        cdef int side, span
        for side in range(2):
            children[side].spans[0] = from_start(self.tags, start + side)
            for span in range(TILE):
                children[side].factors[span] = 1
        self.multiply(&rules.pairs, children, 1, False)
        self.weigh_products(rules, self.parts, spans)

    cdef void weigh_products(self, const BinaryRows* rules, float* sums, int spans) noexcept nogil:
        weigh(&rules.by_block, Weighing(rules.weights, 0, self.products, TILE, sums, self.tables.phrases.room), spans)

    cdef void join_words(self, int width, int start, int spans, const int* tops) noexcept nogil:
        """Adds to `sums` the rules that have a span's first or last word as a tag."""
        cdef Py_ssize_t room = self.tables.phrases.room
        cdef Diagonal rest = from_start(self.phrases[width - 1], start)
        cdef float* endings = self.ending(start, start + width)
        cdef const float* rows = self.folded + (start + width - 1) * self.folded_step + self.folded_last
        cdef int span, first, last
        memset(endings, 0, spans * room * sizeof(float))
        weigh_apart(
            &self.tables.tag_last.groups, Weighing(rows, self.folded_step, rest.values, rest.step, endings, room), spans
        )
        if width == 2:
            self.join_tags(start, spans)
            add_scaled(endings, self.parts, 1, spans * room)
        rows = self.folded + start * self.folded_step
        weigh_apart(
            &self.tables.tag_first.groups,
            Weighing(rows, self.folded_step, rest.values + 1, rest.step, self.parts, room),
            spans,
        )
        for span in range(spans):
            first, last = start + span, start + span + width - 1
            add_scaled(
                self.sums + span * room, endings + span * room,
                power_of_two(self.split_exponent(first, last, last + 1) - tops[span]), room,
            )
            add_scaled(
                self.sums + span * room, self.parts + span * room,
                power_of_two(self.split_exponent(first, first + 1, last + 1) - tops[span]), room,
            )

    cdef void multiply(self, const Pairs* pairs, Children* children, int splits, bint adds) noexcept nogil:
        """Sets or adds to each pair's `products`, from the left children and then the right ones."""
        cdef int depth = (splits + 1) // 2, side
        for side in range(2 * (splits % 2)):
            children[side].spans[splits] = Diagonal(&NO_SPANS[0], 0)
            memset(children[side].factors + splits * TILE, 0, TILE * sizeof(float))
        if depth == 1:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 1)
        elif depth == 2:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 2)
        elif depth == 3:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 3)
        elif depth == 4:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 4)
        elif depth == 5:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 5)
        elif depth == 6:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 6)
        elif depth == 7:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 7)
        else:
            multiply_pairs(pairs, children, self.packed, self.products, adds, 8)
