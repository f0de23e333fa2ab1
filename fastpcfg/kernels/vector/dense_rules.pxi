# One sentence under a rule tensor. Rows of symbols are padded with zeros to whole vectors.
#
#   phrases[parent, left, right]    the rules with two phrases as children
#   word_rules[preterminal, ...]    the others, as three matrices side by side: [parent, right phrase] for a word
#                                   on the left, [parent, left phrase] for one on the right, and [parent, right word]
#   folded[word, ...]               the same, summed over the word's preterminals
#   cells[start, end, symbol], exponents[start, end]


def pack_rules(
    const floating[:, :, ::1] rules, double greatest, floating[:, :, ::1] phrases, floating[:, ::1] word_rules
):
    """Fills the two tables with exp(rules - greatest)."""
    cdef Py_ssize_t size = rules.shape[0], symbols = rules.shape[1], tags = symbols - size, parent, child
    cdef Py_ssize_t row = phrases.shape[2], tag_row = word_rules.shape[1] // size - 2 * row
    dtype = np.float32 if floating is float else np.float64
    # Rows are read in whole vectors, so there is room past the last.
    cdef floating[::1] room = aligned((symbols * symbols + 16,), dtype, True)
    cdef floating[:, ::1] turned = aligned((tags, row), dtype, True)
    cdef floating[::1] phrase_mask = np.less(range(row), size).astype(dtype)
    cdef floating[::1] tag_mask = np.less(range(tag_row), tags).astype(dtype)
    cdef floating* weights = &room[0]
    cdef floating* word
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for parent in range(size):
            exponentiate(weights, &rules[parent, 0, 0], <floating>greatest, symbols * symbols)
            for child in range(size):
                times(&phrases[parent, child, 0], weights + child * symbols, &phrase_mask[0], row)
            transpose(&turned[0, 0], row, weights + size, symbols, size, tags)
            for child in range(tags):
                word = weights + (size + child) * symbols
                times(&word_rules[child, parent * row], word, &phrase_mask[0], row)
                scale(&word_rules[child, (size + parent) * row], &turned[child, 0], 1, row)
                times(&word_rules[child, 2 * size * row + parent * tag_row], word + size, &tag_mask[0], tag_row)
        simd.simd_restore(state)


def add_rule_counts(
    floating[:, :, ::1] counts, double weight,
    const floating[:, :, ::1] phrases, const floating[:, :, ::1] phrases_outside,
    const floating[:, ::1] word_rules, const floating[:, ::1] word_rules_outside,
):
    """Adds weight * inside * outside of each rule to `counts[parent, left, right]`."""
    cdef Py_ssize_t size = counts.shape[0], symbols = counts.shape[1], tags = symbols - size, parent, child, at
    cdef Py_ssize_t row = phrases.shape[2], tag_row = word_rules.shape[1] // size - 2 * row
    dtype = np.float32 if floating is float else np.float64
    # Rows are written in whole vectors, in an order in which later ones cover what ran over.
    cdef floating[::1] room = aligned((symbols * symbols + 16,), dtype)
    cdef floating[:, ::1] turned = aligned((tags, row), dtype)
    cdef floating* products = &room[0]
    cdef floating* out
    cdef const floating* inside
    cdef const floating* outside
    cdef unsigned state
    with nogil:
        state = simd.simd_flush_to_zero()
        for parent in range(size):
            for child in range(size):
                times(products + child * symbols, &phrases[parent, child, 0], &phrases_outside[parent, child, 0], row)
            for child in range(tags):
                out = products + (size + child) * symbols
                inside, outside = &word_rules[child, 0], &word_rules_outside[child, 0]
                at = parent * row
                times(out, inside + at, outside + at, row)
                at = (size + parent) * row
                times(&turned[child, 0], inside + at, outside + at, row)
                at = 2 * size * row + parent * tag_row
                times(out + size, inside + at, outside + at, tag_row)
            transpose(products + size, symbols, &turned[0, 0], row, tags, size)
            out = &counts[parent, 0, 0]
            for at in range(symbols * symbols):
                out[at] += products[at] * <floating>weight
        simd.simd_restore(state)


cdef struct RuleLayout:
    Py_ssize_t words, size, row, tag_row
    Py_ssize_t block  # a matrix [nonterminal, row]
    Py_ssize_t by_start  # the step from one start to the next in `cells`
    Py_ssize_t by_span  # the same in `pairs`, where an odd number of cache lines spreads over the cache


cdef inline RuleLayout rule_layout(const floating[:, :, ::1] cells, Py_ssize_t size, Py_ssize_t tag_row) noexcept:
    cdef Py_ssize_t words = cells.shape[0] - 1, row = cells.shape[2], lanes = VECTOR_BYTES // sizeof(floating)
    return RuleLayout(words, size, row, tag_row, size * row, (words + 1) * row, size * row | lanes)


cdef inline int split_factors(
    floating* factors, int* sums, const int* exponents, Py_ssize_t words, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    """As `share_exponent`, for a span. Split 0 comes after its first word."""
    cdef Py_ssize_t middle
    for middle in range(start + 1, end):
        sums[middle - start - 1] = exponents[start * (words + 1) + middle] + exponents[middle * (words + 1) + end]
    return share_exponent(factors, sums, end - start - 1)


cdef inline void scale_rows(
    floating* out, const floating* rows, Py_ssize_t step, const floating* factors, Py_ssize_t count, Py_ssize_t row
) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(count):
        scale(out + index * row, rows + index * step, factors[index], row)


cdef inline void sum_pairs(
    RuleLayout layout, floating* pairs, const floating* cell, const floating* factors, Py_ssize_t width,
    floating* scratch,
) noexcept nogil:
    """pairs[left, right] for the span of `cell`, summed over its splits into two phrases."""
    cdef Py_ssize_t row = layout.row, splits = width - 3
    scale_rows(scratch, cell - (width - 2) * row, row, factors + 1, splits, row)
    multiply(
        Product(layout.size, splits, row, row, 1, row, layout.by_start, False),
        pairs, scratch, cell + 2 * layout.by_start,
    )


cdef inline void spread_pairs(
    RuleLayout layout, floating* outside, const floating* pairs, const floating* cell, const floating* factors,
    Py_ssize_t width, floating* scratch, floating* turned,
) noexcept nogil:
    """`sum_pairs` backwards. `outside` is the place of `cell` in the chart of outside weights."""
    cdef Py_ssize_t row = layout.row, splits = width - 3, left = -(width - 2) * row, right = 2 * layout.by_start
    transpose(turned, row, pairs, row, layout.size, layout.size)
    scale_rows(scratch, cell + left, row, factors + 1, splits, row)
    multiply(Product(splits, layout.size, row, layout.by_start, row, 1, row, True), outside + right, scratch, pairs)
    scale_rows(scratch, cell + right, layout.by_start, factors + 1, splits, row)
    multiply(Product(splits, layout.size, row, row, row, 1, row, True), outside + left, scratch, turned)


cdef inline void join_word(
    floating* cell, const floating* word, const floating* sister, floating factor, Py_ssize_t size, Py_ssize_t row
) noexcept nogil:
    """Adds the parents of a word, given as a matrix [parent, sister], and its sister."""
    cdef Py_ssize_t parent
    for parent in range(size):
        cell[parent] += factor * dot(word + parent * row, sister, row)


cdef inline void spread_word(
    floating* word_outside, floating* sister_outside, const floating* parents, const floating* word,
    const floating* sister, floating factor, Py_ssize_t size, Py_ssize_t row,
) noexcept nogil:
    """`join_word` backwards."""
    if floating is float:
        spread_word_by(<F32x16*>NULL, word_outside, sister_outside, parents, word, sister, factor, size, row)
    else:
        spread_word_by(<F64x8*>NULL, word_outside, sister_outside, parents, word, sister, factor, size, row)


cdef inline void spread_word_by(
    const Vector* kind, floating* word_outside, floating* sister_outside, const floating* parents,
    const floating* word, const floating* sister, floating factor, Py_ssize_t size, Py_ssize_t row,
) noexcept nogil:
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), vector, column, parent, at
    cdef Vector total, scaled, weight
    for vector in range(row // lanes):
        column = vector * lanes
        total, scaled = fill(kind, 0), mul(load(kind, sister + column), fill(kind, factor))
        for parent in range(size):
            at, weight = parent * row + column, fill(kind, parents[parent])
            total = mul_add(weight, load(kind, word + at), total)
            store(word_outside + at, mul_add(weight, scaled, load(kind, word_outside + at)))
        store(sister_outside + column, mul_add(total, fill(kind, factor), load(kind, sister_outside + column)))


def rules_inside(
    const floating[:, ::1] by_pair, const floating[:, ::1] terms, const floating[:, ::1] folded,
    floating[:, :, ::1] cells, int[:, ::1] exponents, double faint, bint upper,
):
    """Fills `cells` and `exponents`, which hold zeros, and returns whether a weight was faint.

    `by_pair` is `phrases` as [left and right, parent].
    """
    cdef Py_ssize_t words = terms.shape[0], row = cells.shape[2], size = by_pair.shape[0] // row
    cdef RuleLayout layout = rule_layout(cells, size, terms.shape[1])
    cdef Py_ssize_t width, spans, start, end, block = layout.block
    dtype = np.float32 if floating is float else np.float64
    cdef floating[:, ::1] pairs = aligned((words, layout.by_span), dtype), scratch = aligned((words, row), dtype)
    cdef floating[::1] factors = np.empty(words, dtype)
    cdef int[::1] sums = np.empty(words, np.intc)
    cdef floating* cell
    cdef bint bounded = False
    cdef long long work = 0
    cdef unsigned state = simd.simd_flush_to_zero()
    try:
        with nogil:
            for width in range(2, words + 1):
                spans = words - width + 1
                for start in range(spans):
                    tick(&work, block * (width + size) // 8)
                    end, cell = start + width, &cells[start, start + width, 0]
                    if width == 2:
                        join_word(cell, &folded[start, 2 * block], &terms[end - 1, 0], 1, size, layout.tag_row)
                        continue
                    exponents[start, end] = split_factors(&factors[0], &sums[0], &exponents[0, 0], words, start, end)
                    join_word(cell, &folded[start, 0], &cells[start + 1, end, 0], factors[0], size, row)
                    join_word(cell, &folded[end - 1, block], &cells[start, end - 1, 0], factors[width - 2], size, row)
                    if width > 3:
                        sum_pairs(layout, &pairs[start, 0], cell, &factors[0], width, &scratch[0, 0])
                if width > 3:
                    multiply(
                        Product(spans, block, row, layout.by_start + row, layout.by_span, 1, row, True),
                        &cells[0, width, 0], &pairs[0, 0], &by_pair[0, 0],
                    )
                for start in range(spans):
                    end = start + width
                    bounded |= settle(&cells[start, end, 0], &exponents[start, end], size, faint, upper)
    finally:
        simd.simd_restore(state)
    return bounded


def rules_outside(
    const floating[:, :, ::1] phrases, floating[:, :, ::1] phrases_outside,
    const floating[:, ::1] terms, floating[:, ::1] terms_outside,
    const floating[:, ::1] folded, floating[:, ::1] folded_outside,
    const floating[:, :, ::1] cells, floating[:, :, ::1] outside, const int[:, ::1] exponents,
):
    """`rules_inside` backwards, from the top cell of `outside`. It adds to the outside weights of each table."""
    cdef Py_ssize_t words = terms.shape[0], row = cells.shape[2], size = phrases.shape[0]
    cdef RuleLayout layout = rule_layout(cells, size, terms.shape[1])
    cdef Py_ssize_t width, spans, start, end, block = layout.block
    dtype = np.float32 if floating is float else np.float64
    cdef floating[:, ::1] pairs = aligned((words, layout.by_span), dtype), scratch = aligned((words, row), dtype)
    cdef floating[:, ::1] parents = aligned((words, row), dtype), turned = aligned((size, row), dtype)
    cdef floating[:, ::1] factors = np.empty((words, words), dtype)
    cdef int[::1] sums = np.empty(words, np.intc)
    cdef const floating* cell
    cdef int shared
    cdef long long work = 0
    cdef unsigned state = simd.simd_flush_to_zero()
    turned[:] = 0
    try:
        with nogil:
            for width in range(words, 1, -1):
                spans = words - width + 1
                for start in range(spans):
                    tick(&work, block * (width + size) // 4)
                    end, cell = start + width, &cells[start, start + width, 0]
                    shared = split_factors(&factors[start, 0], &sums[0], &exponents[0, 0], words, start, end)
                    unsettle(&parents[start, 0], &outside[start, end, 0], cell, exponents[start, end] - shared, size)
                    if width == 2:
                        spread_word(
                            &folded_outside[start, 2 * block], &terms_outside[end - 1, 0], &parents[start, 0],
                            &folded[start, 2 * block], &terms[end - 1, 0], 1, size, layout.tag_row,
                        )
                        continue
                    spread_word(
                        &folded_outside[start, 0], &outside[start + 1, end, 0], &parents[start, 0],
                        &folded[start, 0], &cells[start + 1, end, 0], factors[start, 0], size, row,
                    )
                    spread_word(
                        &folded_outside[end - 1, block], &outside[start, end - 1, 0], &parents[start, 0],
                        &folded[end - 1, block], &cells[start, end - 1, 0], factors[start, width - 2], size, row,
                    )
                    if width > 3:
                        sum_pairs(layout, &pairs[start, 0], cell, &factors[start, 0], width, &scratch[0, 0])
                if width <= 3:
                    continue
                multiply(
                    Product(size, spans, block, block, 1, row, layout.by_span, True),
                    &phrases_outside[0, 0, 0], &parents[0, 0], &pairs[0, 0],
                )
                # From here, `pairs` holds their outside weights.
                multiply(
                    Product(spans, size, block, layout.by_span, row, 1, block, False),
                    &pairs[0, 0], &parents[0, 0], &phrases[0, 0, 0],
                )
                for start in range(spans):
                    spread_pairs(
                        layout, &outside[start, start + width, 0], &pairs[start, 0], &cells[start, start + width, 0],
                        &factors[start, 0], width, &scratch[0, 0], &turned[0, 0],
                    )
    finally:
        simd.simd_restore(state)
