#include "base/memory.h"
#include "format_csv/cut.h"
#include "format_csv/figure.h"
#include "format_csv/header.h"
#include "format_csv/scanner.h"

static void use_layout(weir_csv_scanner *scanner, const weir_csv_layout *layout)
{
    const weir_fields *fields = &scanner->shape->fields;
    size_t columns[WEIR_MAX_FIELDS];
    scanner->layout = layout;
    scanner->table = NULL;
    scanner->suffixed = false;
    scanner->ambiguous = !weir_csv_map(layout, fields, columns, &scanner->ambiguity);
    scanner->key_column = columns[scanner->shape->key_slot];
    scanner->pick_count = 0;
    for (size_t slot = 0; slot < fields->count; slot++)
        if (columns[slot] != WEIR_CSV_NO_COLUMN)
            scanner->picks[scanner->pick_count++] =
                (weir_csv_pick){slot, columns[slot], fields->items[slot].numeric};
    scanner->cells =
        weir_grow(scanner->cells, &scanner->cell_capacity, layout->count, sizeof(weir_text));
}

void weir_csv_enter(void *state, const weir_piece *piece)
{
    weir_csv_scanner *scanner = state;
    const weir_csv_layout *layout = piece->layout;
    scanner->index.next = NULL;
    scanner->index.reach = WEIR_STRETCH;
    if (!layout)
        return;
    scanner->stream = layout->output;
    if (layout != scanner->layout)
        use_layout(scanner, layout);
}

weir_text weir_csv_split(weir_csv_scanner *scanner, weir_text row, size_t *count)
{
    const weir_csv_layout *layout = scanner->layout;
    for (*count = 0; *count < layout->count && row.data; ++*count)
        scanner->cells[*count] = weir_csv_next_cell(&row, layout->header.dialect.separator);
    for (size_t column = *count; column < layout->count; column++)
        scanner->cells[column] = WEIR_TEXT("");
    return row;
}

/* The decimal mark that this row's score shows, or else the first row. */
static char mark_of_row(weir_csv_scanner *scanner)
{
    const weir_csv_header *header = &scanner->layout->header;
    if (scanner->key_column == WEIR_CSV_NO_COLUMN)
        return header->mark;
    weir_text key = scanner->cells[scanner->key_column];
    if (header->dialect.separator != ';' && header->mark != ',' && !memchr(key.data, ',', key.size))
        return header->mark; /* a point would change nothing */
    char mark = weir_csv_mark_of(weir_csv_content(key, &scanner->scratch), &scanner->scratch);
    if (!mark)
        return header->mark;
    return mark;
}

static void read_cells(weir_csv_scanner *scanner, weir_value *values)
{
    char separator = scanner->layout->header.dialect.separator;
    char mark = mark_of_row(scanner);
    for (size_t slot = 0; slot < scanner->shape->fields.count; slot++)
        values[slot] = (weir_value){.type = WEIR_ABSENT};
    for (size_t i = 0; i < scanner->pick_count; i++) {
        weir_csv_pick pick = scanner->picks[i];
        weir_buffer *room = &scanner->strings[pick.slot];
        weir_text content = weir_csv_content(scanner->cells[pick.column], room);
        if (content.size == 0)
            values[pick.slot].type = WEIR_NULL;
        else if (pick.numeric)
            values[pick.slot] = weir_csv_figure(content, separator, mark, room);
        else
            values[pick.slot] = (weir_value){.type = WEIR_STRING, .text = content};
    }
}

/*
 * Spreadsheets leave off empty cells at the end, so a row may be short, unless it looks cut off.
 * A long row has its cells under the wrong names, unless the first row has the same empty tail.
 */
static weir_scan read_row(weir_csv_scanner *scanner, weir_text row, bool cut_off,
                          weir_record *record, weir_value *values, weir_error *error)
{
    const weir_csv_layout *layout = scanner->layout;
    char separator = layout->header.dialect.separator;
    size_t count;
    weir_text rest = weir_csv_split(scanner, row, &count);
    bool tail_is_empty = !rest.data || weir_csv_is_empty(rest, separator);
    for (; rest.data; count++)
        weir_csv_next_cell(&rest, separator);
    record->form |= count == layout->count ? 0 : WEIR_CSV_UNEVEN;

    if (scanner->ambiguous) {
        weir_fail(error, WEIR_BAD_RECORD, "%s", scanner->ambiguity.message);
    } else if (count < layout->count && cut_off) {
        weir_fail(error, WEIR_BAD_RECORD,
                  "the input ends inside a row, after %zu of its %zu cells (is it truncated?)",
                  count, layout->count);
    } else if (count > layout->count &&
               (!tail_is_empty || count != layout->count + layout->header.spare)) {
        weir_fail(error, WEIR_BAD_RECORD,
                  "the row has %zu cells but the header has %zu; a cell that holds the separator "
                  "needs quotes",
                  count, layout->count);
    } else {
        read_cells(scanner, values);
        return WEIR_SCAN_RECORD;
    }
    return WEIR_SCAN_UNUSABLE;
}

/* Takes the next row that is not empty, and leaves its bytes NULL if there is none. */
static weir_csv_extent next_row(weir_csv_dialect dialect, weir_cursor *cursor, weir_record *record)
{
    while (cursor->next < cursor->end) {
        weir_text rest = {cursor->next, (size_t)(cursor->end - cursor->next)};
        weir_csv_walk walk = {0};
        weir_csv_extent extent = weir_csv_find_end(&walk, dialect, rest, true);
        weir_text row = weir_csv_row(rest.data, rest.data + walk.at);
        *record = (weir_record){row, (uint32_t)cursor->lines, row.size < walk.at};
        rest.size = walk.at + (walk.at < rest.size);
        cursor->next += rest.size;
        cursor->lines += weir_csv_count(rest, dialect.newline);
        if (!weir_csv_is_empty(row, dialect.separator))
            return extent;
    }
    *record = (weir_record){0};
    return WEIR_CSV_WHOLE;
}

weir_scan weir_csv_scan(void *state, weir_cursor *cursor, weir_record *record, weir_value *values,
                        weir_error *error)
{
    weir_csv_scanner *scanner = state;
    const weir_csv_header *header = &scanner->layout->header;
    next_row(header->dialect, cursor, record);
    weir_csv_index_follow(&scanner->index, cursor);
    weir_text row = record->bytes;
    if (!row.data)
        return WEIR_SCAN_END;
    bool unended = row.data + row.size == cursor->end;
    record->form |= unended && header->crlf ? WEIR_CSV_CRLF : 0;
    return read_row(scanner, row, unended, record, values, error);
}

/* Messages */

static void own_layout(weir_csv_scanner *scanner, weir_csv_layout *layout)
{
    weir_csv_layout_free(scanner->own);
    use_layout(scanner, scanner->own = layout);
}

/* Returns the size of all before the row, or 0. Most messages start as the one before did. */
static size_t read_heading(weir_csv_scanner *scanner, weir_text message, weir_error *error)
{
    weir_text known = weir_buffer_text(&scanner->own_heading);
    if (known.size && known.size < message.size && known.data[known.size - 1] == '\n' &&
        memcmp(known.data, message.data, known.size) == 0 && scanner->layout == scanner->own)
        return known.size;

    weir_csv_search search = {
        .key = scanner->key, .shape = scanner->shape, .separator = scanner->separator};
    weir_csv_header header;
    size_t size = 0;
    weir_cut found = weir_csv_find_header(&search, message, true, &header, &size, error);
    if (found == WEIR_CUT_SKIP)
        weir_fail(error, WEIR_BAD_RECORD, "the message is empty");
    weir_csv_layout *layout =
        found == WEIR_CUT_HEADING
            ? weir_csv_layout_new(header, scanner->stream, scanner->shape, error)
            : NULL;
    if (!layout)
        return 0;
    own_layout(scanner, layout);
    scanner->own_heading.size = 0;
    weir_buffer_add(&scanner->own_heading, (weir_text){message.data, size});
    return size;
}

bool weir_csv_open_message(weir_csv_scanner *scanner, weir_text message, weir_text *row,
                           weir_error *error)
{
    if (message.size > WEIR_MAX_RECORD) {
        weir_csv_too_long(error);
        return false;
    }
    size_t heading = read_heading(scanner, message, error);
    if (!heading)
        return weir_fail_in(error, "a CSV message is a header and one row");

    weir_csv_header *header = &scanner->own->header;
    weir_cursor cursor = {message.data + heading, message.data + message.size, 0};
    weir_record first;
    weir_record second;
    if (next_row(header->dialect, &cursor, &first) == WEIR_CSV_UNCLOSED) {
        weir_csv_unclosed(error);
        return false;
    }
    next_row(header->dialect, &cursor, &second);
    if (!first.bytes.data || second.bytes.data)
        return weir_fail(error, WEIR_BAD_RECORD,
                         "a CSV message is a header and one row, but this one has %s",
                         first.bytes.data ? "more" : "no row");
    *row = first.bytes;
    return true;
}

weir_scan weir_csv_scan_message(void *state, weir_text message, weir_record *record,
                                weir_value *values, weir_error *error)
{
    weir_csv_scanner *scanner = state;
    weir_text row = {0};
    *record = (weir_record){.bytes = message, .form = WEIR_CSV_MESSAGE};
    if (weir_csv_open_message(scanner, message, &row, error))
        return read_row(scanner, row, false, record, values, error);
    error->status = WEIR_BAD_RECORD;
    return WEIR_SCAN_BROKEN;
}

void weir_csv_list_fields(void *state, const weir_record *record, weir_buffer *out)
{
    (void)record;
    const weir_csv_header *header = &((weir_csv_scanner *)state)->layout->header;
    weir_csv_list(header->row, header->dialect.separator, out);
}
