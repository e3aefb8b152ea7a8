/* One thread's state for scanning and writing. See weir_format for each function's contract. */
#pragma once

#include "format_json/index.h"

/* The bits of a record's form. */
enum {
    WEIR_JSON_CRLF = 1,
    WEIR_JSON_HAS_NOTES = 2, /* a key may be a note's namesake */
    WEIR_JSON_MESSAGE = 4    /* it may hold line ends */
};

typedef struct {
    weir_json_index index;
    weir_json_fill *fill; /* the chosen path */
    weir_key *keys;
    weir_buffer prefixes[WEIR_NOTE_COUNT]; /* such as ,"weir_policy": */
    weir_buffer endings[3];                /* by decision, such as ,"decision":"flag"} */
    weir_buffer name;                      /* scratch, for a key's characters */
} weir_json_scanner;

void weir_json_scan_stretch(void *state, weir_cursor *cursor, weir_stretch *stretch);
weir_scan weir_json_scan(void *state, weir_cursor *cursor, weir_record *record, weir_value *values,
                         weir_error *error);
weir_scan weir_json_scan_message(void *state, weir_text message, weir_record *record,
                                 weir_value *values, weir_error *error);
void weir_json_list_fields(void *state, const weir_record *record, weir_buffer *out);
void weir_json_write(void *state, const weir_record *record, const weir_writing *how,
                     weir_buffer *out);
