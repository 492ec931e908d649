/* 64-bit NEON, with the dot product where the build allows it. primitives.pxd says what each name means. */
#ifndef __aarch64__ /* The other half of a Mac's two-architecture build, which is never imported. */
#include "plain.h"
#else
#include <arm_neon.h>
#include <string.h>

enum { LANES = 4, SUMS = 8, ZERO_POINT = 0 };
typedef float32x4_t vf;
typedef int32x4_t vi;

#define vf_load vld1q_f32
#define vf_store vst1q_f32
#define vf_splat vdupq_n_f32
#define vf_min vminq_f32
#define vf_max vmaxq_f32
static inline vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
static inline vf vf_replace_above(vf a, vf limit, vf b) { return vbslq_f32(vcgtq_f32(a, limit), b, a); }
static inline vf vf_swap_where(vf a, vf old, vf b, vf x, vf limit) {
    return vbslq_f32(vandq_u32(vceqq_f32(a, old), vcgeq_f32(x, limit)), b, a);
}
static inline void vf_zip(vf a, vf b, vf *out) { out[0] = vzip1q_f32(a, b), out[1] = vzip2q_f32(a, b); }
static inline void vf_zip_fours(vf a, vf b, vf *out) { out[0] = a, out[1] = b; }
static inline vf vf_reverse(vf a) { return vrev64q_f32(vextq_f32(a, a, 2)); }
static inline vf vf_sum(vf a) {
    a += vextq_f32(a, a, 2);
    return a + vrev64q_f32(a);
}
static inline int8x16_t low_halves(vf a, vf b) {
    return (int8x16_t)vuzp1q_s16((int16x8_t)vcvtnq_s32_f32(a), (int16x8_t)vcvtnq_s32_f32(b));
}
static inline void vf_store_int8(int8_t *p, const vf *block) {
    vst1q_s8(p, vuzp1q_s8(low_halves(block[0], block[1]), low_halves(block[2], block[3])));
}

#define vi_load vld1q_s32
#define vi_to_float vcvtq_f32_s32
static inline vi vi_shortfall(const int8_t *x, long count) { return vdupq_n_s32(0); }
#ifdef __ARM_FEATURE_DOTPROD
enum { WEIGHT_RUN = 4 };
typedef int8x16_t vb;
static inline vb vb_splat(const int8_t *p) {
    int32_t four;
    memcpy(&four, p, 4);
    return (vb)vdupq_n_s32(four);
}
static inline vi vi_dot(vi sum, const int8_t *w, vb x) { return vdotq_s32(sum, vld1q_s8(w), x); }
#else
enum { WEIGHT_RUN = 2 };
typedef struct {
    int8x16_t first, second;
} vb;
static inline int8x16_t pair_splat(const int8_t *p) {
    int16_t pair;
    memcpy(&pair, p, 2);
    return (int8x16_t)vdupq_n_s16(pair);
}
static inline vb vb_splat(const int8_t *p) { return (vb){pair_splat(p), pair_splat(p + 2)}; }
/* Both sides stay within 127, so two products fit in 16 bits. */
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    int8x16_t weights = vld1q_s8(w);
    return vpadalq_s16(sum, vmlal_high_s8(vmull_s8(vget_low_s8(weights), vget_low_s8(x.first)), weights, x.second));
}
#endif
#endif
