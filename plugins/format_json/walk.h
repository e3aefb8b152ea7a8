/* The complete JSON reader: it goes token by token, and can say what is wrong and where. */
#pragma once

#include "engine/keys.h"

#define WEIR_JSON_BOM WEIR_TEXT("\xef\xbb\xbf")

/* What has been found in one record. */
typedef struct {
    weir_value *values;  /* absent, at first */
    uint64_t serial;     /* of the record */
    const char *twice;   /* the name of a field that stands twice, or NULL */
    bool has_notes;      /* a key is a note's namesake */
    size_t size;         /* of all the text whose strings must stay in place */
    weir_buffer strings; /* those with their escapes undone */
} weir_json_finds;

/* Readies `finds` for another record, keeping its strings. */
void weir_json_begin(weir_json_finds *finds, weir_value *values);

typedef struct {
    const char *end;
    weir_json_finds *finds; /* may be NULL if no key is looked for */
    const char *fault;      /* after a failure, its cause */
    const char *fault_at;   /* and its place: `end` if more text could mend it */
} weir_json_walk;

/*
 * Validates the value at `at`, which lies inside `depth` others, and returns its end, or NULL.
 * Unless `key` is NULL, it is the value's key, and what it and its children name is taken.
 */
const char *weir_json_walk_value(weir_json_walk *walk, const char *at, weir_key *key, int depth);

typedef struct {
    weir_text key; /* between its quotes, escapes and all */
    weir_text value;
} weir_json_member;

/* Steps through a valid object. `*at` starts at its brace, and is left after each value. */
bool weir_json_next_member(const char **at, const char *end, weir_json_member *member);

static inline bool weir_json_is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline const char *weir_json_skip_space(const char *at, const char *end)
{
    while (at < end && weir_json_is_space(*at))
        at++;
    return at;
}
