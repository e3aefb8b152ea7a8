/* Finds the header row, and with it the separator and the line end, below any titles. */
#pragma once

#include "base/time.h"
#include "format_csv/layout.h"

typedef struct {
    size_t start, end;
    size_t names; /* cells that are not empty */
    char separator;
    size_t key_column;
} weir_csv_candidate;

/* A search that can go on when more bytes come. Set the first three members, and zero the rest. */
typedef struct {
    weir_text key; /* the name by which a header is known */
    const weir_shape *shape;
    char separator; /* of a table of one column */

    bool declared; /* by Excel's "sep=;" line: no other separator is tried */
    size_t start;  /* of the line that is being tried */
    size_t tried;  /* separators, on that line */
    size_t titles;
    weir_csv_walk walk;

    weir_csv_candidate best;   /* with no name but the key, it may yet prove to be a title */
    weir_csv_candidate widest; /* to show if there is no header */
    bool settled;
    size_t crs;           /* after `best` */
    weir_time doubted_at; /* by the steady clock: since when lines have come and no header */
    bool warned;
} weir_csv_search;

/*
 * Gives WEIR_CUT_HEADING, with the header and the size of all up to the first row; or
 * WEIR_CUT_MORE; or WEIR_CUT_SKIP if the whole text is blank; or WEIR_CUT_REFUSED.
 */
weir_cut weir_csv_find_header(weir_csv_search *search, weir_text text, bool last,
                              weir_csv_header *header, size_t *size, weir_error *error);

/* Whether a row under `layout` is the header of another table, as where files were joined. */
bool weir_csv_is_header(const weir_csv_layout *layout, weir_text key, weir_text row,
                        weir_buffer *scratch);
