/* Gives a piece's records one at a time, while calling the format as the engine does. */
#pragma once

#include "engine/format.h"

#include <stdlib.h>

typedef struct {
    const weir_format *format;
    void *scanner;
    weir_cursor cursor;
    weir_stretch *stretch; /* empty if the last record was scanned alone */
    size_t given;
} reel;

static inline reel reel_of(const weir_format *format, void *scanner, const weir_shape *shape,
                           weir_text bytes)
{
    return (reel){
        format, scanner, {bytes.data, bytes.data + bytes.size, 0}, weir_stretch_new(shape), 0};
}

/* Frees the stretch at the end. */
static inline weir_scan reel_next(reel *r, weir_record *record, weir_value *values,
                                  weir_error *error)
{
    weir_stretch *stretch = r->stretch;
    if (r->given == stretch->count) {
        r->given = stretch->count = 0;
        if (r->cursor.next < r->cursor.end)
            r->format->scan_stretch(r->scanner, &r->cursor, stretch);
    }
    if (stretch->count) {
        memcpy(values, stretch->values + r->given * stretch->width,
               stretch->width * sizeof *values);
        *record = stretch->records[r->given++];
        return WEIR_SCAN_RECORD;
    }
    weir_scan scan = r->format->scan(r->scanner, &r->cursor, record, values, error);
    if (scan == WEIR_SCAN_END)
        free(stretch);
    return scan;
}
