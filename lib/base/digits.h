/* Decimals to doubles, many at a time and exactly. It follows the path of base/bits.h. */
#pragma once

#include "base/bits.h"

typedef uint16_t weir_pairs __attribute__((vector_size(sizeof(weir_bits))));
typedef uint32_t weir_fours __attribute__((vector_size(sizeof(weir_bits))));
typedef double weir_doubles __attribute__((vector_size(sizeof(weir_bits))));

#define WEIR_EACH_BYTE UINT64_C(0x0101010101010101)

/* Whether eight bytes are all digits. Adding 6 carries out of a nibble that is over 9. */
WEIR_VECTOR bool weir_are_digits(uint64_t word)
{
    uint64_t values = word ^ '0' * WEIR_EACH_BYTE;
    return !((values | (values + 6 * WEIR_EACH_BYTE)) & 0xf0 * WEIR_EACH_BYTE);
}

/* The value of a word of digits, joined by pairs, fours and eights. A zero byte counts as a 0. */
WEIR_VECTOR uint64_t weir_word_value(uint64_t word)
{
    uint64_t x = word & 15 * WEIR_EACH_BYTE;
    x = (x * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ffU;
    x = (x * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffffU;
    return x * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* The value of `count` digits, from 0 to 8. Reads 8 bytes. */
WEIR_VECTOR uint64_t weir_eight_digits(const char *at, size_t count)
{
    size_t spare = 32 - 4 * count;
    return weir_word_value(weir_load_word(at) << spare << spare);
}

/* The digits of a number, without its point, if they fit. A double's 17 take no loop. */
WEIR_VECTOR bool weir_all_digits(const char *at, size_t whole, size_t fraction, uint64_t *digits)
{
    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    size_t last = fraction < 8 ? fraction : 8;
    size_t middle = fraction - last < 8 ? fraction - last : 8;
    size_t first = fraction - last - middle;
    if (whole + first > 8)
        return false;
    const char *after = at + whole + 1;
    uint64_t high = weir_eight_digits(at, whole) * tens[first] + weir_eight_digits(after, first);
    high = high * tens[middle] + weir_eight_digits(after + first, middle);
    *digits = high * tens[last] + weir_eight_digits(after + first + middle, last);
    return high < UINT64_MAX / tens[8];
}

/* Whole numbers under 2^52, set into the fraction of 2^52. */
WEIR_VECTOR weir_doubles weir_doubles_of(weir_bits wholes)
{
    return (weir_doubles)(wholes | 0x4330000000000000U) - 0x1p52;
}

/* weir_eight_digits for each word, whose bytes are eight digits' values. */
WEIR_VECTOR weir_doubles weir_join_digits(weir_bits digits)
{
#ifdef WEIR_X86
    WEIR_X86_VECTOR x = (WEIR_X86_VECTOR)digits;
    x = WEIR_X86(maddubs_epi16)(x, WEIR_X86(set1_epi16)(1 << 8 | 10));
    x = WEIR_X86(madd_epi16)(x, WEIR_X86(set1_epi32)(1 << 16 | 100));
    return weir_doubles_of((weir_bits)WEIR_X86(mul_epu32)(x, WEIR_X86(set1_epi32)(10000)) +
                           ((weir_bits)x >> 32));
#else
    weir_pairs pairs = (weir_pairs)digits * (10 << 8 | 1) >> 8;
    weir_bits fours = (weir_bits)((weir_fours)pairs * (100 << 16 | 1) >> 16);
    return weir_doubles_of((weir_bits)((weir_fours)(fours & UINT32_MAX) * 10000) + (fours >> 32));
#endif
}

/* For words whose bytes sum to less than 256. */
WEIR_VECTOR weir_bits weir_sum_bytes(weir_bits words)
{
#ifdef WEIR_X86
    return (weir_bits)WEIR_X86(sad_epu8)((WEIR_X86_VECTOR)words, (WEIR_X86_VECTOR){0});
#else
    words += words >> 32;
    words += words >> 16;
    return (words + (words >> 8)) & 0xff;
#endif
}

/* The bytes before the first that has its low bit marked. */
WEIR_VECTOR weir_bits weir_bytes_before(weir_bits marks)
{
    return (marks - 1) & ~marks;
}

/*
 * A short decimal is read in two steps. Its digits stay where they are, so -12.5 is read as
 * 0012500000000000 / 10^12. Both are exact in a double, and the division's one rounding is the
 * right one.
 */
typedef struct {
    weir_bits low, high; /* the values of 16 digits */
    weir_bits unit;      /* a 1 in the byte where the point stood, and the sign in the top bit */
} weir_decimals;

/*
 * Takes a valid JSON value in each lane, given its first 16 bytes as two words. Returns its size if
 * it is a number with no exponent, under 8 bytes before its point and under 16 in all; or else 0.
 */
WEIR_VECTOR weir_bits weir_split_decimals(weir_bits low, weir_bits high, weir_decimals *out)
{
    weir_bits negative = (weir_bits)((low & 0xff) == '-');
    low ^= negative & ('-' ^ '0');
    /* Digits have bit 4 and lack bit 6. Of the bytes that can follow, only e and E do the reverse.
     */
    weir_bits low_stops = (~low >> 4 | low >> 6) & WEIR_EACH_BYTE;
    weir_bits high_stops = (~high >> 4 | high >> 6) & WEIR_EACH_BYTE;
    weir_bits whole = weir_bytes_before(low_stops);
    weir_bits unit = low_stops & -low_stops;
    weir_bits point = (unit << 8) - unit;
    low_stops ^= unit & (weir_bits)(((low ^ '.' * WEIR_EACH_BYTE) & point) == 0);
    weir_bits goes_on = (weir_bits)(low_stops == 0);
    weir_bits in_low = weir_bytes_before(low_stops);
    weir_bits in_high = weir_bytes_before(high_stops) & goes_on;
    weir_bits exponent =
        ((in_low + 1) & low >> 6 & ~low >> 4) | ((in_high + 1) & high >> 6 & ~high >> 4 & goes_on);

    low &= in_low & 15 * WEIR_EACH_BYTE;
    out->low = (low & whole) << 8 | (low & ~(whole | point));
    out->high = high & in_high & 15 * WEIR_EACH_BYTE;
    out->unit = unit | negative << 63;

    weir_bits size = weir_sum_bytes((in_low & WEIR_EACH_BYTE) + (in_high & WEIR_EACH_BYTE));
    return size & 15 & (weir_bits)(exponent == 0) & (weir_bits)(unit != 0);
}

WEIR_VECTOR weir_doubles weir_join_decimals(const weir_decimals *split)
{
    const uint64_t sign = UINT64_C(1) << 63;
    weir_doubles digits = weir_join_digits(split->low) * 1e8 + weir_join_digits(split->high);
    weir_doubles scale = weir_join_digits(split->unit & ~sign) * 1e8;
    return (weir_doubles)((weir_bits)(digits / scale) | (split->unit & sign));
}
