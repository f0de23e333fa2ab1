/* A vector of 16 floats as two halves of 8. */
#ifndef FASTPCFG_SIMD_HALVES_H
#define FASTPCFG_SIMD_HALVES_H
#include "simd.h"

static inline F32x16 f32_load_halves(const float *low, const float *high) {
    F32x16 v;
#if defined(__AVX512BW__)
    v.part[0] = _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(low)), _mm256_loadu_ps(high), 1);
#else
    SIMD_EACH {
        size_t at = p * sizeof *v.part / sizeof(float);
        memcpy(v.part + p, at < 8 ? low + at : high + at - 8, sizeof *v.part);
    }
#endif
    return v;
}

/* Stores the 8 sums of the two halves. */
static inline void f32_store_folded(float *to, F32x16 v) {
#if defined(__AVX512BW__)
    _mm256_storeu_ps(to, _mm256_add_ps(_mm512_castps512_ps256(v.part[0]), _mm512_extractf32x8_ps(v.part[0], 1)));
#else
    enum { HALF = sizeof v.part / sizeof *v.part / 2 };
    F32x16 swapped;
    SIMD_EACH swapped.part[p] = v.part[p ^ HALF];
    v = f32_add(v, swapped);
    for (size_t p = 0; p < HALF; p++) memcpy((char *)to + p * sizeof *v.part, v.part + p, sizeof *v.part);
#endif
}
#endif
