# One step of a linear recurrence and its reverse, in three semirings.

from libc.math cimport INFINITY, exp, log1p

from fastpcfg.kernels.simd cimport (
    SIMD_ONE_REGISTER, F64x8, f64_add, f64_fill, f64_greatest, f64_load, f64_max, f64_min, f64_mul, f64_store,
)


cdef extern from "inlining.h":
    pass


cdef enum:
    PANEL = 8  # the most vectors of a matrix's line that are taken at once

# The types only choose the code: values are weights, least costs, or costs of sums.
ctypedef struct Weights:
    char unused
ctypedef struct LeastCosts:
    char unused
ctypedef struct SummedCosts:
    char unused
ctypedef fused Semiring:
    Weights
    LeastCosts
    SummedCosts


cdef struct Layer:
    int n_products, n_edges, n_parents, n_children
    int product_vectors, edge_vectors  # the first so many eights have their rows side by side
    const int* product
    const int* word
    const int* rest
    const double* product_factor
    const int* parent
    const int* child
    const double* edge_factor
    const int* parents
    const int* children
    const double* by_child
    const double* by_parent


cdef inline double zero(Semiring* ring) noexcept nogil:
    return 0 if Semiring is Weights else INFINITY


cdef inline double one(Semiring* ring) noexcept nogil:
    return 1 if Semiring is Weights else 0


cdef inline bint is_live(Semiring* ring, double value) noexcept nogil:
    return value > 0 if Semiring is Weights else value < INFINITY


cdef inline double times(Semiring* ring, double a, double b) noexcept nogil:
    return a * b if Semiring is Weights else a + b


cdef inline double plus(Semiring* ring, double a, double b) noexcept nogil:
    cdef double least = min(a, b), gap = least - max(a, b)
    if Semiring is Weights:
        return a + b
    elif Semiring is LeastCosts:
        return least
    else:
        return least - log1p(exp(gap)) if gap > -40 else least


cdef inline void add(Semiring* ring, double* total, double a, double b) noexcept nogil:
    total[0] = plus(ring, total[0], times(ring, a, b))


cdef inline F64x8 times_each(Semiring* ring, F64x8 a, F64x8 b) noexcept nogil:
    return f64_mul(a, b) if Semiring is Weights else f64_add(a, b)


cdef inline F64x8 added(Semiring* ring, F64x8 total, F64x8 value, const double* factors) noexcept nogil:
    if Semiring is Weights:
        return f64_add(total, f64_mul(value, f64_load(factors)))
    else:
        return f64_min(total, f64_add(value, f64_load(factors)))


cdef inline void multiply_panel(
    Semiring* ring, double* totals, const double* values, const int* sources, int n_sources,
    const double* line, Py_ssize_t stride, int vectors,
) noexcept nogil:
    """`vectors` is a constant, so that the sums stay in registers."""
    cdef F64x8[PANEL] sums
    cdef Py_ssize_t source, at
    cdef double value
    for at in range(vectors):
        sums[at] = f64_fill(-0.0 if Semiring is Weights else INFINITY)  # plus zeros would be cleared in memory
    for source in range(n_sources):
        value = values[sources[source]]
        if is_live(ring, value):
            for at in range(vectors):
                sums[at] = added(ring, sums[at], f64_fill(value), line + 8 * at)
        line += stride
    for at in range(vectors):
        f64_store(totals + 8 * at, sums[at])


cdef void multiply(
    Semiring* ring, double* values, const double* matrix,
    const int* sources, int n_sources, const int* targets, int n_targets,
) noexcept nogil:
    """Adds a matrix times some values to some others."""
    cdef Py_ssize_t stride = (n_targets + 7) & ~7, first = 0, vectors, source, target
    cdef double[8 * PANEL] totals
    cdef double value, sum
    cdef const double* line
    while first < n_targets:
        vectors, line = min((stride - first) // 8, PANEL if SIMD_ONE_REGISTER else 3), matrix + first
        if vectors == 1:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 1)
        elif vectors == 2:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 2)
        elif vectors == 3:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 3)
        elif vectors == 4:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 4)
        elif vectors == 5:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 5)
        elif vectors == 6:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 6)
        elif vectors == 7:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 7)
        else:
            multiply_panel(ring, totals, values, sources, n_sources, line, stride, 8)
        for target in range(min(n_targets - first, 8 * vectors)):
            if Semiring is SummedCosts:
                # So far the total is the least of the terms.
                sum = 0
                for source in range(n_sources):
                    value = totals[target] - (values[sources[source]] + matrix[source * stride + first + target])
                    if value > -40:
                        sum += exp(value)
                totals[target] -= log1p(sum - 1)
            values[targets[first + target]] = plus(ring, values[targets[first + target]], totals[target])
        first += 8 * vectors


cdef inline double advance(
    Semiring* ring, const Layer* layer, double* now, const double* before, double scale, double size
) noexcept nogil:
    """Applies a layer. Returns the greater of `size` and the greatest weight among its products."""
    cdef Py_ssize_t index, vectors = 0 if Semiring is SummedCosts else layer.product_vectors
    cdef F64x8 values, sizes = f64_fill(size)
    cdef double value
    cdef double* target
    for index in range(0, 8 * vectors, 8):
        values = times_each(ring, f64_load(layer.product_factor + index), f64_fill(scale))
        values = times_each(
            ring, times_each(ring, f64_load(now + layer.word[index]), f64_load(before + layer.rest[index])), values
        )
        target = now + layer.product[index]
        f64_store(target, f64_add(f64_load(target), values) if Semiring is Weights else values)
        sizes = f64_max(values, sizes) if Semiring is Weights else f64_min(values, sizes)
    if vectors:
        size = f64_greatest(sizes) if Semiring is Weights else -f64_greatest(f64_mul(sizes, f64_fill(-1)))
    for index in range(8 * vectors, layer.n_products):
        value = times(ring, now[layer.word[index]], before[layer.rest[index]])
        value = times(ring, value, times(ring, layer.product_factor[index], scale))
        if Semiring is Weights:
            now[layer.product[index]] += value
            size = max(size, value)
        else:
            now[layer.product[index]] = value
            size = min(size, value)

    vectors = 0 if Semiring is SummedCosts else layer.edge_vectors
    for index in range(0, 8 * vectors, 8):
        target = now + layer.parent[index]
        f64_store(target, added(ring, f64_load(target), f64_load(now + layer.child[index]), layer.edge_factor + index))
    for index in range(8 * vectors, layer.n_edges):
        add(ring, now + layer.parent[index], now[layer.child[index]], layer.edge_factor[index])
    if layer.n_parents:
        multiply(ring, now, layer.by_child, layer.children, layer.n_children, layer.parents, layer.n_parents)
    return size


cdef inline void retreat(
    Semiring* ring, Layer layer, const double* now, const double* before, double scale,
    double* owed, double* owed_before,
) noexcept nogil:
    """Passes the derivatives of a layer's results on to what it read."""
    cdef Py_ssize_t index
    cdef double share
    multiply(ring, owed, layer.by_parent, layer.parents, layer.n_parents, layer.children, layer.n_children)
    for index in reversed(range(layer.n_edges)):
        add(ring, owed + layer.child[index], owed[layer.parent[index]], layer.edge_factor[index])
    for index in range(layer.n_products):
        # What cannot be built has no bound on its derivative, and no use for one.
        if is_live(ring, now[layer.product[index]]):
            share = times(ring, owed[layer.product[index]], times(ring, layer.product_factor[index], scale))
            add(ring, owed + layer.word[index], share, before[layer.rest[index]])
            add(ring, owed_before + layer.rest[index], share, now[layer.word[index]])
