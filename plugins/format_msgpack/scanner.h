/* One thread's state for scanning and writing. See weir_format for each function's contract. */
#pragma once

#include "base/number.h"
#include "format_msgpack/flat.h"
#include "format_msgpack/mould.h"

/* A record's form. */
enum {
    WEIR_MSGPACK_HAS_NOTES = 1 /* a key is a note's namesake */
};

typedef struct {
    const weir_shape *shape;
    weir_key *keys;
    uint64_t serial; /* of the record last walked */
    weir_msgpack_moulds moulds;
    weir_msgpack_flat flat;
    char digits[WEIR_MAX_FIELDS][1 + WEIR_NUMBER_SIZE]; /* of integers too wide for a double */
    weir_buffer members[3];                             /* by decision: the key and its value */
} weir_msgpack_scanner;

weir_scan weir_msgpack_scan(void *state, weir_cursor *cursor, weir_record *record,
                            weir_value *values, weir_error *error);
weir_scan weir_msgpack_scan_message(void *state, weir_text message, weir_record *record,
                                    weir_value *values, weir_error *error);
void weir_msgpack_list_fields(void *state, const weir_record *record, weir_buffer *out);
void weir_msgpack_write(void *state, const weir_record *record, const weir_writing *how,
                        weir_buffer *out);

/* Fills `members`. */
void weir_msgpack_prepare(weir_msgpack_scanner *scanner);
