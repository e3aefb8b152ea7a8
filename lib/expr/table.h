/* A table of the config, such as rates by currency, made quick to search. */
#pragma once

#include "base/text.h"

#include <jansson.h>

typedef struct weir_table weir_table;

/* Copies `entries`, an object of numbers. */
weir_table *weir_table_new(weir_text name, const json_t *entries);
void weir_table_free(weir_table *table);

const char *weir_table_name(const weir_table *table);

/* NULL if there is no such key. One that is not there as written may be there as the same value. */
const double *weir_table_find(const weir_table *table, weir_text key);

/* Whether two texts are one value: 41 and 41.0, or 1.5 and 1.50, but not 007 and 7. */
bool weir_same_value(weir_text a, weir_text b);
