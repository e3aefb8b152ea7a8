/* The head of an item: its first byte, and the length or count that may follow. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    WEIR_MSGPACK_SCALAR,
    WEIR_MSGPACK_BYTES, /* str or bin */
    WEIR_MSGPACK_EXTENSION,
    WEIR_MSGPACK_ARRAY,
    WEIR_MSGPACK_MAP,
    WEIR_MSGPACK_INVALID
} weir_msgpack_kind;

typedef struct {
    weir_msgpack_kind kind;
    size_t head;    /* bytes */
    uint64_t body;  /* bytes after the head; an extension's type is the first */
    uint64_t items; /* that follow as its contents: two for each member of a map */
} weir_msgpack_item;

/* By first byte, the size of an item that holds no other and has no length after it; or 0. */
extern uint8_t weir_msgpack_sizes[256];

/* A big-endian number of 1 to 8 bytes. It reads 8. */
static inline uint64_t weir_msgpack_load(const char *at, size_t size)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return be64toh(word) >> (64 - 8 * size);
}

/* It may read into the padding: the result holds only if the whole head is there. */
__attribute__((always_inline)) static inline weir_msgpack_item weir_msgpack_item_at(const char *at)
{
    unsigned first = (unsigned char)*at;
    if ((first & 0xe0) == 0xa0)
        return (weir_msgpack_item){WEIR_MSGPACK_BYTES, 1, first & 31, 0};
    if (first < 0x80 || first >= 0xe0)
        return (weir_msgpack_item){WEIR_MSGPACK_SCALAR, 1, 0, 0};
    if (first < 0x90)
        return (weir_msgpack_item){WEIR_MSGPACK_MAP, 1, 0, 2 * (first & 15)};
    if (first < 0xa0)
        return (weir_msgpack_item){WEIR_MSGPACK_ARRAY, 1, 0, first & 15};
    if (first >= 0xca && first <= 0xd3) { /* two floats, four uints, four ints */
        unsigned power = first < 0xcc ? first - 0xc8 : first & 3;
        return (weir_msgpack_item){WEIR_MSGPACK_SCALAR, 1, 1U << power, 0};
    }
    if (first <= 0xc3)
        return (weir_msgpack_item){first == 0xc1 ? WEIR_MSGPACK_INVALID : WEIR_MSGPACK_SCALAR, 1, 0,
                                   0};
    if (first >= 0xd4 && first <= 0xd8)
        return (weir_msgpack_item){WEIR_MSGPACK_EXTENSION, 1, 1 + (1U << (first - 0xd4)), 0};

    size_t width = first >= 0xdc   ? 2U << (first & 1)
                   : first >= 0xd9 ? 1U << (first - 0xd9)
                                   : 1U << (first - 0xc4) % 3;
    uint64_t length = weir_msgpack_load(at + 1, width);
    if (first >= 0xde)
        return (weir_msgpack_item){WEIR_MSGPACK_MAP, 1 + width, 0, 2 * length};
    if (first >= 0xdc)
        return (weir_msgpack_item){WEIR_MSGPACK_ARRAY, 1 + width, 0, length};
    if (first >= 0xc7 && first <= 0xc9)
        return (weir_msgpack_item){WEIR_MSGPACK_EXTENSION, 1 + width, 1 + length, 0};
    return (weir_msgpack_item){WEIR_MSGPACK_BYTES, 1 + width, length, 0};
}

/* The end of a value that is known to be whole and valid. */
static inline const char *weir_msgpack_skip(const char *at)
{
    for (uint64_t pending = 1; pending; pending--) {
        weir_msgpack_item item = weir_msgpack_item_at(at);
        at += item.head + item.body;
        pending += item.items;
    }
    return at;
}
