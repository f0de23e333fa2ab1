/* Vector operations on 64 bytes at a time, whatever the registers' width, so that every
   instruction set does the same arithmetic in the same order. */
#ifndef FASTPCFG_SIMD_H
#define FASTPCFG_SIMD_H
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#include <immintrin.h>
#if defined(__AVX512BW__)
#define SIMD_BITS(name) __m512##name
#define SIMD(name) _mm512_##name
#define SIMD_WHOLE(name) _mm512_##name##_si512
#elif defined(__AVX2__)
#define SIMD_BITS(name) __m256##name
#define SIMD(name) _mm256_##name
#define SIMD_WHOLE(name) _mm256_##name##_si256
#else
#define SIMD_BITS(name) __m128##name
#define SIMD(name) _mm_##name
#define SIMD_WHOLE(name) _mm_##name##_si128
#define SIMD_U16_MIN(a, b) _mm_sub_epi16(a, _mm_subs_epu16(a, b))
#endif
#ifndef SIMD_U16_MIN
#define SIMD_U16_MIN SIMD(min_epu16)
#endif
#define SIMD_U16 SIMD_BITS(i), SIMD(set1_epi16), SIMD(adds_epu16), SIMD_U16_MIN
#define SIMD_F64 SIMD_BITS(d), SIMD(set1_pd), SIMD(add_pd), SIMD(min_pd)
#define SIMD_F32 SIMD_BITS(), SIMD(set1_ps), SIMD(add_ps), SIMD(min_ps)
#define SIMD_F64_MUL SIMD(mul_pd)
#define SIMD_F32_MUL SIMD(mul_ps)
#define SIMD_AND SIMD_WHOLE(and)
#define SIMD_OR SIMD_WHOLE(or)
#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
#define SIMD_U16 uint16x8_t, vdupq_n_u16, vqaddq_u16, vminq_u16
#define SIMD_F64 float64x2_t, vdupq_n_f64, vaddq_f64, vminq_f64
#define SIMD_F32 float32x4_t, vdupq_n_f32, vaddq_f32, vminq_f32
#define SIMD_F64_MUL vmulq_f64
#define SIMD_F32_MUL vmulq_f32
#define SIMD_AND vandq_u16
#define SIMD_OR vorrq_u16
#else
#error "fastpcfg needs an x86-64 or 64-bit Arm processor"
#endif

#define SIMD_EACH for (size_t p = 0; p < sizeof v.part / sizeof *v.part; p++)
#define SIMD_BINARY(Type, name, operation) \
    static inline Type name(Type v, Type w) { SIMD_EACH v.part[p] = operation(v.part[p], w.part[p]); return v; }
#define SIMD_DEFINE(Type, prefix, Lane, Register, fill, add, min) \
    typedef struct { Register part[64 / sizeof(Register)]; } Type; \
    static inline Type prefix##_fill(Lane x) { Type v; SIMD_EACH v.part[p] = fill(x); return v; } \
    static inline Type prefix##_load(const Lane *from) { \
        Type v; SIMD_EACH memcpy(v.part + p, (const char *)from + p * sizeof(Register), sizeof(Register)); \
        return v; } \
    static inline void prefix##_store(Lane *to, Type v) { \
        SIMD_EACH memcpy((char *)to + p * sizeof(Register), v.part + p, sizeof(Register)); } \
    SIMD_BINARY(Type, prefix##_add, add) \
    SIMD_BINARY(Type, prefix##_min, min)
#define SIMD_EXPAND(call) call
#define SIMD_TYPE(...) SIMD_EXPAND(SIMD_DEFINE(__VA_ARGS__))

SIMD_TYPE(U16x32, u16, uint16_t, SIMD_U16) /* addition saturates */
SIMD_TYPE(F64x8, f64, double, SIMD_F64)
SIMD_TYPE(F32x16, f32, float, SIMD_F32)
SIMD_BINARY(F64x8, f64_mul, SIMD_F64_MUL)
SIMD_BINARY(F32x16, f32_mul, SIMD_F32_MUL)
SIMD_BINARY(U16x32, u16_and, SIMD_AND)
SIMD_BINARY(U16x32, u16_or, SIMD_OR)

/* For the sums of dense scores, which choose no tree: mul_add rounds once where the build can fuse it.
   to_exponent shifts each lane's lowest bits into its exponent. max keeps a NaN in its second operand. */
#if defined(__aarch64__) || defined(_M_ARM64)
#define SIMD_MAX(bits, lanes) vmaxq_f##bits
#define SIMD_MUL_ADD(bits, lanes, a, b, c) vfmaq_f##bits(c, a, b)
#define SIMD_SHIFT(bits, lanes, a, by) \
    vreinterpretq_f##bits##_u##bits(vshlq_n_u##bits(vreinterpretq_u##bits##_f##bits(a), by))
#else
#define SIMD_MAX(bits, lanes) SIMD(max_##lanes)
#if defined(__FMA__) || defined(__AVX512BW__) || (defined(_MSC_VER) && defined(__AVX2__))
#define SIMD_MUL_ADD(bits, lanes, a, b, c) SIMD(fmadd_##lanes)(a, b, c)
#else
#define SIMD_MUL_ADD(bits, lanes, a, b, c) SIMD(add_##lanes)(SIMD(mul_##lanes)(a, b), c)
#endif
#if defined(__AVX512BW__)
#define SIMD_FROM_WHOLE(lanes) _mm512_castsi512_##lanes
#elif defined(__AVX2__)
#define SIMD_FROM_WHOLE(lanes) _mm256_castsi256_##lanes
#else
#define SIMD_FROM_WHOLE(lanes) _mm_castsi128_##lanes
#endif
#define SIMD_SHIFT(bits, lanes, a, by) SIMD_FROM_WHOLE(lanes)(SIMD(slli_epi##bits)(SIMD_WHOLE(cast##lanes)(a), by))
#endif
#define SIMD_REAL(Type, bits, lanes, fraction) \
    SIMD_BINARY(Type, f##bits##_max, SIMD_MAX(bits, lanes)) \
    static inline Type f##bits##_mul_add(Type a, Type b, Type v) { \
        SIMD_EACH { v.part[p] = SIMD_MUL_ADD(bits, lanes, a.part[p], b.part[p], v.part[p]); } return v; } \
    static inline Type f##bits##_to_exponent(Type v) { \
        SIMD_EACH { v.part[p] = SIMD_SHIFT(bits, lanes, v.part[p], fraction); } return v; }
SIMD_REAL(F32x16, 32, ps, 23)
SIMD_REAL(F64x8, 64, pd, 52)
#if defined(__AVX512BW__)
static inline float f32_greatest(F32x16 v) { return _mm512_reduce_max_ps(v.part[0]); }
static inline double f64_greatest(F64x8 v) { return _mm512_reduce_max_pd(v.part[0]); }
#else
#define SIMD_GREATEST(Type, Lane, bits, lanes) \
    static inline Lane f##bits##_greatest(Type v) { \
        Lane each[sizeof *v.part / sizeof(Lane)]; \
        SIMD_EACH { v.part[0] = SIMD_MAX(bits, lanes)(v.part[0], v.part[p]); } \
        memcpy(each, v.part, sizeof each); \
        for (size_t p = 1; p < sizeof each / sizeof *each; p++) { *each = each[p] > *each ? each[p] : *each; } \
        return *each; }
SIMD_GREATEST(F32x16, float, 32, ps)
SIMD_GREATEST(F64x8, double, 64, pd)
#endif
enum { SIMD_ONE_REGISTER = sizeof(((F64x8 *)0)->part[0]) == 64 };

/* For transposing. `zip` takes two vectors' lanes in turn, within each quarter. */
#if defined(__aarch64__) || defined(_M_ARM64)
SIMD_BINARY(U16x32, u16_zip_low, vzip1q_u16)
SIMD_BINARY(U16x32, u16_zip_high, vzip2q_u16)
#else
SIMD_BINARY(U16x32, u16_zip_low, SIMD(unpacklo_epi16))
SIMD_BINARY(U16x32, u16_zip_high, SIMD(unpackhi_epi16))
#endif
/* Quarter i of vector j becomes quarter j of vector i. */
static inline void u16_swap_quarters(U16x32 *v) {
#if defined(__AVX512BW__)
    __m512i a = _mm512_shuffle_i32x4(*v[0].part, *v[1].part, 0x44), b = _mm512_shuffle_i32x4(*v[2].part, *v[3].part, 0x44);
    __m512i c = _mm512_shuffle_i32x4(*v[0].part, *v[1].part, 0xEE), d = _mm512_shuffle_i32x4(*v[2].part, *v[3].part, 0xEE);
    *v[0].part = _mm512_shuffle_i32x4(a, b, 0x88), *v[1].part = _mm512_shuffle_i32x4(a, b, 0xDD);
    *v[2].part = _mm512_shuffle_i32x4(c, d, 0x88), *v[3].part = _mm512_shuffle_i32x4(c, d, 0xDD);
#else
    const U16x32 old[4] = {v[0], v[1], v[2], v[3]};
#if defined(__AVX2__)
    for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) {
        v[2 * i].part[j] = _mm256_permute2x128_si256(old[2 * j].part[i], old[2 * j + 1].part[i], 0x20);
        v[2 * i + 1].part[j] = _mm256_permute2x128_si256(old[2 * j].part[i], old[2 * j + 1].part[i], 0x31);
    }
#else
    for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) v[i].part[j] = old[j].part[i];
#endif
#endif
}

/* Whether no bit is set. */
static inline int u16_none(U16x32 v) {
#if defined(__AVX512BW__)
    return !_mm512_test_epi64_mask(v.part[0], v.part[0]);
#else
    uint64_t words[8], any = 0;
    memcpy(words, &v, sizeof words);
    for (int word = 0; word < 8; word++) any |= words[word];
    return !any;
#endif
}

/* The sum of the lanes, always by folding in half. */
static inline double f64_sum(F64x8 v) {
#if defined(__aarch64__) || defined(_M_ARM64)
    return vaddvq_f64(vaddq_f64(vaddq_f64(v.part[0], v.part[2]), vaddq_f64(v.part[1], v.part[3])));
#else
#if defined(__AVX512BW__)
    __m256d four = _mm256_add_pd(_mm512_castpd512_pd256(v.part[0]), _mm512_extractf64x4_pd(v.part[0], 1));
#elif defined(__AVX2__)
    __m256d four = _mm256_add_pd(v.part[0], v.part[1]);
#endif
#if defined(__AVX2__)
    __m128d two = _mm_add_pd(_mm256_castpd256_pd128(four), _mm256_extractf128_pd(four, 1));
#else
    __m128d two = _mm_add_pd(_mm_add_pd(v.part[0], v.part[2]), _mm_add_pd(v.part[1], v.part[3]));
#endif
    return _mm_cvtsd_f64(_mm_add_sd(two, _mm_unpackhi_pd(two, two)));
#endif
}

/* Adds the sum of each vector's lanes to one of four totals. It rounds as f64_sum does. */
static inline void f64_add_sums(double *totals, F64x8 a, F64x8 b, F64x8 c, F64x8 d) {
#if defined(__AVX512BW__)
#define SIMD_FOLD(x, y, low, high) _mm512_add_pd(_mm512_shuffle_f64x2(x, y, low), _mm512_shuffle_f64x2(x, y, high))
    __m512d ab = SIMD_FOLD(a.part[0], b.part[0], 0x44, 0xEE), cd = SIMD_FOLD(c.part[0], d.part[0], 0x44, 0xEE);
    __m512d halves = _mm512_permutexvar_pd(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), SIMD_FOLD(ab, cd, 0x88, 0xDD));
    __m256d sums = _mm256_add_pd(_mm512_castpd512_pd256(halves), _mm512_extractf64x4_pd(halves, 1));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_loadu_pd(totals), sums));
#else
    totals[0] += f64_sum(a), totals[1] += f64_sum(b), totals[2] += f64_sum(c), totals[3] += f64_sum(d);
#endif
}

static inline float f32_sum(F32x16 v) {
#if defined(__aarch64__) || defined(_M_ARM64)
    float32x4_t four = vaddq_f32(vaddq_f32(v.part[0], v.part[2]), vaddq_f32(v.part[1], v.part[3]));
    return vaddv_f32(vadd_f32(vget_low_f32(four), vget_high_f32(four)));
#else
#if defined(__AVX512BW__)
    __m256 eight = _mm256_add_ps(_mm512_castps512_ps256(v.part[0]), _mm512_extractf32x8_ps(v.part[0], 1));
#elif defined(__AVX2__)
    __m256 eight = _mm256_add_ps(v.part[0], v.part[1]);
#endif
#if defined(__AVX2__)
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps(eight, 1));
#else
    __m128 four = _mm_add_ps(_mm_add_ps(v.part[0], v.part[2]), _mm_add_ps(v.part[1], v.part[3]));
#endif
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_shuffle_ps(two, two, 1)));
#endif
}

#ifdef _MSC_VER
#include <intrin.h>
static inline int lowest_bit(uint64_t bits) { unsigned long place; _BitScanForward64(&place, bits); return (int)place; }
#else
static inline int lowest_bit(uint64_t bits) { return __builtin_ctzll(bits); }
#endif

/* Subnormal numbers are very slow on x86. Returns the state to give back to simd_restore. */
#if defined(__x86_64__) || defined(_M_X64)
static inline unsigned simd_flush_to_zero(void) { unsigned old = _mm_getcsr(); _mm_setcsr(old | 0x8000); return old; }
static inline void simd_restore(unsigned state) { _mm_setcsr(state); }
#else
static inline unsigned simd_flush_to_zero(void) { return 0; }
static inline void simd_restore(unsigned state) { (void)state; }
#endif

#if defined(__GNUC__)
#define simd_prefetch(address) __builtin_prefetch(address)
#else
#define simd_prefetch(address) ((void)(address))
#endif

/* 0 for the baseline (SSE2 or NEON), 1 with AVX2, 2 with AVX-512. */
#if defined(_M_X64)
__declspec(dllimport) int __stdcall IsProcessorFeaturePresent(unsigned long);
#include <intrin.h>
static inline int simd_level(void) {
    /* Windows vouches for AVX2 (40) and AVX-512F (41). The build also uses DQ, BW and VL: leaf 7, EBX. */
    const unsigned wanted = 1u << 17 | 1u << 30 | 1u << 31;
    int registers[4];
    if (!IsProcessorFeaturePresent(41)) return !!IsProcessorFeaturePresent(40);
    __cpuidex(registers, 7, 0);
    return ((unsigned)registers[1] & wanted) == wanted ? 2 : 1;
}
#elif defined(__x86_64__)
static inline int simd_level(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")
        && __builtin_cpu_supports("avx512vl") ? 2 : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#else
static inline int simd_level(void) { return 0; }
#endif
#endif
