#include "format_csv/header.h"

#include "base/log.h"
#include "base/number.h"
#include "format_csv/figure.h"

#define MOST_TITLES 200 /* lines that are not blank */

/* What a row holds, if it is cut by one separator. */
typedef struct {
    size_t cells, names, numbers;
    bool has_key;
    size_t key_column;
} census;

static census census_of(weir_text row, char separator, weir_text key)
{
    census found = {0};
    weir_buffer scratch = {0};
    for (; row.data; found.cells++) {
        weir_text name = weir_csv_title(weir_csv_next_cell(&row, separator), &scratch);
        double number;
        found.names += name.size > 0;
        found.numbers += weir_number_parse(name, &number);
        if (weir_csv_compare(name, key) == 0) {
            found.has_key = true;
            found.key_column = found.cells;
        }
    }
    weir_buffer_free(&scratch);
    return found;
}

static weir_text part(weir_text text, size_t start, size_t end)
{
    return (weir_text){text.data + start, end - start};
}

static size_t line_end(weir_text text, size_t at)
{
    while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r')
        at++;
    return at;
}

/* Excel's "sep=;", which it may also save in quotes. Gives NUL for any other line. */
static char declared_separator(weir_text line)
{
    size_t quote = line.size && line.data[0] == '"';
    if (line.size < quote + 5 || weir_csv_compare(part(line, quote, quote + 4), WEIR_TEXT("sep=")))
        return '\0';
    char separator = line.data[quote + 4];
    if (!strchr(WEIR_CSV_SEPARATORS ":^~ ", separator))
        return '\0';
    return separator;
}

/* The table's own separator is tried first. Gives NUL when none is left. */
static char next_separator(const weir_csv_search *search)
{
    if (search->tried == 0)
        return search->separator;
    if (search->declared)
        return '\0';
    return WEIR_CSV_SEPARATORS[search->tried - 1];
}

/* Tries the line at `start` with each separator. Returns false if it needs more bytes. */
static bool try_line(weir_csv_search *search, weir_text text, bool last)
{
    weir_text rest = part(text, search->start, text.size);
    for (char separator; (separator = next_separator(search)); search->tried++) {
        weir_csv_dialect dialect = {.separator = separator};
        weir_csv_extent extent = weir_csv_find_end(&search->walk, dialect, rest, last);
        if (extent == WEIR_CSV_UNFINISHED)
            return false;
        size_t size = search->walk.at;
        search->walk = (weir_csv_walk){0};
        if (extent == WEIR_CSV_UNCLOSED)
            continue;

        census found = census_of(part(rest, 0, size), separator, search->key);
        weir_csv_candidate tried = {search->start, search->start + size, found.names, separator,
                                    found.key_column};
        if (found.names > search->widest.names)
            search->widest = tried;
        if (!found.has_key)
            continue;
        if (found.names > search->best.names)
            search->best = tried;
        if (found.names > 1)
            break;
    }
    search->tried = 0;
    return true;
}

/* Steps past a line that is no sure header. Returns whether it holds anything. */
static bool pass_line(weir_csv_search *search, weir_text text)
{
    size_t end = line_end(text, search->start);
    weir_text line = part(text, search->start, end);
    search->start = end + (end < text.size);
    char declared = declared_separator(line);
    if (declared) {
        search->separator = declared;
        search->declared = true;
    }
    for (size_t i = 0; i < line.size; i++)
        if (!strchr(WEIR_CSV_SEPARATORS " \"", line.data[i]) || !line.data[i])
            return true;
    return false;
}

/* A title may be the one word "Score", but the line under it is then no number. */
static bool could_be_row(const weir_csv_search *search, weir_text line)
{
    if (!search->shape->fields.items[search->shape->key_slot].numeric)
        return true;
    weir_text cell = line;
    for (size_t column = 0; column <= search->best.key_column && line.data; column++)
        cell = weir_csv_next_cell(&line, search->best.separator);
    weir_buffer scratch = {0};
    weir_type type = weir_csv_figure(weir_csv_content(cell, &scratch), ';', '\0', &scratch).type;
    weir_buffer_free(&scratch);
    return type != WEIR_STRING;
}

/* Looks on until `best` is settled, or there is no hope. Returns false if it needs more bytes. */
static bool settle(weir_csv_search *search, weir_text text, bool last)
{
    while (search->start < text.size && search->titles < MOST_TITLES) {
        bool blank = text.data[search->start] == '\n' || text.data[search->start] == '\r';
        if (!blank && !try_line(search, text, last))
            return false;
        if (search->best.names > 1)
            return true;
        size_t start = search->start;
        if (!pass_line(search, text))
            continue;
        if (search->best.names && start >= search->best.end &&
            could_be_row(search, part(text, start, line_end(text, start))))
            return true;
        search->titles++;
    }
    return last || search->titles == MOST_TITLES;
}

static bool looks_like_json(weir_text text)
{
    return text.size && (text.data[0] == '{' || (text.data[0] == '[' && weir_csv_count(text, '{')));
}

static weir_cut refuse(const weir_csv_search *search, weir_text text, weir_error *error)
{
    weir_csv_candidate widest = search->widest;
    weir_text row = part(text, widest.start, widest.end);
    weir_buffer list = {0};
    weir_csv_list(row, widest.separator, &list);
    census found = census_of(row, widest.separator, search->key);
    if (text.size > WEIR_MAX_RECORD)
        weir_fail(error, WEIR_BAD_USAGE, "no header row ends within the limit of %zu MiB",
                  WEIR_MAX_RECORD >> 20);
    else if (looks_like_json(weir_csv_without_bom(text)))
        weir_fail(error, WEIR_BAD_USAGE, "this looks like JSON, not a table; try --format json");
    else if (found.numbers && 2 * found.numbers >= found.names)
        weir_fail(error, WEIR_BAD_USAGE,
                  "no header row names the column \"%.*s\" (%s); the table starts with: %s; put a "
                  "row of names above it",
                  WEIR_TEXT_ARGS(search->key), search->shape->key_option,
                  weir_buffer_string(&list));
    else
        weir_fail(error, WEIR_BAD_USAGE,
                  "no column is named \"%.*s\"; the table has: %s; name the right one with %s%s",
                  WEIR_TEXT_ARGS(search->key), weir_buffer_string(&list), search->shape->key_option,
                  found.cells > 1 ? "" : ", or separate columns by comma, semicolon, tab or bar");
    weir_buffer_free(&list);
    return WEIR_CUT_REFUSED;
}

/* To refuse now would let speed decide what counts as a title, but a slow stream must be told. */
static void warn_if_slow(weir_csv_search *search, weir_text text)
{
    if (search->warned || search->titles == 0 || search->best.names)
        return;
    weir_time now = weir_steady_clock();
    search->doubted_at = search->doubted_at ? search->doubted_at : now;
    if (now - search->doubted_at < WEIR_SECOND / 2)
        return;
    weir_error cause;
    refuse(search, text, &cause);
    weir_log(WEIR_LOG_WARNING, "waiting up to %d lines for a header: %s", MOST_TITLES,
             cause.message);
    search->warned = true;
}

/* CRs that lead to an LF are part of it; any other CR is a line end of its own. */
static weir_cut take_best(weir_csv_search *search, weir_text text, bool last,
                          weir_csv_header *header, size_t *size)
{
    weir_csv_candidate best = search->best;
    while (best.end + search->crs < text.size && text.data[best.end + search->crs] == '\r')
        search->crs++;
    size_t after = best.end + search->crs;
    if (after == text.size && search->crs && !last)
        return WEIR_CUT_MORE;
    bool lf = !search->crs || (after < text.size && text.data[after] == '\n');
    *header = (weir_csv_header){.row = part(text, best.start, best.end),
                                .dialect = {best.separator, lf ? '\n' : '\r'},
                                .crlf = lf && search->crs,
                                .bom = weir_csv_without_bom(text).size < text.size};
    *size = after + (lf && after < text.size);
    return WEIR_CUT_HEADING;
}

weir_cut weir_csv_find_header(weir_csv_search *search, weir_text text, bool last,
                              weir_csv_header *header, size_t *size, weir_error *error)
{
    bool full = text.size > WEIR_MAX_RECORD;
    if (full)
        text.size = WEIR_MAX_RECORD + 1;
    last = last && !full;
    if (search->start == 0 && weir_csv_without_bom(text).size < text.size) {
        search->start = WEIR_CSV_BOM.size;
        search->walk = (weir_csv_walk){0};
    }
    search->settled = search->settled || settle(search, text, last);
    if (!search->settled && !full)
        warn_if_slow(search, text);
    weir_cut cut = WEIR_CUT_MORE;
    if (search->settled && search->best.names)
        cut = take_best(search, text, last, header, size);
    if (cut != WEIR_CUT_MORE || (!full && (!search->settled || search->best.names)))
        return cut;
    *size = text.size;
    return search->titles || full ? refuse(search, text, error) : WEIR_CUT_SKIP;
}

bool weir_csv_is_header(const weir_csv_layout *layout, weir_text key, weir_text row,
                        weir_buffer *scratch)
{
    size_t known = 0;
    bool has_key = false;
    for (row = weir_csv_without_bom(row); row.data;) {
        weir_text cell = weir_csv_next_cell(&row, layout->header.dialect.separator);
        weir_text name = weir_csv_title(cell, scratch);
        size_t count = 0;
        double number;
        if (name.size)
            weir_csv_find(layout, name, &count);
        if (!count && weir_number_parse(name, &number))
            return false;
        known += count > 0;
        /* The skim, which must find the same rows, cannot see a name whose quotes are doubled. */
        has_key |= weir_csv_compare(name, key) == 0 && name.data != scratch->data;
    }
    return has_key && (known > 1 || layout->count == 1);
}
