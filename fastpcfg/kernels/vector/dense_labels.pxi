# The labels of the spans that have one start, which lie side by side. Each span keeps its best score.
#
# Where a span's labels fill a vector, its last vector overlaps the one before. Where they do not, vectors run on
# from one span into the next. `ahead` leads to the same place for the next start, which is fetched meanwhile.


cdef inline floating greatest_of(const floating* values, Py_ssize_t size) noexcept nogil:
    cdef floating greatest = values[0]
    cdef Py_ssize_t index
    for index in range(1, size):
        greatest = max(greatest, values[index])
    return greatest


cdef inline double shift_for(double best) noexcept nogil:
    return best if best > -INFINITY else 0


cdef inline void weigh_few_labels(
    floating* weights, const floating* scores, const double* bests, Py_ssize_t spans, Py_ssize_t labels
) noexcept nogil:
    cdef Py_ssize_t span, label
    cdef floating shift
    for span in range(spans):
        shift = <floating>shift_for(bests[span])
        for label in range(span * labels, (span + 1) * labels):
            weights[label] = scores[label] - shift
    exponentiate(weights, weights, 0, spans * labels)


cdef inline void sum_labels(
    const Vector* kind, double* bests, double* sums, const floating* scores, Py_ssize_t spans, Py_ssize_t labels,
    Py_ssize_t ahead, floating* scratch,
) noexcept nogil:
    """Each span's best score, and the sum of its labels' weights over that of the best."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), last = labels - lanes, span, label
    cdef Py_ssize_t before_last = (labels - 1) // lanes
    cdef Vector best, shift, total, fresh
    if last < 0:
        for span in range(spans):
            bests[span] = greatest_of(scores + span * labels, labels)
        weigh_few_labels(scratch, scores, bests, spans, labels)
        for span in range(spans):
            sums[span] = 0
            for label in range(span * labels, (span + 1) * labels):
                sums[span] += scratch[label]
        return
    for span in range(spans):
        best = load(kind, scores + span * labels + last)
        for label in range(before_last):
            best = maximum(best, load(kind, scores + span * labels + label * lanes))
        bests[span] = greatest_lane(best)
    for label in range(lanes):
        scratch[label] = last + label >= before_last * lanes
    fresh = load(kind, scratch)
    for span in range(spans):
        shift = fill(kind, -shift_for(bests[span]))
        total = mul(exp_of(add(load(kind, scores + span * labels + last), shift)), fresh)
        simd.simd_prefetch(scores + span * labels + last + ahead)
        for label in range(before_last):
            simd.simd_prefetch(scores + span * labels + label * lanes + ahead)
            total = add(total, exp_of(add(load(kind, scores + span * labels + label * lanes), shift)))
        sums[span] = sum_lanes(total)


cdef inline void share_labels(
    const Vector* kind, floating* counts, const floating* scores, const double* bests, const double* shares,
    double weight, Py_ssize_t spans, Py_ssize_t labels, Py_ssize_t ahead,
) noexcept nogil:
    """Sets each label's count from `shares`, the count of its span's best label."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(floating), span, label, at
    cdef Vector shift, share
    if labels < lanes:
        weigh_few_labels(counts, scores, bests, spans, labels)
        for span in range(spans):
            for label in range(span * labels, (span + 1) * labels):
                counts[label] *= <floating>(shares[span] * weight)
        return
    for span in range(spans):
        shift, share = fill(kind, -shift_for(bests[span])), fill(kind, shares[span] * weight)
        for label in range((labels + lanes - 1) // lanes):
            at = span * labels + min(label * lanes, labels - lanes)
            simd.simd_prefetch(scores + at + ahead)
            simd.simd_prefetch(counts + at + ahead)
            store(counts + at, mul(exp_of(add(load(kind, scores + at), shift)), share))
