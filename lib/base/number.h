/* Decimal numbers to and from text: exactly rounded, and blind to the locale. */
#pragma once

#include "base/text.h"

#include <stdint.h>

#define WEIR_NUMBER_SIZE 32 /* holds a formatted number, with its NUL */

/* Reads all of `text` as a decimal, such as "-1.5e3", "+.5" or "010". No NaN, no hexadecimal. */
bool weir_number_parse(weir_text text, double *number);

/* For scanners that gather the digits themselves: digits * 10^exponent, if that is quick to round.
 */
bool weir_number_round(uint64_t digits, int64_t exponent, double *number);

/* Writes the shortest JSON number that reads back as the finite `number`. Returns its length. */
size_t weir_number_format(double number, char out[WEIR_NUMBER_SIZE]);
