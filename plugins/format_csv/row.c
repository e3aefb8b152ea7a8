#include "format_csv/row.h"

static bool ends_line(weir_csv_dialect dialect, char byte)
{
    return dialect.newline ? byte == dialect.newline : byte == '\n' || byte == '\r';
}

static weir_csv_extent unclosed(weir_csv_walk *walk)
{
    if (walk->first_break)
        walk->at = walk->first_break;
    return WEIR_CSV_UNCLOSED;
}

weir_csv_extent weir_csv_find_end(weir_csv_walk *walk, weir_csv_dialect dialect, weir_text text,
                                  bool last)
{
    for (; walk->at < text.size; walk->at++) {
        char byte = text.data[walk->at];
        if (walk->state == WEIR_CSV_IN_QUOTES) {
            if (byte == '"')
                walk->state = WEIR_CSV_AFTER_QUOTE;
            else if (!walk->first_break && ends_line(dialect, byte))
                walk->first_break = walk->at;
        } else if (byte == '"' && walk->state != WEIR_CSV_IN_CELL) {
            walk->state = WEIR_CSV_IN_QUOTES;
        } else if (ends_line(dialect, byte)) {
            return WEIR_CSV_WHOLE;
        } else if (walk->first_break && byte != dialect.separator && byte != '\r') {
            return unclosed(walk);
        } else {
            walk->first_break = 0;
            walk->state = byte == dialect.separator ? WEIR_CSV_AT_CELL : WEIR_CSV_IN_CELL;
        }
    }
    if (!last)
        return WEIR_CSV_UNFINISHED;
    return walk->state == WEIR_CSV_IN_QUOTES ? unclosed(walk) : WEIR_CSV_WHOLE;
}

/* The quote that closes the one at `at`, or `end`. */
static const char *closing_quote(const char *at, const char *end)
{
    for (at++; (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"')
            return at;
    return end;
}

weir_text weir_csv_next_cell(weir_text *rest, char separator)
{
    const char *start = rest->data;
    const char *end = start + rest->size;
    const char *at = start < end && *start == '"' ? closing_quote(start, end) : start;
    while (at < end && *at != separator)
        at++;
    *rest = at < end ? (weir_text){at + 1, (size_t)(end - at - 1)} : (weir_text){0};
    return (weir_text){start, (size_t)(at - start)};
}

weir_text weir_csv_content(weir_text cell, weir_buffer *scratch)
{
    cell = weir_text_strip(cell);
    if (cell.size < 2 || cell.data[0] != '"')
        return cell;
    /* With text after its closing quote, a cell says just what it shows. */
    const char *end = cell.data + cell.size;
    if (closing_quote(cell.data, end) != end - 1)
        return cell;
    cell = weir_text_strip((weir_text){cell.data + 1, cell.size - 2});
    if (!memchr(cell.data, '"', cell.size))
        return cell;
    scratch->size = 0;
    for (size_t i = 0; i < cell.size; i += cell.data[i] == '"' ? 2 : 1)
        weir_buffer_add_byte(scratch, cell.data[i]);
    return weir_buffer_text(scratch);
}

weir_text weir_csv_title(weir_text cell, weir_buffer *scratch)
{
    const weir_text hard = WEIR_TEXT("\u00a0");
    weir_text name = weir_csv_content(cell, scratch);
    while (name.size >= hard.size && memcmp(name.data, hard.data, hard.size) == 0)
        name = weir_text_strip((weir_text){name.data + hard.size, name.size - hard.size});
    while (name.size >= hard.size &&
           memcmp(name.data + name.size - hard.size, hard.data, hard.size) == 0)
        name = weir_text_strip((weir_text){name.data, name.size - hard.size});
    return name;
}

bool weir_csv_is_empty(weir_text row, char separator)
{
    /* A lone "" is how a table of one column writes a missing value. */
    if (weir_text_equal(row, WEIR_TEXT("\"\"")))
        return false;
    while (row.data) {
        weir_text cell = weir_text_strip(weir_csv_next_cell(&row, separator));
        if (cell.size && !weir_text_equal(cell, WEIR_TEXT("\"\"")))
            return false;
    }
    return true;
}

size_t weir_csv_count(weir_text text, char byte)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == byte;
    return count;
}
