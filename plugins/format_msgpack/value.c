#include "format_msgpack/value.h"

#define TIMESTAMP (-1)                     /* the extension's type */
#define MOST_SECONDS INT64_C(253402300799) /* the end of the year 9999 */

static weir_value moment_of(const char *at, size_t size)
{
    uint64_t nanoseconds = 0;
    int64_t seconds = (int64_t)weir_msgpack_load(at, 4);
    if (size == 8) {
        nanoseconds = weir_msgpack_load(at, 8) >> 34;
        seconds = (int64_t)(weir_msgpack_load(at, 8) % (UINT64_C(1) << 34));
    } else if (size == 12) {
        nanoseconds = weir_msgpack_load(at, 4);
        seconds = (int64_t)weir_msgpack_load(at + 4, 8);
    }
    if ((size != 4 && size != 8 && size != 12) || nanoseconds > 999999999 ||
        seconds > MOST_SECONDS || seconds < -MOST_SECONDS ||
        !weir_time_is_in_range(seconds * WEIR_SECOND))
        return (weir_value){WEIR_UNCLEAR, .text = WEIR_TEXT("is a timestamp that is out of range")};
    return (weir_value){WEIR_MOMENT, .time = seconds * WEIR_SECOND + (int64_t)nanoseconds / 1000};
}

void weir_msgpack_any_value(const char *at, char *digits, weir_value *value)
{
    weir_msgpack_item item = weir_msgpack_item_at(at);
    const char *body = at + item.head;
    unsigned first = (unsigned char)*at;
    if (item.kind == WEIR_MSGPACK_BYTES) {
        *value = (weir_value){.type = WEIR_STRING, .text = {body, item.body}};
    } else if (item.kind == WEIR_MSGPACK_EXTENSION && (signed char)*body == TIMESTAMP) {
        *value = moment_of(body + 1, item.body - 1);
    } else if (item.kind == WEIR_MSGPACK_EXTENSION) {
        *value = (weir_value){WEIR_UNCLEAR,
                              .text = WEIR_TEXT("is an extension type that weir cannot read")};
    } else if (item.kind != WEIR_MSGPACK_SCALAR) {
        *value = (weir_value){.type = WEIR_NESTED};
    } else if (first >= 0xc0 && first <= 0xc3) {
        *value = (weir_value){.type = first == 0xc0   ? WEIR_NULL
                                      : first == 0xc2 ? WEIR_FALSE
                                                      : WEIR_TRUE};
    } else if (first == 0xca) {
        uint32_t bits = (uint32_t)weir_msgpack_load(body, 4);
        float single;
        memcpy(&single, &bits, sizeof single);
        *value = (weir_value){.type = WEIR_NUMBER, .number = single};
    } else {
        size_t size = item.body ? item.body : 1;
        uint64_t bits = weir_msgpack_load(item.body ? body : at, size);
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        bool negative = first >= 0xd0 && bits & sign;
        weir_msgpack_whole(negative ? sign - (bits - sign) : bits, negative, digits, value);
    }
}
