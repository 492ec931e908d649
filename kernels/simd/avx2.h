/* AVX2 with FMA. primitives.pxd says what each name means. */
#include <immintrin.h>
#include <stdint.h>

enum { LANES = 8, DOUBLE_LANES = 4, WEIGHT_RUN = 4, ZERO_POINT = 0 };
typedef __m256 vf;
typedef __m256d vd;
typedef __m256i vi;
typedef __m256i vb;

#define vf_load _mm256_loadu_ps
#define vf_store _mm256_storeu_ps
#define vf_splat _mm256_set1_ps
#define vf_min _mm256_min_ps
#define vf_max _mm256_max_ps
#define vf_fma _mm256_fmadd_ps
static inline vf vf_sum(vf a) {
    a += _mm256_permute2f128_ps(a, a, 1);
    a += _mm256_permute_ps(a, 0x4E);
    return a + _mm256_permute_ps(a, 0xB1);
}
static inline void vf_store_int8(int8_t *p, vf a) {
    vi whole = _mm256_cvtps_epi32(a);
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64((__m128i *)p, _mm_packs_epi16(shorts, shorts));
}

static inline vi vi_load(const int32_t *p) { return _mm256_loadu_si256((const vi *)p); }
#define vi_to_float _mm256_cvtepi32_ps
static inline vb vb_splat(const int8_t *p) { return _mm256_broadcastd_epi32(_mm_loadu_si32(p)); }
/* maddubs wants one unsigned side. Moving the sign to the weights keeps it under 128, so no pair saturates. */
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    vi pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(x), _mm256_sign_epi8(_mm256_loadu_si256((const vi *)w), x));
    return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

#define vd_load _mm256_loadu_pd
#define vd_store _mm256_storeu_pd
#define vd_splat _mm256_set1_pd
static inline vd vd_load_floats(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
static inline void vd_store_floats(float *p, vd a) { _mm_storeu_ps(p, _mm256_cvtpd_ps(a)); }
static inline vd vd_scan(vd a) {
    a += _mm256_unpacklo_pd(_mm256_setzero_pd(), a);
    return a + _mm256_blend_pd(_mm256_permute4x64_pd(a, 0x55), _mm256_setzero_pd(), 3);
}
static inline vd vd_last(vd a) { return _mm256_permute4x64_pd(a, 0xFF); }
static inline vd vd_replace_above(vd a, vd limit, vd b) {
    return _mm256_blendv_pd(a, b, _mm256_cmp_pd(a, limit, _CMP_GT_OQ));
}
