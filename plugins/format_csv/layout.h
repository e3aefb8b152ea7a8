/* A layout: what a header row, and the first row under it, say of a table. */
#pragma once

#include "engine/format.h"
#include "format_csv/row.h"

#define WEIR_CSV_MOST_COLUMNS 100000
#define WEIR_CSV_NO_COLUMN SIZE_MAX

typedef struct {
    weir_text row; /* as it came, with no BOM and no line end */
    weir_csv_dialect dialect;
    bool crlf;
    bool bom;     /* the input starts with one */
    char mark;    /* the decimal mark that the first row shows, or NUL */
    size_t spare; /* empty cells that the first row has past the last column */
} weir_csv_header;

typedef struct {
    weir_text name;
    size_t column;
} weir_csv_name;

typedef struct weir_csv_layout weir_csv_layout;

/* It does not change once a scanner has it. */
struct weir_csv_layout {
    weir_csv_header header;
    size_t count;
    weir_text *names;
    weir_csv_name *sorted; /* in any case, then by column */
    char *texts;

    /* A run's output has the columns of its first layout, and the notes of its first shape. */
    const weir_csv_layout *output;
    const weir_shape *shape;
    size_t *sources; /* for each column of the output, the one here, or WEIR_CSV_NO_COLUMN */
    size_t stray;    /* a column that the output lacks, or WEIR_CSV_NO_COLUMN */
    bool alike;      /* a row can go to the output as it is */
};

/* Copies the header. `output` is NULL for the first layout. Returns NULL if it is too wide. */
weir_csv_layout *weir_csv_layout_new(weir_csv_header header, const weir_csv_layout *output,
                                     const weir_shape *shape, weir_error *error);
void weir_csv_layout_free(weir_csv_layout *layout);

bool weir_csv_same_header(const weir_csv_header *a, const weir_csv_header *b);

/* Orders names in any case. */
int weir_csv_compare(weir_text a, weir_text b);

/* Returns the first column of that name, and sets `*count` to 0, 1, or 2 for more. */
const weir_csv_name *weir_csv_find(const weir_csv_layout *layout, weir_text name, size_t *count);

/* The name of a field's column: its path, without backquotes. It overwrites `scratch`. */
weir_text weir_csv_name_of(const weir_field *field, weir_buffer *scratch);

/* Gives each slot its column, or WEIR_CSV_NO_COLUMN. Fails if a used name stands twice. */
bool weir_csv_map(const weir_csv_layout *layout, const weir_fields *fields, size_t *columns,
                  weir_error *error);

/* Learns `mark` and `spare` from the first row. */
void weir_csv_observe(const weir_csv_layout *layout, weir_text row, weir_csv_header *header);

/* Fails if the first row has a time with two readings, or an id or a time that was rounded. */
bool weir_csv_check_first(const weir_csv_layout *layout, weir_text row, weir_error *error);

/* Lists the cells of a header row for a message. */
void weir_csv_list(weir_text row, char separator, weir_buffer *out);
