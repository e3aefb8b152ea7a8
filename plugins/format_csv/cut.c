/*
 * A line end may stand inside quotes, and a new header may stand anywhere, so the cutter cannot
 * just look for the last line end. It takes turns:
 *
 *   skim   vectors pass over rows whose quotes are regular and that lack the key's name
 *   walk   the one row that stopped the skim is read byte by byte
 *
 * A row that the scanners could not take by itself, being a header or broken, ends the piece and
 * becomes a piece of its own.
 */
#include "format_csv/cut.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "format_csv/header.h"
#include "format_csv/index.h"

#include <stdlib.h>

#define MOST_LAYOUTS 1000
#define MOST_TO_SKIM ((size_t)1 << 20) /* at a time, so that no overlong row slips by */

typedef struct {
    const weir_shape *shape;
    const weir_csv_path *path;
    char separator;
    weir_buffer key_bytes;
    weir_text key;
    weir_buffer scratch;
    weir_csv_layout *layouts[MOST_LAYOUTS];
    size_t layout_count;
    bool begun; /* the run has had a row */

    weir_csv_search search;
    const weir_csv_layout *layout; /* NULL until this input's header is found */
    bool observed;                 /* the layout has learned from its first row */
    bool skipping;                 /* the rest of a line that was too long */
    weir_csv_walk walk;            /* through the first unread row */
} csv_cutter;

void weir_csv_cutter_restart(void *state)
{
    csv_cutter *cutter = state;
    cutter->search = (weir_csv_search){
        .key = cutter->key, .shape = cutter->shape, .separator = cutter->separator};
    cutter->layout = NULL;
    cutter->skipping = false;
    cutter->walk = (weir_csv_walk){0};
}

void *weir_csv_cutter_new(const weir_shape *shape, char separator)
{
    csv_cutter *cutter = weir_alloc(1, sizeof *cutter);
    cutter->shape = shape;
    cutter->path = weir_csv_path_chosen();
    cutter->separator = separator;
    cutter->key = weir_csv_name_of(&shape->fields.items[shape->key_slot], &cutter->key_bytes);
    weir_csv_cutter_restart(cutter);
    return cutter;
}

void weir_csv_cutter_free(void *state)
{
    csv_cutter *cutter = state;
    for (size_t i = 0; i < cutter->layout_count; i++)
        weir_csv_layout_free(cutter->layouts[i]);
    weir_buffer_free(&cutter->key_bytes);
    weir_buffer_free(&cutter->scratch);
    free(cutter);
}

void weir_csv_too_long(weir_error *error)
{
    weir_fail(error, WEIR_BAD_RECORD, "the row is longer than the limit of %zu MiB",
              WEIR_MAX_RECORD >> 20);
}

void weir_csv_unclosed(weir_error *error)
{
    weir_fail(error, WEIR_BAD_RECORD,
              "malformed CSV: a quote opens a cell and is not closed (within the limit of %zu MiB)",
              WEIR_MAX_RECORD >> 20);
}

static bool fits_output(const csv_cutter *cutter, const weir_csv_layout *layout, weir_error *error)
{
    if (layout->stray == WEIR_CSV_NO_COLUMN || !cutter->shape->notes)
        return true;
    char shown[WEIR_EXCERPT_SIZE];
    return weir_fail(error, WEIR_BAD_USAGE,
                     "column %zu, \"%s\", is not in the first header, so the output has no place "
                     "for it; put the table with the most columns first, or run weir on each",
                     layout->stray + 1, weir_utf8_excerpt(layout->names[layout->stray], shown));
}

/* Makes the header's layout the current one. A header that was seen before costs no memory. */
static bool adopt(csv_cutter *cutter, weir_csv_header header, weir_error *error)
{
    for (size_t i = 0; i < cutter->layout_count; i++) {
        cutter->layout = cutter->layouts[i];
        if (weir_csv_same_header(&cutter->layout->header, &header))
            return true;
    }
    if (cutter->layout_count == MOST_LAYOUTS)
        return weir_fail(error, WEIR_BAD_USAGE, "a run can read at most %d different headers",
                         MOST_LAYOUTS);
    weir_csv_layout *layout = weir_csv_layout_new(header, cutter->layouts[0], cutter->shape, error);
    size_t columns[WEIR_MAX_FIELDS];
    if (!layout || !weir_csv_map(layout, &cutter->shape->fields, columns, error) ||
        !fits_output(cutter, layout, error)) {
        weir_csv_layout_free(layout);
        return false;
    }
    cutter->layout = cutter->layouts[cutter->layout_count++] = layout;
    return true;
}

static weir_cut give(const csv_cutter *cutter, weir_cut kind, size_t size, weir_piece *piece)
{
    piece->bytes.size = size;
    piece->layout = cutter->layout;
    if (kind != WEIR_CUT_RECORDS && cutter->layout)
        piece->lines = weir_csv_count(piece->bytes, cutter->layout->header.dialect.newline);
    return kind;
}

static weir_cut give_heading(csv_cutter *cutter, weir_csv_header header, size_t size,
                             weir_piece *piece, weir_error *error)
{
    cutter->observed = false;
    return adopt(cutter, header, error) ? give(cutter, WEIR_CUT_HEADING, size, piece)
                                        : WEIR_CUT_REFUSED;
}

/* Finds the first row of `text`. Its size has the newline, unless it is broken. */
static weir_cut walk_row(csv_cutter *cutter, weir_text text, bool last, size_t *size,
                         weir_error *error)
{
    weir_csv_walk *walk = &cutter->walk;
    size_t limit = WEIR_MAX_RECORD + strlen("\r\n");
    bool full = text.size >= limit;
    weir_csv_extent extent =
        weir_csv_find_end(walk, cutter->layout->header.dialect,
                          (weir_text){text.data, full ? limit : text.size}, last && !full);
    if (extent == WEIR_CSV_UNFINISHED && !full)
        return WEIR_CUT_MORE;
    if (extent == WEIR_CSV_UNFINISHED && walk->first_break) {
        extent = WEIR_CSV_UNCLOSED;
        walk->at = walk->first_break;
    }
    size_t end = walk->at;
    *walk = (weir_csv_walk){0};
    *size = weir_csv_row(text.data, text.data + end).size;
    if (extent == WEIR_CSV_UNFINISHED || *size > WEIR_MAX_RECORD) {
        *size = WEIR_MAX_RECORD;
        weir_csv_too_long(error);
        return WEIR_CUT_BROKEN;
    }
    if (extent == WEIR_CSV_UNCLOSED) {
        weir_csv_unclosed(error);
        return WEIR_CUT_BROKEN;
    }
    weir_text row = {text.data, *size};
    *size = end + (end < text.size);
    return weir_csv_is_header(cutter->layout, cutter->key, row, &cutter->scratch)
               ? WEIR_CUT_HEADING
               : WEIR_CUT_RECORDS;
}

static weir_text without_line_end(const csv_cutter *cutter, const char *row, size_t size)
{
    return weir_csv_row(row,
                        row + size - (row[size - 1] == cutter->layout->header.dialect.newline));
}

static bool observe(csv_cutter *cutter, weir_text row, weir_error *error)
{
    weir_csv_header header = cutter->layout->header;
    if (weir_csv_is_empty(row, header.dialect.separator))
        return true;
    if (!cutter->begun && !weir_csv_check_first(cutter->layout, row, error))
        return false;
    cutter->observed = cutter->begun = true;
    weir_csv_observe(cutter->layout, row, &header);
    return adopt(cutter, header, error);
}

static weir_cut cut_rows(csv_cutter *cutter, weir_text unread, bool last, weir_piece *piece,
                         weir_error *error)
{
    weir_csv_header header = cutter->layout->header;
    weir_cut kind = WEIR_CUT_RECORDS;
    size_t done = 0;
    size_t size = 0;
    while (kind == WEIR_CUT_RECORDS && done < unread.size && done < MOST_TO_SKIM) {
        size_t left = unread.size - done;
        if (cutter->observed && cutter->walk.at == 0) {
            weir_text ahead = {unread.data + done, left < MOST_TO_SKIM ? left : MOST_TO_SKIM};
            done += cutter->path->skim(ahead, header.dialect, cutter->key);
            if (done == unread.size)
                break;
        }
        weir_text rest = {unread.data + done, unread.size - done};
        kind = walk_row(cutter, rest, last, &size, error);
        if (kind != WEIR_CUT_RECORDS)
            break;
        if (!cutter->observed && !observe(cutter, without_line_end(cutter, rest.data, size), error))
            return WEIR_CUT_REFUSED;
        done += size;
    }
    if (done)
        return give(cutter, WEIR_CUT_RECORDS, done, piece);
    if (kind == WEIR_CUT_HEADING) {
        header.row = weir_csv_without_bom(without_line_end(cutter, unread.data, size));
        header.mark = '\0';
        header.spare = 0;
        return give_heading(cutter, header, size, piece, error);
    }
    cutter->skipping = kind == WEIR_CUT_BROKEN;
    return kind == WEIR_CUT_MORE ? kind : give(cutter, kind, size, piece);
}

weir_cut weir_csv_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                      weir_error *error)
{
    csv_cutter *cutter = state;
    *piece = (weir_piece){.bytes = {unread.data, 0}};
    if (cutter->skipping) {
        const char *end = memchr(unread.data, cutter->layout->header.dialect.newline, unread.size);
        cutter->skipping = !end;
        return give(cutter, WEIR_CUT_SKIP, end ? (size_t)(end + 1 - unread.data) : unread.size,
                    piece);
    }
    if (cutter->layout)
        return cut_rows(cutter, unread, last, piece, error);

    weir_csv_header header;
    size_t size = 0;
    weir_cut kind = weir_csv_find_header(&cutter->search, unread, last, &header, &size, error);
    if (kind == WEIR_CUT_HEADING)
        return give_heading(cutter, header, size, piece, error);
    return kind == WEIR_CUT_SKIP ? give(cutter, kind, size, piece) : kind;
}
