/* Plain C: vectors of one lane. primitives.pxd says what each name means. */
#include <math.h>
#include <stdint.h>

enum { LANES = 1, DOUBLE_LANES = 1, WEIGHT_RUN = 4, ZERO_POINT = 0 };
typedef float vf;
typedef double vd;
typedef int32_t vi;
typedef const int8_t *vb;

static inline vf vf_load(const float *p) { return *p; }
static inline void vf_store(float *p, vf a) { *p = a; }
static inline vf vf_splat(float a) { return a; }
static inline vf vf_min(vf a, vf b) { return a < b ? a : b; }
static inline vf vf_max(vf a, vf b) { return a > b ? a : b; }
static inline vf vf_sum(vf a) { return a; }
#ifdef FP_FAST_FMAF
static inline vf vf_fma(vf a, vf b, vf c) { return fmaf(a, b, c); }
#else /* The product is exact in double, so this differs from fmaf about once in a billion calls. */
static inline vf vf_fma(vf a, vf b, vf c) { return (float)((double)a * b + c); }
#endif
static inline void vf_store_int8(int8_t *p, vf a) { *p = (int8_t)lrintf(a); }

static inline vi vi_load(const int32_t *p) { return *p; }
static inline vf vi_to_float(vi a) { return (float)a; }
static inline vb vb_splat(const int8_t *p) { return p; }
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    return sum + w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3];
}

static inline vd vd_load(const double *p) { return *p; }
static inline void vd_store(double *p, vd a) { *p = a; }
static inline vd vd_splat(double a) { return a; }
static inline vd vd_load_floats(const float *p) { return *p; }
static inline void vd_store_floats(float *p, vd a) { *p = (float)a; }
static inline vd vd_scan(vd a) { return a; }
static inline vd vd_last(vd a) { return a; }
static inline vd vd_replace_above(vd a, vd limit, vd b) { return a > limit ? b : a; }
