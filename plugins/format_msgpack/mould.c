#include "format_msgpack/mould.h"

#include "format_msgpack/item.h"

#define DEBT_OF_A_MISS 8
#define MISSES_TO_A_CAST 16

const weir_msgpack_mould *weir_msgpack_search(weir_msgpack_moulds *moulds, weir_text text)
{
    for (size_t i = 0; i < WEIR_MSGPACK_MOULDS; i++) {
        if (i != moulds->latest && weir_msgpack_fits(&moulds->items[i], text)) {
            moulds->latest = i;
            return &moulds->items[i];
        }
    }
    moulds->debt += DEBT_OF_A_MISS;
    return NULL;
}

/* Masks the value at `at`, with its bytes if it is a key, and returns its end. */
static size_t mask_value(weir_msgpack_mould *mould, const char *record, size_t at, bool is_key)
{
    weir_msgpack_item item = weir_msgpack_item_at(record + at);
    memset(mould->mask + at, 0xff, item.head + (is_key ? item.body : 0));
    if (!is_key && (unsigned char)record[at] < 0x80)
        mould->mask[at] = 0x80; /* a small number is its own head */
    at += item.head + item.body;
    for (uint64_t i = 0; i < item.items; i++)
        at = mask_value(mould, record, at, item.kind == WEIR_MSGPACK_MAP && i % 2 == 0);
    return at;
}

weir_msgpack_mould *weir_msgpack_cast(weir_msgpack_moulds *moulds, weir_text record)
{
    if (record.size > WEIR_MSGPACK_MOULD_SIZE ||
        (moulds->cast >= WEIR_MSGPACK_MOULDS && ++moulds->misses % MISSES_TO_A_CAST))
        return NULL;
    weir_msgpack_mould *mould = &moulds->items[moulds->cast++ % WEIR_MSGPACK_MOULDS];
    *mould = (weir_msgpack_mould){.size = record.size};
    memcpy(mould->bytes, record.data, record.size);
    mask_value(mould, record.data, 0, false);
    return mould;
}
