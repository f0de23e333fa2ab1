/* In a module that includes this, `inline` is an order. Loops that unroll on a constant argument rely on it. */
#undef CYTHON_INLINE
#ifdef _MSC_VER
#define CYTHON_INLINE __forceinline
#else
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif
