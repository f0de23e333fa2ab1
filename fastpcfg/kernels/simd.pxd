from libc.stdint cimport uint16_t, uint64_t


cdef extern from "simd.h" nogil:
    ctypedef struct U16x32:
        pass
    U16x32 u16_fill(uint16_t)
    U16x32 u16_load(const uint16_t*)
    void u16_store(uint16_t*, U16x32)
    U16x32 u16_add(U16x32, U16x32)
    U16x32 u16_min(U16x32, U16x32)

    ctypedef struct F64x8:
        pass
    F64x8 f64_fill(double)
    F64x8 f64_load(const double*)
    void f64_store(double*, F64x8)
    F64x8 f64_add(F64x8, F64x8)
    F64x8 f64_min(F64x8, F64x8)
    F64x8 f64_mul(F64x8, F64x8)
    F64x8 f64_max(F64x8, F64x8)
    F64x8 f64_mul_add(F64x8, F64x8, F64x8)
    F64x8 f64_to_exponent(F64x8)
    double f64_sum(F64x8)
    double f64_greatest(F64x8)

    ctypedef struct F32x16:
        pass
    F32x16 f32_fill(float)
    F32x16 f32_load(const float*)
    void f32_store(float*, F32x16)
    F32x16 f32_add(F32x16, F32x16)
    F32x16 f32_min(F32x16, F32x16)
    F32x16 f32_mul(F32x16, F32x16)
    F32x16 f32_max(F32x16, F32x16)
    F32x16 f32_mul_add(F32x16, F32x16, F32x16)
    F32x16 f32_to_exponent(F32x16)
    float f32_sum(F32x16)
    float f32_greatest(F32x16)

    const bint SIMD_ONE_REGISTER
    int lowest_bit(uint64_t)
    unsigned simd_flush_to_zero()
    void simd_restore(unsigned)
    void simd_prefetch(const void*)
    int simd_level()
