/* Decimal numbers to and from text: exactly rounded, and blind to the locale. */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define WEIR_NUMBER_SIZE 40 /* holds a formatted number, its NUL, and the spill of wide stores */

static inline bool weir_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/*
 * Reads all of `text` as a decimal, such as "-1.5e3", "+.5" or "010". No NaN, no hexadecimal.
 * One too large for a double is read as infinite.
 */
bool weir_number_parse(weir_text text, double *number);

/* The part of weir_number_round that needs more than a double's 53 bits. */
bool weir_number_round_wide(uint64_t digits, int64_t exponent, double *number);

/*
 * For scanners that gather the digits themselves: digits * 10^exponent, if that is quick to round.
 * If not, weir_number_parse has the answer.
 */
static inline bool weir_number_round(uint64_t digits, int64_t exponent, double *number)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits >> 53 || exponent > 0 || exponent < -22)
        return weir_number_round_wide(digits, exponent, number);
    /* Both operands are exact, so the division's one rounding is the right one. */
    *number = (double)(int64_t)digits / tens[-exponent];
    return true;
}

/*
 * Writes the shortest JSON number that reads back as the finite `number`, and a NUL. Returns its
 * length. All of `out` may be overwritten.
 */
size_t weir_number_format(double number, char out[WEIR_NUMBER_SIZE]);

/* Likewise, for a whole number. */
size_t weir_number_format_whole(uint64_t whole, char out[WEIR_NUMBER_SIZE]);

#define WEIR_SIGN_BIT (UINT64_C(1) << 63)

/* Numbers the doubles in their order. */
static inline uint64_t weir_number_rank(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits & WEIR_SIGN_BIT ? ~bits : bits | WEIR_SIGN_BIT;
}

static inline double weir_number_at_rank(uint64_t rank)
{
    uint64_t bits = rank & WEIR_SIGN_BIT ? rank ^ WEIR_SIGN_BIT : ~rank;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}
