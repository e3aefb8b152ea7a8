/* The fields that a run uses. Each has a slot, in which a scanner leaves its value. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

#define WEIR_MAX_FIELDS 64
#define WEIR_NO_SLOT (-1)

/* One step of a path: into an object by key, or, if `key.data` is NULL, into an array. */
typedef struct {
    weir_text key;
    size_t index;
} weir_step;

typedef struct {
    char *name; /* as the user wrote it: model.score, proba[1] */
    weir_step *steps;
    size_t depth;
    bool numeric; /* someone reads it as a number, so a scanner should convert it */
} weir_field;

/* Zeroed, it is empty. It does not change once a scanner has it. */
typedef struct {
    weir_field items[WEIR_MAX_FIELDS];
    size_t count;
} weir_fields;

/*
 * Gives the slot of `path`, adding it unless it is there. Backquotes keep a key's dots and
 * brackets: model.`v1.2`[0]. A name that is no path, such as "Amount [EUR]", is one key.
 */
bool weir_fields_add(weir_fields *fields, weir_text path, bool numeric, int *slot,
                     weir_error *error);

void weir_fields_free(weir_fields *fields);
