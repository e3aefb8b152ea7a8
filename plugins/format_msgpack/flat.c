#include "format_msgpack/flat.h"

#include "format_msgpack/item.h"

#define LONGEST_KEY 15

/* Returns the key's place in the table. It reads 16 bytes. */
static inline size_t load_key(const char *at, size_t size, uint64_t words[2])
{
    static const uint64_t ramp[4] = {UINT64_MAX, UINT64_MAX};
    uint64_t mask[2];
    memcpy(mask, (const char *)ramp + LONGEST_KEY - size, sizeof mask);
    memcpy(words, at, sizeof mask);
    words[0] &= mask[0];
    words[1] &= mask[1];
    return (words[0] + 3 * words[1]) * UINT64_C(0x9e3779b97f4a7c15) >> 56;
}

void weir_msgpack_flat_init(weir_msgpack_flat *flat, const weir_key *root)
{
    for (const weir_key *key = root->children; key; key = key->sibling) {
        weir_text name = key->step.key;
        if (name.size > LONGEST_KEY)
            continue;
        char packed[1 + LONGEST_KEY] = {(char)(0xa0 | name.size)};
        memcpy(packed + 1, name.data, name.size);
        weir_msgpack_entry made = {0};
        weir_msgpack_entry *entry = &flat->entries[load_key(packed, name.size, made.words)];
        made.shared = entry->words[0] != 0;
        made.needs_walk = key->is_note || key->children || __builtin_popcountll(key->slots) != 1;
        made.slot = made.needs_walk ? 0 : (uint8_t)__builtin_ctzll(key->slots);
        *entry = made;
    }
}

const char *weir_msgpack_flat_scan(const weir_msgpack_flat *flat, weir_text text,
                                   const char *places[WEIR_MAX_FIELDS + 1], uint64_t *filled)
{
    weir_msgpack_item map = weir_msgpack_item_at(text.data);
    size_t at = map.head;
    uint64_t found = 0;
    uint64_t trouble = 0;
    for (uint64_t left = map.items; left; left -= 2) {
        size_t size = (size_t)(unsigned char)text.data[at] - 0xa0;
        if (at >= text.size || size > LONGEST_KEY)
            return NULL;
        uint64_t words[2];
        const weir_msgpack_entry *entry = &flat->entries[load_key(text.data + at, size, words)];
        uint64_t used = ((entry->words[0] ^ words[0]) | (entry->words[1] ^ words[1])) == 0;
        at += 1 + size;
        places[WEIR_MAX_FIELDS ^ ((WEIR_MAX_FIELDS ^ entry->slot) & -used)] = text.data + at;
        trouble |= (found & used << entry->slot) | (used & entry->needs_walk) | entry->shared;
        found |= used << entry->slot;

        size = weir_msgpack_sizes[(unsigned char)text.data[at]];
        if (size == 0)
            return NULL;
        at += size;
    }
    if (trouble || at > text.size)
        return NULL;
    *filled = found;
    return text.data + at;
}
