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
    uint64_t slots;   /* a bit for each slot that takes its value */
    const char *name; /* of a field at or below it, for messages; NULL if it is only a note */
    bool numeric;
    bool is_note;
    weir_note note;
    uint64_t seen; /* the serial number of the last record that had it */
};

/* Returns the tree's root. Release with free(). It points into `shape`. */
weir_key *weir_keys_new(const weir_shape *shape);

/* NULL if `parent` has no such child. */
weir_key *weir_key_child(const weir_key *parent, weir_step step);
