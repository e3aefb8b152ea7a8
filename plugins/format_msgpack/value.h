/* From an item to a weir_value. `digits` is room to spell an integer too wide for a double. */
#pragma once

#include "base/number.h"
#include "format_msgpack/item.h"
#include "record/value.h"

typedef char weir_msgpack_digits[1 + WEIR_NUMBER_SIZE];

void weir_msgpack_any_value(const char *at, char *digits, weir_value *value);

static inline void weir_msgpack_whole(uint64_t size, bool negative, char *digits, weir_value *value)
{
    *value = (weir_value){.type = WEIR_NUMBER, .number = negative ? -(double)size : (double)size};
    if (size >> 53) {
        digits[0] = '-';
        value->text =
            (weir_text){digits + !negative, weir_number_format_whole(size, digits + 1) + negative};
    }
}

/* The same as weir_msgpack_any_value, with the usual numbers in line. */
static inline void weir_msgpack_value(const char *at, char *digits, weir_value *value)
{
    unsigned first = (unsigned char)*at;
    if (first == 0xcb) {
        uint64_t bits = weir_msgpack_load(at + 1, 8);
        *value = (weir_value){.type = WEIR_NUMBER};
        memcpy(&value->number, &bits, sizeof bits);
    } else if (first < 0x80) {
        weir_msgpack_whole(first, false, digits, value);
    } else if (first >= 0xcc && first <= 0xcf) {
        weir_msgpack_whole(weir_msgpack_load(at + 1, 1U << (first & 3)), false, digits, value);
    } else {
        weir_msgpack_any_value(at, digits, value);
    }
}
