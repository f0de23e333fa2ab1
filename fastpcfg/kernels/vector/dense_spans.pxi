# CKY over labelled spans. Tables are [width, start], and vectors run across the starts.
#
# A weight is a fraction times a power of two, and the power is itself a double, so no weight is out of range.

cdef enum:
    FRACTION
    POWER
    SPLIT_POWER  # the greatest among a span's splits
    SPLIT_SUM  # over that power
    POSTERIOR
    # Derivatives along some direction of the scores: of the log inside weight, its part below the span, and so on.
    INSIDE_SLOPE
    SPLIT_SLOPE
    POSTERIOR_SLOPE
    SPAN_TABLES

# The greatest of no powers: minus infinity less this is still minus infinity.
cdef double LOWEST = -1.7976931348623157e308


cdef struct SpanTables:
    double* values
    Py_ssize_t words, by_width, by_table


cdef inline SpanTables span_tables(double[:, :, ::1] tables, Py_ssize_t words) noexcept nogil:
    return SpanTables(&tables[0, 0, 0], words, tables.shape[2], tables.shape[1] * tables.shape[2])


cdef inline double* span_place(SpanTables tables, int which, Py_ssize_t width, Py_ssize_t start) noexcept nogil:
    return tables.values + which * tables.by_table + width * tables.by_width + start


cdef inline F64x8 span_vector(SpanTables tables, int which, Py_ssize_t width, Py_ssize_t start) noexcept nogil:
    return simd.f64_load(span_place(tables, which, width, start))


cdef inline F64x8 children(
    SpanTables tables, int which, Py_ssize_t width, Py_ssize_t start, Py_ssize_t split
) noexcept nogil:
    return add(span_vector(tables, which, split, start), span_vector(tables, which, width - split, start + split))


cdef inline void add_to_children(
    SpanTables tables, int which, Py_ssize_t width, Py_ssize_t start, Py_ssize_t split, F64x8 values
) noexcept nogil:
    cdef double* child = span_place(tables, which, split, start)
    store(child, add(simd.f64_load(child), values))
    child = span_place(tables, which, width - split, start + split)
    store(child, add(simd.f64_load(child), values))


cdef inline F64x8 minus(F64x8 a, F64x8 b) noexcept nogil:
    return mul_add(b, simd.f64_fill(-1), a)


cdef inline F64x8 split_weight(
    SpanTables tables, Py_ssize_t width, Py_ssize_t start, Py_ssize_t split, F64x8 greatest
) noexcept nogil:
    """The weight of a split over two to the power `greatest`."""
    cdef F64x8 power = maximum(minus(children(tables, POWER, width, start, split), greatest), simd.f64_fill(-1023))
    return mul(
        mul(span_vector(tables, FRACTION, split, start), span_vector(tables, FRACTION, width - split, start + split)),
        simd.f64_to_exponent(add(power, simd.f64_fill(DOUBLE_ROUNDER))),
    )


cdef inline F64x8 over_split_sum(SpanTables tables, F64x8 values, Py_ssize_t width, Py_ssize_t start) noexcept nogil:
    cdef double[8] lanes
    cdef int lane
    store(&lanes[0], values)
    for lane in range(8):
        lanes[lane] /= span_place(tables, SPLIT_SUM, width, start)[lane]
    return simd.f64_load(&lanes[0])


cdef inline void set_weights(SpanTables tables, Py_ssize_t width, Py_ssize_t start, F64x8 splits) noexcept nogil:
    """Multiplies the sum of the splits by that of the labels, which FRACTION and POWER hold as a sum and a log."""
    cdef F64x8 bits = mul(span_vector(tables, POWER, width, start), simd.f64_fill(M_LOG2E))
    cdef double[8] wholes, rests
    cdef uint64_t[8] words
    cdef int lane
    store(&rests[0], maximum(bits, simd.f64_fill(LOWEST)))
    for lane in range(8):
        wholes[lane] = ceil(rests[lane])
        rests[lane] = (rests[lane] - wholes[lane]) * M_LN2
    store(&words[0], mul(mul(splits, span_vector(tables, FRACTION, width, start)), exp_of(simd.f64_load(&rests[0]))))
    store(&rests[0], add(simd.f64_load(&wholes[0]), span_vector(tables, SPLIT_POWER, width, start)))
    for lane in range(8):
        rests[lane] = rests[lane] + (<int>(words[lane] >> 52) - 1023) if words[lane] else -INFINITY
        words[lane] = words[lane] & (<uint64_t>1 << 52) - 1 | <uint64_t>1023 << 52 if words[lane] else 0
    memcpy(span_place(tables, FRACTION, width, start), words, sizeof(words))
    memcpy(span_place(tables, POWER, width, start), rests, sizeof(rests))


cdef int sum_splits(SpanTables tables, long long* work) except -1 nogil:
    cdef Py_ssize_t width, spans, start, split
    cdef F64x8 greatest, total
    for width in range(1, tables.words + 1):
        spans = tables.words - width + 1
        tick(work, spans * width)
        # The lanes past the last span are read too.
        store(span_place(tables, FRACTION, width, spans), simd.f64_fill(0))
        store(span_place(tables, POWER, width, spans), simd.f64_fill(-INFINITY))
        for start in range(0, spans, 8):
            greatest, total = simd.f64_fill(LOWEST if width > 1 else 0), simd.f64_fill(width == 1)
            for split in range(1, width):
                greatest = maximum(greatest, children(tables, POWER, width, start, split))
            for split in range(1, width):
                total = add(total, split_weight(tables, width, start, split, greatest))
            store(span_place(tables, SPLIT_POWER, width, start), greatest)
            # Only a sum of nothing is below 1.
            store(span_place(tables, SPLIT_SUM, width, start), maximum(total, simd.f64_fill(1)))
            set_weights(tables, width, start, total)
    return 0


cdef int spread_splits(SpanTables tables, bint sloped, long long* work) except -1 nogil:
    """Fills the posteriors of a sentence that has a tree, and if asked their slopes, which must hold zeros."""
    cdef Py_ssize_t width, start, split
    cdef F64x8 greatest, share, share_slope, weight, gain
    memset(span_place(tables, POSTERIOR, 0, 0), 0, (tables.words + 1) * tables.by_width * sizeof(double))
    span_place(tables, POSTERIOR, tables.words, 0)[0] = 1
    for width in range(tables.words, 1, -1):
        tick(work, (tables.words - width + 1) * width)
        for start in range(0, tables.words - width + 1, 8):
            greatest = span_vector(tables, SPLIT_POWER, width, start)
            share = over_split_sum(tables, span_vector(tables, POSTERIOR, width, start), width, start)
            if not sloped:
                for split in range(1, width):
                    weight = split_weight(tables, width, start, split, greatest)
                    add_to_children(tables, POSTERIOR, width, start, split, mul(share, weight))
                continue
            share_slope = over_split_sum(tables, span_vector(tables, POSTERIOR_SLOPE, width, start), width, start)
            for split in range(1, width):
                weight = split_weight(tables, width, start, split, greatest)
                gain = children(tables, INSIDE_SLOPE, width, start, split)
                gain = mul_add(share, minus(gain, span_vector(tables, SPLIT_SLOPE, width, start)), share_slope)
                add_to_children(tables, POSTERIOR, width, start, split, mul(share, weight))
                add_to_children(tables, POSTERIOR_SLOPE, width, start, split, mul(gain, weight))
    return 0


cdef int weigh_spans(
    SpanTables tables, const floating[:, :, ::1] scores, double[:, :, ::1] labels, floating* scratch,
    double greatest_score, long long* work,
) except -1 nogil:
    """Sums each span's labels into `labels` and the tables. Returns whether all the scores are valid."""
    cdef Py_ssize_t start, span, spans, size = scores.shape[2], ahead = (scores.shape[1] + 1) * size
    cdef double* bests
    cdef double* sums
    cdef bint valid = True
    for start in range(tables.words):
        spans, bests, sums = tables.words - start, &labels[0, start, 0], &labels[1, start, 0]
        tick(work, spans * size)
        if floating is float:
            sum_labels(<F32x16*>NULL, bests, sums, &scores[start, start, 0], spans, size, ahead, scratch)
        else:
            sum_labels(<F64x8*>NULL, bests, sums, &scores[start, start, 0], spans, size, ahead, scratch)
        for span in range(spans):
            span_place(tables, POWER, span + 1, start)[0] = bests[span]
            span_place(tables, FRACTION, span + 1, start)[0] = sums[span]
            valid &= (bests[span] <= greatest_score) & (sums[span] >= 0)
    return valid


def sum_spans(
    const floating[:, :, :, ::1] scores, const Py_ssize_t[::1] lengths, double greatest_score, bint counted
):
    """The log partitions, with NaN for a score that is NaN or too great; the labels; and the last sentence's tables.

    If `counted`, `labels[sentence, :, start, width - 1]` are the score of a span's best label and its probability.
    """
    cdef Py_ssize_t sentence, start, span, words = max(lengths)
    dtype = np.float32 if floating is float else np.float64
    result = (
        np.empty(len(lengths), dtype),
        np.empty((len(lengths), 2, words, words)),
        aligned((POSTERIOR + 1, words + 1, (words + 15) // 8 * 8), np.float64),
    )
    cdef floating[::1] totals = result[0]
    cdef double[:, :, :, ::1] labels = result[1]
    cdef SpanTables tables = span_tables(result[2], 0)
    cdef floating[::1] scratch = np.empty(16 * (words + 1), dtype)
    cdef double total
    cdef double* share
    cdef long long work = 0
    cdef unsigned state = simd.simd_flush_to_zero()
    try:
        with nogil:
            for sentence in range(lengths.shape[0]):
                tables.words, total = lengths[sentence], -INFINITY
                if not weigh_spans(tables, scores[sentence], labels[sentence], &scratch[0], greatest_score, &work):
                    total = NAN
                elif tables.words:
                    sum_splits(tables, &work)
                    total = log(span_place(tables, FRACTION, tables.words, 0)[0])
                    total += span_place(tables, POWER, tables.words, 0)[0] * M_LN2
                totals[sentence] = <floating>total
                if counted and total > -INFINITY:
                    spread_splits(tables, False, &work)
                for start in range(tables.words if counted else 0):
                    share = &labels[sentence, 1, start, 0]
                    for span in range(tables.words - start):
                        if total > -INFINITY:
                            share[span] = span_place(tables, POSTERIOR, span + 1, start)[0] / max(share[span], 1.0)
                        else:
                            share[span] = 0
    finally:
        simd.simd_restore(state)
    return result


def set_span_counts(
    floating[:, :, :, ::1] counts, const double[::1] weights,
    const floating[:, :, :, ::1] scores, const Py_ssize_t[::1] lengths, const double[:, :, :, ::1] labels,
):
    """Sets the count of each labelled span to its probability times its sentence's weight, and all else to 0."""
    cdef Py_ssize_t words = scores.shape[1], size = scores.shape[3], sentence, start, spans
    cdef floating* row
    cdef long long work = 0
    cdef unsigned state = simd.simd_flush_to_zero()
    try:
        with nogil:
            for sentence in range(lengths.shape[0]):
                for start in range(words):
                    tick(&work, words * size)
                    row, spans = &counts[sentence, start, start, 0], max(lengths[sentence] - start, 0)
                    memset(row - start * size, 0, start * size * sizeof(floating))
                    memset(row + spans * size, 0, (words - start - spans) * size * sizeof(floating))
                    if spans == 0:
                        continue
                    if floating is float:
                        share_labels(
                            <F32x16*>NULL, row, &scores[sentence, start, start, 0], &labels[sentence, 0, start, 0],
                            &labels[sentence, 1, start, 0], weights[sentence], spans, size, (words + 1) * size,
                        )
                    else:
                        share_labels(
                            <F64x8*>NULL, row, &scores[sentence, start, start, 0], &labels[sentence, 0, start, 0],
                            &labels[sentence, 1, start, 0], weights[sentence], spans, size, (words + 1) * size,
                        )
    finally:
        simd.simd_restore(state)


def span_scores(tables, Py_ssize_t words):
    """The log inside weights in a sentence's tables, as [width, start]."""
    used = np.add.outer(range(words + 1), range(tables.shape[2])) <= words
    used[0] = False
    return np.log(np.where(used, tables[FRACTION], 0)) + np.where(used, tables[POWER], 0) * M_LN2


def span_slopes(inside, Py_ssize_t words, direction):
    """As the spans' scores move along `direction`: the slope of the log partition, the posteriors, and their slopes.

    `inside` are the tables of a sentence that has a tree, and `direction` is shaped like one of them.
    """
    result = np.zeros((SPAN_TABLES, *direction.shape))
    result[:POSTERIOR], result[INSIDE_SLOPE] = inside[:POSTERIOR], direction
    cdef SpanTables tables = span_tables(result, words)
    cdef Py_ssize_t width, start, split
    cdef F64x8 greatest, weight, total
    cdef long long work = 0
    with nogil:
        for width in range(2, words + 1):
            tick(&work, (words - width + 1) * width)
            for start in range(0, words - width + 1, 8):
                greatest, total = span_vector(tables, SPLIT_POWER, width, start), simd.f64_fill(0)
                for split in range(1, width):
                    weight = split_weight(tables, width, start, split, greatest)
                    total = mul_add(weight, children(tables, INSIDE_SLOPE, width, start, split), total)
                total = over_split_sum(tables, total, width, start)
                store(span_place(tables, SPLIT_SLOPE, width, start), total)
                total = add(total, span_vector(tables, INSIDE_SLOPE, width, start))
                store(span_place(tables, INSIDE_SLOPE, width, start), total)
        spread_splits(tables, True, &work)
    return result[INSIDE_SLOPE, words, 0], result[POSTERIOR], result[POSTERIOR_SLOPE]
