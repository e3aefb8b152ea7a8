/* The portable and NEON paths of base/bits.h: pairs of words, which any processor can work. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define WEIR_TARGET
#define WEIR_VECTOR __attribute__((always_inline)) static inline
#define WEIR_LANES 2
#define WEIR_LANE_BITS ((weir_bits){1, 2})

typedef uint64_t weir_bits __attribute__((vector_size(16)));

#include "base/bits_swap.h"

#ifdef WEIR_BITS_NEON
#include <arm_neon.h>

/* Deals 128 bytes out to eight rows in turn. */
WEIR_VECTOR void weir_bits_deal(const char *text, weir_bits rows[8])
{
    uint8x16x4_t first = vld4q_u8((const uint8_t *)text);
    uint8x16x4_t second = vld4q_u8((const uint8_t *)text + 64);
    WEIR_UNROLLED
    for (size_t i = 0; i < 4; i++) {
        rows[i] = (weir_bits)vuzp1q_u8(first.val[i], second.val[i]);
        rows[i + 4] = (weir_bits)vuzp2q_u8(first.val[i], second.val[i]);
    }
}
#else
WEIR_VECTOR void weir_bits_deal(const char *text, weir_bits rows[8])
{
    WEIR_UNROLLED
    for (size_t i = 0; i < 8; i++) {
        uint64_t first;
        uint64_t second;
        memcpy(&first, text + 8 * i, sizeof first);
        memcpy(&second, text + 64 + 8 * i, sizeof second);
        rows[i] = (weir_bits){le64toh(first), le64toh(second)};
    }
    weir_bits_transpose(rows, 8);
}
#endif

WEIR_VECTOR void weir_bits_split(const char *text, weir_bits planes[8])
{
    weir_bits_deal(text, planes);
    weir_bits_transpose(planes, 1);
}

WEIR_VECTOR weir_bits weir_bits_earlier(weir_bits bits, weir_bits before)
{
    return __builtin_shufflevector(before, bits, 1, 2);
}

WEIR_VECTOR unsigned weir_bits_signs(weir_bits bits)
{
    return (unsigned)(bits[0] >> 63 | bits[1] >> 63 << 1);
}

WEIR_VECTOR bool weir_bits_list_quickly(const uint64_t *words, size_t first, uint16_t **out)
{
    (void)words, (void)first, (void)out;
    return false;
}
