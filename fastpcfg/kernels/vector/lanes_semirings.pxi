# The semirings of the vector kernels. Each value is 64 bytes: one row on a block of lanes.

from libc.math cimport INFINITY, exp
from libc.stdint cimport uint16_t

from fastpcfg.kernels.inputs cimport on_grid
from fastpcfg.kernels.values cimport SATURATED


# Each semiring has a type of its own, by which fused functions choose their operations.
cdef extern from "simd.h" nogil:
    ctypedef struct Bounds "U16x32":
        pass
    ctypedef struct Costs "F64x8":
        pass
    ctypedef struct Weights "F64x8":
        pass
    ctypedef struct Bits "U16x32":
        pass

    Bounds bounds_fill "u16_fill"(uint16_t)
    Bounds bounds_load "u16_load"(const uint16_t*)
    void bounds_store "u16_store"(uint16_t*, Bounds)
    Bounds bounds_times "u16_add"(Bounds, Bounds)
    Bounds bounds_plus "u16_min"(Bounds, Bounds)
    Costs costs_fill "f64_fill"(double)
    Costs costs_load "f64_load"(const double*)
    void costs_store "f64_store"(double*, Costs)
    Costs costs_times "f64_add"(Costs, Costs)
    Costs costs_plus "f64_min"(Costs, Costs)
    Weights weights_fill "f64_fill"(double)
    Weights weights_load "f64_load"(const double*)
    void weights_store "f64_store"(double*, Weights)
    Weights weights_times "f64_mul"(Weights, Weights)
    Weights weights_plus "f64_add"(Weights, Weights)
    double weights_sum "f64_sum"(Weights)
    void weights_add_sums "f64_add_sums"(double*, Weights, Weights, Weights, Weights)
    Bits bits_fill "u16_fill"(uint16_t)
    Bits bits_load "u16_load"(const uint16_t*)
    void bits_store "u16_store"(uint16_t*, Bits)
    Bits bits_times "u16_and"(Bits, Bits)
    Bits bits_plus "u16_or"(Bits, Bits)
    bint bits_none "u16_none"(Bits)

ctypedef fused Vector:
    Bits
    Bounds
    Costs
    Weights


cdef inline Vector load(const Vector* source) noexcept nogil:
    if Vector is Bits:
        return bits_load(<const uint16_t*>source)
    elif Vector is Bounds:
        return bounds_load(<const uint16_t*>source)
    elif Vector is Costs:
        return costs_load(<const double*>source)
    else:
        return weights_load(<const double*>source)


cdef inline void store(Vector* target, Vector value) noexcept nogil:
    if Vector is Bits:
        bits_store(<uint16_t*>target, value)
    elif Vector is Bounds:
        bounds_store(<uint16_t*>target, value)
    elif Vector is Costs:
        costs_store(<double*>target, value)
    else:
        weights_store(<double*>target, value)


cdef inline Vector plus(Vector one, Vector other) noexcept nogil:
    if Vector is Bits:
        return bits_plus(one, other)
    elif Vector is Bounds:
        return bounds_plus(one, other)
    elif Vector is Costs:
        return costs_plus(one, other)
    else:
        return weights_plus(one, other)


cdef inline Vector times(Vector one, Vector other) noexcept nogil:
    if Vector is Bits:
        return bits_times(one, other)
    elif Vector is Bounds:
        return bounds_times(one, other)
    elif Vector is Costs:
        return costs_times(one, other)
    else:
        return weights_times(one, other)


cdef inline Vector scaled(Vector value, const void* factors, Py_ssize_t index) noexcept nogil:
    if Vector is Bits:
        return value
    elif Vector is Bounds:
        return bounds_times(value, bounds_fill((<const uint16_t*>factors)[index]))
    elif Vector is Costs:
        return costs_times(value, costs_fill((<const double*>factors)[index]))
    else:
        return weights_times(value, weights_fill((<const double*>factors)[index]))


cdef inline Vector nothing(const Vector* kind, double floor) noexcept nogil:
    """The semiring's zero; for weights, `floor` in its place makes every sum an upper bound."""
    if Vector is Bits:
        return bits_fill(0)
    elif Vector is Bounds:
        return bounds_fill(SATURATED)
    elif Vector is Costs:
        return costs_fill(INFINITY)
    else:
        return weights_fill(floor)


cdef inline bint is_empty(const void* vector) noexcept nogil:
    """For bits or weights, whether every lane is zero."""
    return bits_none(bits_load(<const uint16_t*>vector))


cdef inline void clear_lane(Vector* vector, int lane) noexcept nogil:
    if Vector is Bits:
        (<unsigned char*>vector)[lane >> 3] &= ~(1 << (lane & 7))
    elif Vector is Bounds:
        (<uint16_t*>vector)[lane] = SATURATED
    else:
        (<double*>vector)[lane] = INFINITY if Vector is Costs else 0


cdef inline void add_to_lane(Vector* vector, int lane, double cost, double shift, double scale) noexcept nogil:
    if Vector is Bits:
        (<unsigned char*>vector)[lane >> 3] |= 1 << (lane & 7)
    elif Vector is Bounds:
        (<uint16_t*>vector)[lane] = <uint16_t>min((<uint16_t*>vector)[lane], (on_grid(cost) - shift) * scale)
    elif Vector is Costs:
        (<double*>vector)[lane] = min((<double*>vector)[lane], on_grid(cost) - shift)
    else:
        (<double*>vector)[lane] += exp(shift - cost)
