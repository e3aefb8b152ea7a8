/* The words that mean a positive or a negative label. */
#pragma once

#include "record/value.h"

typedef enum {
    WEIR_NO_LABEL, /* absent, null or empty */
    WEIR_NEGATIVE,
    WEIR_POSITIVE,
    WEIR_UNKNOWN_LABEL /* a word in neither list */
} weir_label;

typedef struct weir_label_words weir_label_words;

/* Takes two comma-separated lists. A word in both is an error. */
weir_label_words *weir_label_words_new(const char *positive, const char *negative,
                                       weir_error *error);
void weir_label_words_free(weir_label_words *words);

/* Words match in any case, and 1.0 is 1. Any thread may call. */
weir_label weir_label_of(const weir_label_words *words, const weir_value *value);
