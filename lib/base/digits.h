/* Decimals to doubles, many at a time and exactly. It follows the path of base/bits.h. */
#pragma once

#include "base/bits.h"

typedef uint16_t weir_pairs __attribute__((vector_size(sizeof(weir_bits))));
typedef uint32_t weir_fours __attribute__((vector_size(sizeof(weir_bits))));
typedef double weir_doubles __attribute__((vector_size(sizeof(weir_bits))));

#define WEIR_EACH_BYTE UINT64_C(0x0101010101010101)

/* The value of `count` digits, from 0 to 8, joined by pairs, fours and eights. Reads 8 bytes. */
WEIR_VECTOR uint64_t weir_eight_digits(const char *at, size_t count)
{
    size_t spare = 32 - 4 * count;
    uint64_t x = (weir_load_word(at) << spare << spare) & 15 * WEIR_EACH_BYTE;
    x = (x * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ffU;
    x = (x * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffffU;
    return x * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* Whole numbers under 2^52, set into the fraction of 2^52. */
WEIR_VECTOR weir_doubles weir_doubles_of(weir_bits wholes)
{
    return (weir_doubles)(wholes | 0x4330000000000000U) - 0x1p52;
}

/* Likewise for each word, whose bytes are eight digits' values. */
WEIR_VECTOR weir_doubles weir_join_digits(weir_bits digits)
{
    weir_pairs pairs = (weir_pairs)digits * (10 << 8 | 1) >> 8;
    weir_bits fours = (weir_bits)((weir_fours)pairs * (100 << 16 | 1) >> 16);
    return weir_doubles_of((weir_bits)((weir_fours)(fours & UINT32_MAX) * 10000) + (fours >> 32));
}

/* The bytes before the first that has its low bit marked. */
WEIR_VECTOR weir_bits weir_bytes_before(weir_bits marks)
{
    return (marks - 1) & ~marks;
}

/*
 * Reads a JSON value in each lane, given its first 16 bytes as two words, and returns its size. That
 * is 0 unless it is a number with no exponent, under 8 bytes before its point and under 16 in all.
 *
 * The digits stay where they are, so -12.5 is read as 0012500000000000 / 10^12. Both are exact in
 * a double, and the division's one rounding is the right one.
 */
WEIR_VECTOR weir_bits weir_read_decimals(weir_bits low, weir_bits high, weir_doubles *numbers)
{
    weir_bits negative = (weir_bits)((low & 0xff) == '-');
    low ^= negative & ('-' ^ '0');
    /* Of the bytes that can end a run of digits, only e and E have bit 6 and lack bit 4. */
    weir_bits low_stops = (~low >> 4 | low >> 6) & WEIR_EACH_BYTE;
    weir_bits high_stops = (~high >> 4 | high >> 6) & WEIR_EACH_BYTE;
    weir_bits whole = weir_bytes_before(low_stops);
    weir_bits unit = whole + 1;
    weir_bits after = (unit << 8) - unit;
    low_stops ^= unit & (weir_bits)(((low ^ '.' * WEIR_EACH_BYTE) & after) == 0);
    weir_bits goes_on = (weir_bits)(low_stops == 0);
    weir_bits in_low = weir_bytes_before(low_stops);
    weir_bits in_high = weir_bytes_before(high_stops) & goes_on;
    weir_bits exponent = ((in_low + 1) & low >> 6 & ~low >> 4) |
                         ((in_high + 1) & high >> 6 & ~high >> 4 & goes_on);

    low &= in_low & 15 * WEIR_EACH_BYTE;
    weir_doubles digits = weir_join_digits((low & whole) << 8 | (low & ~(whole | after))) * 1e8 +
                          weir_join_digits(high & in_high & 15 * WEIR_EACH_BYTE);
    *numbers = (weir_doubles)((weir_bits)(digits / (weir_join_digits(unit) * 1e8)) | negative << 63);

    weir_bits size = (in_low & WEIR_EACH_BYTE) + (in_high & WEIR_EACH_BYTE);
    WEIR_UNROLLED
    for (int shift = 32; shift >= 8; shift /= 2)
        size += size >> shift;
    return size & 15 & (weir_bits)(exponent == 0) & (weir_bits)(unit != 0);
}
