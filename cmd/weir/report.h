/* How commands print what they found: a table, or one JSON object. */
#pragma once

#include "options.h"

/* Set `alignment` to an l or an r for each column, and leave the rest zeroed. */
typedef struct {
    const char *alignment;
    weir_strings cells;
} weir_report;

/* Adds the next cell, row by row. Users' text is safe in it. */
void weir_report_cell(weir_report *report, const char *format, ...) WEIR_PRINTF(2);

/* Prints the table, and frees its cells. */
bool weir_report_print(weir_report *report, weir_error *error);

/* Prints one line, and frees `object`. */
bool weir_report_json(json_t *object, weir_error *error);
