/* One thread's state for scanning and writing. See weir_format for each function's contract. */
#pragma once

#include "engine/keys.h"
#include "format_msgpack/index.h"
#include "format_msgpack/mould.h"
#include "format_msgpack/value.h"

/* A record's form. */
enum {
    WEIR_MSGPACK_HAS_NOTES = 1 /* a key is a note's namesake */
};

typedef struct {
    const weir_shape *shape;
    weir_key *keys;
    uint64_t serial; /* of the record last walked */
    weir_msgpack_moulds moulds;
    weir_msgpack_digits *digits; /* for each value of a stretch */
    weir_buffer members[3];      /* by decision: the key and its value */

    const char *window;            /* of the index; NULL if it has none in this piece */
    size_t listed;                 /* bytes of it */
    const weir_msgpack_mark *mark; /* of the next record */
    weir_msgpack_index index;
} weir_msgpack_scanner;

void weir_msgpack_enter(void *state, const weir_piece *piece);
void weir_msgpack_scan_stretch(void *state, weir_cursor *cursor, weir_stretch *stretch);
weir_scan weir_msgpack_scan(void *state, weir_cursor *cursor, weir_record *record,
                            weir_value *values, weir_error *error);
weir_scan weir_msgpack_scan_message(void *state, weir_text message, weir_record *record,
                                    weir_value *values, weir_error *error);
void weir_msgpack_list_fields(void *state, const weir_record *record, weir_buffer *out);
void weir_msgpack_write(void *state, const weir_record *record, const weir_writing *how,
                        weir_buffer *out);

/* Fills `members`. */
void weir_msgpack_prepare(weir_msgpack_scanner *scanner);
