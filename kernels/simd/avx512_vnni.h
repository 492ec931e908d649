/* AVX-512 with VNNI. primitives.pxd says what each name means. */
#include <immintrin.h>
#include <stdint.h>

enum { LANES = 16, DOUBLE_LANES = 8, WEIGHT_RUN = 4, ZERO_POINT = 128 };
typedef __m512 vf;
typedef __m512d vd;
typedef __v16si vi; /* With __m512i, whose lanes are 64 bits, GCC copies the sums at every step. */
typedef __m512i vb;

#define vf_load _mm512_loadu_ps
#define vf_store _mm512_storeu_ps
#define vf_splat _mm512_set1_ps
#define vf_min _mm512_min_ps
#define vf_max _mm512_max_ps
#define vf_fma _mm512_fmadd_ps
static inline vf vf_sum(vf a) {
    a += _mm512_shuffle_f32x4(a, a, 0x4E);
    a += _mm512_shuffle_f32x4(a, a, 0xB1);
    a += _mm512_permute_ps(a, 0x4E);
    return a + _mm512_permute_ps(a, 0xB1);
}
static inline void vf_store_int8(int8_t *p, vf a) {
    __m128i bytes = _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(a));
    _mm_storeu_si128((__m128i *)p, _mm_xor_si128(bytes, _mm_set1_epi8(-128)));
}

static inline vi vi_load(const int32_t *p) { return (vi)_mm512_loadu_si512(p); }
static inline vf vi_to_float(vi a) { return _mm512_cvtepi32_ps((__m512i)a); }
static inline vb vb_splat(const int8_t *p) { return _mm512_broadcastd_epi32(_mm_loadu_si32(p)); }
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    return (vi)_mm512_dpbusd_epi32((__m512i)sum, x, _mm512_loadu_si512(w));
}

#define vd_load _mm512_loadu_pd
#define vd_store _mm512_storeu_pd
#define vd_splat _mm512_set1_pd
static inline vd vd_load_floats(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
static inline void vd_store_floats(float *p, vd a) { _mm256_storeu_ps(p, _mm512_cvtpd_ps(a)); }
#define vd_shift(a, n) (vd) _mm512_alignr_epi64((__m512i)(a), _mm512_setzero_si512(), 8 - (n))
static inline vd vd_scan(vd a) {
    a += vd_shift(a, 1);
    a += vd_shift(a, 2);
    return a + vd_shift(a, 4);
}
static inline vd vd_last(vd a) { return _mm512_permutexvar_pd(_mm512_set1_epi64(7), a); }
static inline vd vd_replace_above(vd a, vd limit, vd b) {
    return _mm512_mask_mov_pd(a, _mm512_cmp_pd_mask(a, limit, _CMP_GT_OQ), b);
}
