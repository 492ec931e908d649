/* 64-bit NEON, with the dot product where the build allows it. primitives.pxd says what each name means. */
#include <arm_neon.h>
#include <string.h>

enum { LANES = 4, DOUBLE_LANES = 2, ZERO_POINT = 0 };
typedef float32x4_t vf;
typedef float64x2_t vd;
typedef int32x4_t vi;

#define vf_load vld1q_f32
#define vf_store vst1q_f32
#define vf_splat vdupq_n_f32
#define vf_min vminq_f32
#define vf_max vmaxq_f32
static inline vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
static inline vf vf_sum(vf a) {
    a += vextq_f32(a, a, 2);
    return a + vrev64q_f32(a);
}
static inline void vf_store_int8(int8_t *p, vf a) {
    int16x4_t shorts = vmovn_s32(vcvtnq_s32_f32(a));
    int8x8_t bytes = vmovn_s16(vcombine_s16(shorts, shorts));
    memcpy(p, &bytes, 4);
}

#define vi_load vld1q_s32
#define vi_to_float vcvtq_f32_s32
#ifdef __ARM_FEATURE_DOTPROD
enum { WEIGHT_RUN = 4 };
typedef int8x16_t vb;
static inline vb vb_splat(const int8_t *p) {
    int32_t four;
    memcpy(&four, p, 4);
    return vreinterpretq_s8_s32(vdupq_n_s32(four));
}
static inline vi vi_dot(vi sum, const int8_t *w, vb x) { return vdotq_s32(sum, vld1q_s8(w), x); }
#else
enum { WEIGHT_RUN = 2 };
typedef int8x8x2_t vb;
static inline vb vb_splat(const int8_t *p) {
    int16_t pairs[2];
    memcpy(pairs, p, 4);
    return (vb){{vreinterpret_s8_s16(vdup_n_s16(pairs[0])), vreinterpret_s8_s16(vdup_n_s16(pairs[1]))}};
}
/* Both sides stay within 127, so two products fit in 16 bits. */
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    return vpadalq_s16(sum, vmlal_s8(vmull_s8(vld1_s8(w), x.val[0]), vld1_s8(w + 8), x.val[1]));
}
#endif

#define vd_load vld1q_f64
#define vd_store vst1q_f64
#define vd_splat vdupq_n_f64
static inline vd vd_load_floats(const float *p) { return vcvt_f64_f32(vld1_f32(p)); }
static inline void vd_store_floats(float *p, vd a) { vst1_f32(p, vcvt_f32_f64(a)); }
static inline vd vd_scan(vd a) { return a + vextq_f64(vdupq_n_f64(0), a, 1); }
static inline vd vd_last(vd a) { return vdupq_laneq_f64(a, 1); }
static inline vd vd_replace_above(vd a, vd limit, vd b) { return vbslq_f64(vcgtq_f64(a, limit), b, a); }
