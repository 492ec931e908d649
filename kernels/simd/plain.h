/* Plain C: vectors of one lane. primitives.pxd says what each name means. */
#include <math.h>
#include <stdint.h>

enum { LANES = 1, SUMS = 8, WEIGHT_RUN = 4, ZERO_POINT = 0 };
typedef float vf;
typedef int32_t vi;
typedef const int8_t *vb;

static inline vf vf_load(const float *p) { return *p; }
static inline void vf_store(float *p, vf a) { *p = a; }
static inline vf vf_splat(float a) { return a; }
static inline vf vf_min(vf a, vf b) { return a < b ? a : b; }
static inline vf vf_max(vf a, vf b) { return a > b ? a : b; }
static inline vf vf_replace_above(vf a, vf limit, vf b) { return a > limit ? b : a; }
static inline vf vf_swap_where(vf a, vf old, vf b, vf x, vf limit) { return a == old && x >= limit ? b : a; }
static inline void vf_zip(vf a, vf b, vf *out) { out[0] = a, out[1] = b; }
#define vf_zip_fours vf_zip
static inline vf vf_reverse(vf a) { return a; }
static inline vf vf_sum(vf a) { return a; }
#ifdef FP_FAST_FMAF
static inline vf vf_fma(vf a, vf b, vf c) { return fmaf(a, b, c); }
#else /* The product is exact in double, so this differs from fmaf about once in a billion calls. */
static inline vf vf_fma(vf a, vf b, vf c) { return (float)((double)a * b + c); }
#endif
static inline void vf_store_int8(int8_t *p, const vf *block) {
    for (int i = 0; i < 16; i++) p[i] = (int8_t)lrintf(block[i]);
}

static inline vi vi_load(const int32_t *p) { return *p; }
static inline vf vi_to_float(vi a) { return (float)a; }
static inline vi vi_shortfall(const int8_t *x, long count) { return 0; }
static inline vb vb_splat(const int8_t *p) { return p; }
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    return sum + w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3];
}
