/* Products of bytes, summed exactly, so that every instruction set gives the same bits.

   A weight is from -64 to 64, which keeps the sum of two products within 16 bits. An input is
   from -127 to 127, plus SIMD_BYTE_BIAS, because x86 multiplies unsigned bytes by signed ones. */
#ifndef FASTPCFG_SIMD_BYTES_H
#define FASTPCFG_SIMD_BYTES_H
#include "simd.h"

#if defined(__x86_64__) || defined(_M_X64)
#define SIMD_BYTE_BIAS 128
#define SIMD_I32_FILL SIMD(set1_epi32)
#define SIMD_I32_TO_F32 SIMD(cvtepi32_ps)
typedef SIMD_BITS(i) SimdWhole;
static inline SimdWhole simd_dots(SimdWhole sums, SimdWhole inputs, SimdWhole weights, int fused) {
#if defined(__AVX512BW__) && defined(__GNUC__)
    /* Spelled out, so that the compiler uses it nowhere else: some processors with AVX-512 lack it. */
    if (fused) { __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights)); return sums; }
#endif
#if defined(__AVX2__)
    SimdWhole pairs = SIMD(maddubs_epi16)(inputs, weights);
#else
    SimdWhole pairs = _mm_add_epi16(
        _mm_mullo_epi16(_mm_and_si128(inputs, _mm_set1_epi16(255)), _mm_srai_epi16(_mm_slli_epi16(weights, 8), 8)),
        _mm_mullo_epi16(_mm_srli_epi16(inputs, 8), _mm_srai_epi16(weights, 8)));
#endif
    return SIMD(add_epi32)(sums, SIMD(madd_epi16)(pairs, SIMD(set1_epi16)(1)));
}
#else
#define SIMD_BYTE_BIAS 0
#define SIMD_I32_FILL vdupq_n_s32
#define SIMD_I32_TO_F32 vcvtq_f32_s32
typedef int32x4_t SimdWhole;
static inline SimdWhole simd_dots(SimdWhole sums, SimdWhole inputs, SimdWhole weights, int fused) {
    int8x16_t a = vreinterpretq_s8_s32(inputs), b = vreinterpretq_s8_s32(weights);
#if defined(__ARM_FEATURE_DOTPROD)
    return vdotq_s32(sums, a, b);
#else
    return vpadalq_s16(sums, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#endif
}
#endif

/* The rows and the vectors of sums that fit in the registers. */
#if defined(__AVX512BW__)
enum { SIMD_TILE_ROWS = 6, SIMD_TILE_VECTORS = 4 };
#elif defined(__AVX2__) || SIMD_BYTE_BIAS == 0
enum { SIMD_TILE_ROWS = 4, SIMD_TILE_VECTORS = 1 };
#else
enum { SIMD_TILE_ROWS = 2, SIMD_TILE_VECTORS = 1 };
#endif

#if defined(__AVX512BW__) && defined(__GNUC__)
static inline int simd_has_fused_dots(void) { return __builtin_cpu_supports("avx512vnni"); }
#else
static inline int simd_has_fused_dots(void) { return 0; }
#endif

typedef struct { SimdWhole part[64 / sizeof(SimdWhole)]; } I32x16;
static inline I32x16 i32_fill(int32_t x) { I32x16 v; SIMD_EACH v.part[p] = SIMD_I32_FILL(x); return v; }
static inline I32x16 i32_load(const void *from) {
    I32x16 v; SIMD_EACH memcpy(v.part + p, (const char *)from + p * sizeof(SimdWhole), sizeof(SimdWhole));
    return v; }
static inline void i32_store(int32_t *to, I32x16 v) { memcpy(to, &v, sizeof v); }
static inline F32x16 i32_to_f32(I32x16 w) { F32x16 v; SIMD_EACH v.part[p] = SIMD_I32_TO_F32(w.part[p]); return v; }

/* Adds to each lane the product of the four bytes at `inputs` and that lane's four weights. */
static inline I32x16 i32_add_dots(I32x16 v, const uint8_t *inputs, I32x16 weights, int fused) {
    int32_t four;
    memcpy(&four, inputs, sizeof four);
    SIMD_EACH v.part[p] = simd_dots(v.part[p], SIMD_I32_FILL(four), weights.part[p], fused);
    return v;
}
#endif
