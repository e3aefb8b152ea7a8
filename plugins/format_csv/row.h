/*
 * The grammar of rows and cells, byte by byte.
 *
 * A quote is special only at the start of a cell, so 5" of pipe needs no escape. Text may follow a
 * closing quote, unless the cell has crossed a line end: then that quote more likely opens a cell
 * of a later row, and the first was never closed. Such a row ends with its own line, and takes no
 * other with it.
 */
#pragma once

#include "base/buffer.h"

#define WEIR_CSV_BOM WEIR_TEXT("\xef\xbb\xbf")
#define WEIR_CSV_SEPARATORS ",;\t|"

typedef struct {
    char separator;
    char newline; /* LF, which may follow CRs; or CR; or NUL for either, until a header tells */
} weir_csv_dialect;

typedef enum {
    WEIR_CSV_UNFINISHED,
    WEIR_CSV_WHOLE,
    WEIR_CSV_UNCLOSED
} weir_csv_extent;

/* A search for the end of a row, which can go on when more bytes come. It starts zeroed. */
typedef struct {
    size_t at;
    size_t first_break; /* in the quoted cell that is open, or 0 */
    enum {
        WEIR_CSV_AT_CELL,
        WEIR_CSV_IN_CELL,
        WEIR_CSV_IN_QUOTES,
        WEIR_CSV_AFTER_QUOTE
    } state;
} weir_csv_walk;

/* Unless the row that starts `text` is unfinished, `walk->at` is left on its newline or end. */
weir_csv_extent weir_csv_find_end(weir_csv_walk *walk, weir_csv_dialect dialect, weir_text text,
                                  bool last);

/* The row whose newline is at `end`, without the CRs before that. */
static inline weir_text weir_csv_row(const char *start, const char *end)
{
    while (end > start && end[-1] == '\r')
        end--;
    return (weir_text){start, (size_t)(end - start)};
}

/* Takes the first cell off a whole row, quotes and all. After the last, `rest->data` is NULL. */
weir_text weir_csv_next_cell(weir_text *rest, char separator);

/* What a cell says, without quotes or the spaces around it. It may overwrite `scratch`. */
weir_text weir_csv_content(weir_text cell, weir_buffer *scratch);

/* Likewise for a column's name, which may have brought no-break spaces from a web page. */
weir_text weir_csv_title(weir_text cell, weir_buffer *scratch);

/* Whether the cells hold nothing but spaces. */
bool weir_csv_is_empty(weir_text row, char separator);

size_t weir_csv_count(weir_text text, char byte);

static inline weir_text weir_csv_without_bom(weir_text text)
{
    weir_text bom = WEIR_CSV_BOM;
    bool marked = text.size >= bom.size && memcmp(text.data, bom.data, bom.size) == 0;
    return marked ? (weir_text){text.data + bom.size, text.size - bom.size} : text;
}
