/* The AVX-512 path of base/bits.h. */
#pragma once

#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>

#define WEIR_TARGET                                                                                \
    __attribute__((target("avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,gfni,bmi,bmi2")))
#define WEIR_VECTOR WEIR_TARGET __attribute__((always_inline)) static inline
#define WEIR_X86(operation) _mm512_##operation
#define WEIR_X86_VECTOR __m512i
#define WEIR_LANES 8
#define WEIR_LANE_BITS ((weir_bits){1, 2, 4, 8, 16, 32, 64, 128})

typedef uint64_t weir_bits __attribute__((vector_size(64)));

/* Bytes that count by `step` within a word, and by `stride` from word to word. */
WEIR_VECTOR __m512i weir_bits_count(uint64_t step, uint64_t stride)
{
    return (__m512i)((weir_bits){0, 1, 2, 3, 4, 5, 6, 7} * (stride * 0x0101010101010101U) +
                     step * 0x0706050403020100U);
}

/* The eight planes of 64 bytes. An affine map transposes each word's bits, if they are reversed. */
WEIR_VECTOR weir_bits weir_bits_split_block(const char *text)
{
    __m512i reversed =
        _mm512_shuffle_epi8(_mm512_loadu_si512(text), weir_bits_count(1, 8) ^ _mm512_set1_epi8(7));
    __m512i identity = _mm512_set1_epi64((long long)0x8040201008040201U);
    return (weir_bits)_mm512_permutexvar_epi8(weir_bits_count(8, 1),
                                              _mm512_gf2p8affine_epi64_epi8(identity, reversed, 0));
}

WEIR_VECTOR void weir_bits_split(const char *text, weir_bits planes[8])
{
    WEIR_UNROLLED
    for (size_t i = 0; i < 8; i++)
        planes[i] = weir_bits_split_block(text + 64 * i);
    /* Three perfect shuffles transpose eight words by eight. */
    WEIR_UNROLLED
    for (int round = 0; round < 3; round++) {
        weir_bits mixed[8];
        WEIR_UNROLLED
        for (size_t i = 0; i < 4; i++) {
            weir_bits a = planes[i];
            weir_bits b = planes[i + 4];
            mixed[2 * i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
            mixed[2 * i + 1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
        }
        WEIR_UNROLLED
        for (size_t i = 0; i < 8; i++)
            planes[i] = mixed[i];
    }
}

WEIR_VECTOR weir_bits weir_bits_earlier(weir_bits bits, weir_bits before)
{
    return (weir_bits)_mm512_alignr_epi64((__m512i)bits, (__m512i)before, 7);
}

WEIR_VECTOR unsigned weir_bits_signs(weir_bits bits)
{
    return _mm512_movepi64_mask((__m512i)bits);
}

/* Takes up to 32 marks at once, if no two share a byte of the stream. */
WEIR_VECTOR bool weir_bits_list_quickly(const uint64_t *words, size_t first, uint16_t **out)
{
    __m512i bytes = _mm512_loadu_si512(words);
    __mmask64 marked = _mm512_test_epi8_mask(bytes, bytes);
    int count = __builtin_popcountll(marked);
    if (count > 32 || _mm512_test_epi8_mask(bytes, _mm512_sub_epi8(bytes, _mm512_set1_epi8(1))))
        return false;
    __m512i logarithm = _mm512_set1_epi64((long long)0xaaccf00000000000U); /* of a lone bit */
    __m512i bit =
        _mm512_maskz_compress_epi8(marked, _mm512_gf2p8affine_epi64_epi8(bytes, logarithm, 0));
    __m512i byte = _mm512_maskz_compress_epi8(marked, weir_bits_count(1, 8));
    __m512i places = _mm512_slli_epi16(_mm512_cvtepu8_epi16(_mm512_castsi512_si256(byte)), 3) |
                     _mm512_cvtepu8_epi16(_mm512_castsi512_si256(bit)) |
                     _mm512_set1_epi16((short)first);
    _mm512_storeu_si512(*out, places);
    *out += count;
    return true;
}
