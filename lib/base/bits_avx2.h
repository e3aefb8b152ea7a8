/* The AVX2 path of base/bits.h. */
#pragma once

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define WEIR_TARGET __attribute__((target("avx2,bmi,bmi2")))
#define WEIR_VECTOR WEIR_TARGET __attribute__((always_inline)) static inline
#define WEIR_X86(operation) _mm256_##operation
#define WEIR_X86_VECTOR __m256i
#define WEIR_LANES 4
#define WEIR_LANE_BITS ((weir_bits){1, 2, 4, 8})

typedef uint64_t weir_bits __attribute__((vector_size(32)));

#include "base/bits_swap.h"

WEIR_VECTOR void weir_bits_split(const char *text, weir_bits planes[8])
{
    /* Each half of the vectors takes 128 bytes; four perfect shuffles deal them out by eights. */
    __m256i rows[8];
    WEIR_UNROLLED
    for (size_t i = 0; i < 8; i++)
        rows[i] = _mm256_loadu2_m128i((const __m128i_u *)(text + 128 + 16 * i),
                                      (const __m128i_u *)(text + 16 * i));
    WEIR_UNROLLED
    for (int round = 0; round < 4; round++) {
        __m256i mixed[8];
        WEIR_UNROLLED
        for (size_t i = 0; i < 4; i++) {
            mixed[2 * i] = _mm256_unpacklo_epi8(rows[i], rows[i + 4]);
            mixed[2 * i + 1] = _mm256_unpackhi_epi8(rows[i], rows[i + 4]);
        }
        WEIR_UNROLLED
        for (size_t i = 0; i < 8; i++)
            rows[i] = mixed[i];
    }
    WEIR_UNROLLED
    for (size_t i = 0; i < 8; i++)
        planes[i] = (weir_bits)rows[i];
    weir_bits_transpose(planes, 1);
}

WEIR_VECTOR weir_bits weir_bits_earlier(weir_bits bits, weir_bits before)
{
    __m256i middle = _mm256_permute2x128_si256((__m256i)before, (__m256i)bits, 0x21);
    return (weir_bits)_mm256_alignr_epi8((__m256i)bits, middle, 8);
}

WEIR_VECTOR unsigned weir_bits_signs(weir_bits bits)
{
    return (unsigned)_mm256_movemask_pd((__m256d)bits);
}

WEIR_VECTOR bool weir_bits_list_quickly(const uint64_t *words, size_t first, uint16_t **out)
{
    (void)first, (void)out;
    __m256i marks = _mm256_loadu_si256((const __m256i_u *)words);
    return _mm256_testz_si256(marks, marks);
}
