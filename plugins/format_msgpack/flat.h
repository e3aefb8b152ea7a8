/*
 * A flat record that fits no mould, as when its keys come in any order, would make a walk guess
 * wrong at nearly every member. Here a member takes two look-ups and no branch on what it holds.
 */
#pragma once

#include "engine/keys.h"

/* A key of up to 15 bytes, with its head, as two words. */
typedef struct {
    uint64_t words[2];
    uint8_t slot;
    bool needs_walk; /* it is a note, or not just one field */
    bool shared;     /* two keys fell on this entry */
} weir_msgpack_entry;

typedef struct {
    weir_msgpack_entry entries[256];
} weir_msgpack_flat;

/* Fills a zeroed table with the keys at the top of a record. */
void weir_msgpack_flat_init(weir_msgpack_flat *flat, const weir_key *root);

/*
 * Returns the end of the record that starts `text`, or NULL if it needs a walk. Sets a bit of
 * `*filled` and one of `places` for each slot that it finds, and may overwrite one place more.
 */
const char *weir_msgpack_flat_scan(const weir_msgpack_flat *flat, weir_text text,
                                   const char *places[WEIR_MAX_FIELDS + 1], uint64_t *filled);
