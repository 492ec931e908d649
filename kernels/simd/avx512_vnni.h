/* AVX-512 with VNNI. primitives.pxd says what each name means. */
#ifndef __x86_64__ /* The other half of a Mac's two-architecture build, which is never imported. */
#include "plain.h"
#else
#include <immintrin.h>
#include <stdint.h>

enum { LANES = 16, SUMS = 16, WEIGHT_RUN = 4, ZERO_POINT = 128 };
typedef __m512 vf;
typedef __v16si vi; /* With __m512i, whose lanes are 64 bits, GCC copies the sums at every step. */
typedef __m512i vb;

#define vf_load _mm512_loadu_ps
#define vf_store _mm512_storeu_ps
#define vf_splat _mm512_set1_ps
#define vf_min _mm512_min_ps
#define vf_max _mm512_max_ps
#define vf_fma _mm512_fmadd_ps
static inline vf vf_replace_above(vf a, vf limit, vf b) {
    return _mm512_mask_mov_ps(a, _mm512_cmp_ps_mask(a, limit, _CMP_GT_OQ), b);
}
static inline vf vf_swap_where(vf a, vf old, vf b, vf x, vf limit) {
    __mmask16 over = _mm512_cmp_ps_mask(limit, x, _CMP_LE_OQ);
    return _mm512_mask_mov_ps(a, _mm512_mask_cmp_ps_mask(over, a, old, _CMP_EQ_OQ), b);
}
static inline void vf_zip(vf a, vf b, vf *out) {
    const __v16si low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    out[0] = _mm512_permutex2var_ps(a, (__m512i)low, b);
    out[1] = _mm512_permutex2var_ps(a, (__m512i)(low + 8), b);
}
static inline void vf_zip_fours(vf a, vf b, vf *out) {
    const __v16si low = {0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23};
    out[0] = _mm512_permutex2var_ps(a, (__m512i)low, b);
    out[1] = _mm512_permutex2var_ps(a, (__m512i)(low + 8), b);
}
static inline vf vf_reverse(vf a) {
    return _mm512_permutexvar_ps(_mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), a);
}
static inline vf vf_sum(vf a) {
    a += _mm512_shuffle_f32x4(a, a, 0x4E);
    a += _mm512_shuffle_f32x4(a, a, 0xB1);
    a += _mm512_permute_ps(a, 0x4E);
    return a + _mm512_permute_ps(a, 0xB1);
}
static inline void vf_store_int8(int8_t *p, const vf *block) {
    __m128i bytes = _mm512_cvtepi32_epi8(_mm512_cvtps_epi32(*block));
    _mm_storeu_si128((__m128i *)p, _mm_xor_si128(bytes, _mm_set1_epi8(-128)));
}

static inline vi vi_load(const int32_t *p) { return (vi)_mm512_loadu_si512(p); }
static inline vf vi_to_float(vi a) { return _mm512_cvtepi32_ps((__m512i)a); }
static inline vi vi_shortfall(const int8_t *x, long count) { return (vi){0}; }
static inline vb vb_splat(const int8_t *p) { return _mm512_broadcastd_epi32(_mm_loadu_si32(p)); }
static inline vi vi_dot(vi sum, const int8_t *w, vb x) {
    return (vi)_mm512_dpbusd_epi32((__m512i)sum, x, _mm512_loadu_si512(w));
}
#endif
