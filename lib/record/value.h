/* A field's value, whatever the format, and the ways to read one. */
#pragma once

#include "base/time.h"

typedef enum {
    WEIR_ABSENT, /* the record has no such key */
    WEIR_NULL,   /* null, or an empty cell */
    WEIR_FALSE,
    WEIR_TRUE,
    WEIR_NUMBER,  /* may be NaN or infinite */
    WEIR_STRING,  /* may spell a number or a time */
    WEIR_MOMENT,  /* a format's own timestamp */
    WEIR_NESTED,  /* an array, an object, or another thing that weir cannot use */
    WEIR_UNCLEAR, /* could be read in two ways, which `text` explains */
} weir_type;

typedef struct {
    weir_type type;
    union {
        double number;  /* WEIR_NUMBER: set if the field is numeric, or if `text` is empty */
        weir_time time; /* WEIR_MOMENT */
    };
    /*
     * WEIR_STRING: the characters, with escapes undone. WEIR_NUMBER: the digits as written; a
     * binary format may leave it empty if `number` is exact. Valid until the next scan.
     */
    weir_text text;
} weir_value;

/* Absent, null, empty, or the NaN that pandas writes for a missing value. */
static inline bool weir_value_blank(const weir_value *value)
{
    if (value->type == WEIR_NUMBER)
        return value->text.size ? value->text.data[0] == 'N' : __builtin_isnan(value->number);
    return value->type == WEIR_STRING ? value->text.size == 0 : value->type <= WEIR_NULL;
}

/*
 * Each reader fails with WEIR_BAD_RECORD and a message that follows the field's name, such as
 * `is missing` or `is "abc", not a number`.
 */

bool weir_value_convert(const weir_value *value, double *number, weir_error *error);

/* A finite number, quoted or not. */
static inline bool weir_value_number(const weir_value *value, double *number, weir_error *error)
{
    if (value->type != WEIR_NUMBER || !__builtin_isfinite(value->number))
        return weir_value_convert(value, number, error);
    *number = value->number;
    return true;
}

/* A blank is WEIR_NO_TIME. */
bool weir_value_time(const weir_value *value, weir_time *time, weir_error *error);

#define WEIR_NO_ID 0

/* A hash under which 41, "41" and 41.0 are one. A blank is WEIR_NO_ID. */
bool weir_value_id(const weir_value *value, uint64_t *id, weir_error *error);

#define WEIR_SPELLING_SIZE 48

/* The text that an id hashes, and that names a segment. It may point into `scratch`. */
weir_text weir_value_spelling(const weir_value *value, char scratch[WEIR_SPELLING_SIZE]);

/* Whether it is a string that cannot be a number such as 41.0, and so is its own spelling. */
static inline bool weir_value_is_word(const weir_value *value)
{
    return value->type == WEIR_STRING && value->text.size && value->text.data[0] > '9';
}

/* The id of a spelling; never WEIR_NO_ID. Stored state holds these, so the hash cannot change. */
uint64_t weir_id_of(weir_text spelling);
