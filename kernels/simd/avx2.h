/* AVX2 with FMA. primitives.pxd says what each name means. */
#ifndef __x86_64__ /* The other half of a Mac's two-architecture build, which is never imported. */
#include "plain.h"
#else
#include <immintrin.h>
#include <stdint.h>

enum { LANES = 8, SUMS = 8, WEIGHT_RUN = 4, ZERO_POINT = 0 };
typedef __m256 vf;
typedef __m256i vi;
typedef struct {
    __m256i size, negative;
} vb;

#define vf_load _mm256_loadu_ps
#define vf_store _mm256_storeu_ps
#define vf_splat _mm256_set1_ps
#define vf_min _mm256_min_ps
#define vf_max _mm256_max_ps
#define vf_fma _mm256_fmadd_ps
static inline vf vf_replace_above(vf a, vf limit, vf b) {
    return _mm256_blendv_ps(a, b, _mm256_cmp_ps(a, limit, _CMP_GT_OQ));
}
static inline vf vf_swap_where(vf a, vf old, vf b, vf x, vf limit) {
    vf over = _mm256_cmp_ps(limit, x, _CMP_LE_OQ);
    return _mm256_blendv_ps(a, b, _mm256_and_ps(_mm256_cmp_ps(a, old, _CMP_EQ_OQ), over));
}
static inline void vf_zip_fours(vf a, vf b, vf *out) {
    out[0] = _mm256_permute2f128_ps(a, b, 0x20);
    out[1] = _mm256_permute2f128_ps(a, b, 0x31);
}
static inline void vf_zip(vf a, vf b, vf *out) {
    vf_zip_fours(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), out);
}
static inline vf vf_reverse(vf a) { return _mm256_permutevar8x32_ps(a, _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 7)); }
static inline vf vf_sum(vf a) {
    a += _mm256_permute2f128_ps(a, a, 1);
    a += _mm256_permute_ps(a, 0x4E);
    return a + _mm256_permute_ps(a, 0xB1);
}
static inline void vf_store_int8(int8_t *p, const vf *block) {
    vi shorts = _mm256_packs_epi32(_mm256_cvtps_epi32(block[0]), _mm256_cvtps_epi32(block[1]));
    __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    _mm_storeu_si128((__m128i *)p, _mm_shuffle_epi32(bytes, 0xD8));
}

static inline vi vi_load(const int32_t *p) { return _mm256_loadu_si256((const vi *)p); }
#define vi_to_float _mm256_cvtepi32_ps
/* maddubs wants one unsigned side. Moving the sign to the weights keeps it under 128, so no pair saturates.
   Flipping their bits is quicker than negating them, and leaves each such product short by the input's size. */
static inline vi vi_shortfall(const int8_t *x, long count) {
    __m128i zero = _mm_setzero_si128(), sum = zero;
    for (long i = 0; i < count; i += 16) {
        __m128i negated = _mm_sub_epi8(zero, _mm_loadu_si128((const __m128i *)(x + i)));
        sum += _mm_sad_epu8(_mm_max_epi8(negated, zero), zero);
    }
    return _mm256_broadcastd_epi32(sum + _mm_unpackhi_epi64(sum, sum));
}
static inline vb vb_splat(const int8_t *p) {
    __m256i x = _mm256_broadcastd_epi32(_mm_loadu_si32(p));
    return (vb){_mm256_abs_epi8(x), _mm256_cmpgt_epi8(_mm256_setzero_si256(), x)};
}
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    vi pairs = _mm256_maddubs_epi16(x.size, _mm256_loadu_si256((const vi *)w) ^ x.negative);
    return _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}
#endif
