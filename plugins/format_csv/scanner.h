/* One thread's state for scanning and writing. See weir_format for each function's contract. */
#pragma once

#include "format_csv/index.h"
#include "format_csv/layout.h"

/* The bits of a record's form. */
enum {
    WEIR_CSV_CRLF = 1,
    WEIR_CSV_UNEVEN = 2, /* it has more or fewer cells than there are columns */
    WEIR_CSV_MESSAGE = 4 /* its bytes are a header and a row */
};

/* A field that has a column. */
typedef struct {
    size_t slot, column;
    bool numeric;
} weir_csv_pick;

#define WEIR_CSV_SUFFIX_SIZE 16

/* What follows a row that gets the decision alone, such as ",flag\r\n". */
typedef struct {
    char bytes[WEIR_CSV_SUFFIX_SIZE];
    size_t size;
} weir_csv_suffix;

struct weir_csv_scanner {
    const weir_shape *shape;
    const weir_csv_path *path;
    char separator; /* of a message of one column */
    weir_buffer key_bytes;
    weir_text key;

    /* For reading rows of this layout. */
    const weir_csv_layout *layout;
    weir_csv_pick picks[WEIR_MAX_FIELDS];
    size_t pick_count;
    size_t key_column;
    bool ambiguous; /* a used name stands twice, as `ambiguity` says */
    weir_error ambiguity;
    weir_text *cells; /* of the row last split, one for each column */
    size_t cell_capacity;
    weir_buffer strings[WEIR_MAX_FIELDS];
    weir_buffer scratch;
    weir_csv_index index;

    /* For writing them. */
    const weir_csv_layout *table; /* whose columns are written; NULL until one is asked for */
    uint8_t *note_of;             /* by its column: the note that replaces it, or WEIR_NOTE_COUNT */
    unsigned appended;            /* a bit for each note that has a column after those */
    bool replaces;
    bool suffixed; /* a regular row needs nothing but a suffix */
    weir_csv_suffix suffixes[3][2];

    /* Messages bring their own layouts. */
    const weir_csv_layout *stream; /* the run's first, for a sink that is a stream; or NULL */
    weir_csv_layout *own;          /* of the message last opened */
    weir_buffer own_heading;       /* that message, up to its row */
    uint64_t strays;               /* messages with a column that the stream lacks */
};

void weir_csv_enter(void *state, const weir_piece *piece);
weir_scan weir_csv_scan(void *state, weir_cursor *cursor, weir_record *record, weir_value *values,
                        weir_error *error);
weir_scan weir_csv_scan_message(void *state, weir_text message, weir_record *record,
                                weir_value *values, weir_error *error);
void weir_csv_list_fields(void *state, const weir_record *record, weir_buffer *out);
void weir_csv_write_heading(void *state, bool untouched, weir_buffer *out);
void weir_csv_write(void *state, const weir_record *record, const weir_writing *how,
                    weir_buffer *out);

/* Fills `cells`, with empty ones if the row is short. Returns what is left, or NULL data. */
weir_text weir_csv_split(weir_csv_scanner *scanner, weir_text row, size_t *count);

/* Makes the message's layout the current one, and finds its row. */
bool weir_csv_open_message(weir_csv_scanner *scanner, weir_text message, weir_text *row,
                           weir_error *error);
