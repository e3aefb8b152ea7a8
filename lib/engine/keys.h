/*
 * The keys that matter to a run, as a tree. For the fields amount and model.score:
 *
 *   record -+- amount          slot 0
 *           +- model - score   slot 1
 *           +- "model.score"   slot 1, as flattened exports spell it
 *           +- decision        a note
 */
#pragma once

#include "engine/format.h"

typedef struct weir_key weir_key;

struct weir_key {
    weir_step step;
    weir_key *parent, *children, *sibling;
    uint64_t hints;   /* weir_key_hint of each child */
    uint64_t slots;   /* a bit for each slot that takes its value */
    const char *name; /* of a field at or below it, for messages; NULL if it is only a note */
    bool numeric;
    bool is_note;
    weir_note note;
    uint64_t seen; /* the serial number of the last record that had it */
};

/* Returns the tree's root. Release with free(). It points into `shape`. */
weir_key *weir_keys_new(const weir_shape *shape);

/* One bit, by which most keys are told from the few that matter without a search. */
static inline uint64_t weir_key_hint(weir_text name)
{
    size_t first = name.size ? (unsigned char)name.data[0] : 0;
    return UINT64_C(1) << (first + 7 * name.size) % 64;
}

/* The child for an object's member, or NULL. */
static inline weir_key *weir_key_member(const weir_key *parent, weir_text name)
{
    weir_key *key = parent->hints & weir_key_hint(name) ? parent->children : NULL;
    while (key && !(key->step.key.data && weir_text_equal(key->step.key, name)))
        key = key->sibling;
    return key;
}

/* The child for an array's element, or NULL. */
static inline weir_key *weir_key_element(const weir_key *parent, size_t index)
{
    weir_key *key = parent->children;
    while (key && (key->step.key.data || key->step.index != index))
        key = key->sibling;
    return key;
}
