/*
 * The output is one table: the columns of the run's first header, and then one for each note that
 * has no namesake among them. Most rows are copied whole; the rest are put together cell by cell.
 */
#include "base/log.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"
#include "format_csv/scanner.h"

#include <math.h>

#define SHORT_ROW 64

static bool holds_any(weir_text text, const char *bytes)
{
    for (; *bytes; bytes++)
        if (memchr(text.data, *bytes, text.size))
            return true;
    return false;
}

static void add_quoted(weir_text prefix, weir_text text, weir_buffer *out)
{
    weir_buffer_add_byte(out, '"');
    weir_buffer_add(out, prefix);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"')
            weir_buffer_add_byte(out, '"');
        weir_buffer_add_byte(out, text.data[i]);
    }
    weir_buffer_add_byte(out, '"');
}

/* Adds a cell of weir's own. An apostrophe keeps a spreadsheet from taking it for a formula. */
static void add_text(weir_text text, char separator, weir_buffer *out)
{
    size_t spaces = 0;
    while (spaces < text.size && text.data[spaces] == ' ')
        spaces++;
    if (spaces < text.size && holds_any((weir_text){text.data + spaces, 1}, "=+-@\t\r\n"))
        add_quoted(WEIR_TEXT("'"), text, out);
    else if (holds_any(text, WEIR_CSV_SEPARATORS "\"\r\n") ||
             memchr(text.data, separator, text.size))
        add_quoted(WEIR_TEXT(""), text, out);
    else
        weir_buffer_add(out, text);
}

static void add_number(double number, char mark, char separator, weir_buffer *out)
{
    char digits[WEIR_NUMBER_SIZE];
    weir_text text = {digits, weir_number_format(number, digits)};
    char *point = mark == ',' ? memchr(digits, '.', text.size) : NULL;
    if (point)
        *point = mark;
    if (point && mark == separator)
        add_quoted(WEIR_TEXT(""), text, out);
    else
        weir_buffer_add(out, text);
}

static weir_text line_end(const weir_csv_header *header, bool crlf)
{
    if (header->dialect.newline == '\r')
        return WEIR_TEXT("\r");
    return crlf ? WEIR_TEXT("\r\n") : WEIR_TEXT("\n");
}

/* Columns */

static void make_suffixes(weir_csv_scanner *scanner)
{
    const weir_csv_header *header = &scanner->table->header;
    for (size_t decision = 0; decision < WEIR_COUNT(scanner->suffixes); decision++) {
        for (int crlf = 0; crlf < 2; crlf++) {
            weir_csv_suffix *suffix = &scanner->suffixes[decision][crlf];
            suffix->bytes[0] = header->dialect.separator;
            char *end = stpcpy(suffix->bytes + 1, weir_decision_names[decision]);
            suffix->size = (size_t)(stpcpy(end, line_end(header, crlf).data) - suffix->bytes);
        }
    }
}

/* Prepares to write under the columns of `table`: the current layout, or its output. */
static void use_table(weir_csv_scanner *scanner, const weir_csv_layout *table)
{
    if (scanner->table == table)
        return;
    const weir_shape *shape = table->shape;
    unsigned written = shape->notes | 1U << WEIR_NOTE_DECISION | 1U << WEIR_NOTE_ERROR;
    scanner->table = table;
    scanner->appended = shape->explain ? written : written & ~(1U << WEIR_NOTE_ERROR);
    scanner->replaces = false;
    scanner->note_of = weir_resize(scanner->note_of, table->count, 1);
    memset(scanner->note_of, WEIR_NOTE_COUNT, table->count);
    for (unsigned rest = written; rest; rest &= rest - 1) {
        int note = __builtin_ctz(rest);
        weir_text name = weir_text_strip(weir_text_of(shape->note_keys[note]));
        for (size_t column = 0; column < table->count; column++) {
            if (weir_csv_compare(table->names[column], name) != 0)
                continue;
            scanner->note_of[column] = (uint8_t)note;
            scanner->appended &= ~(1U << note);
            scanner->replaces = true;
        }
    }
    const weir_csv_layout *layout = scanner->layout;
    scanner->suffixed = table == layout->output && layout->alike && !scanner->replaces &&
                        layout->header.crlf == table->header.crlf &&
                        scanner->appended == 1U << WEIR_NOTE_DECISION;
    make_suffixes(scanner);
}

static void add_header(const weir_csv_scanner *scanner, bool untouched, weir_buffer *out)
{
    const weir_csv_layout *table = scanner->table;
    char separator = table->header.dialect.separator;
    weir_buffer_add(out, table->header.row);
    for (unsigned rest = untouched ? 0 : scanner->appended; rest; rest &= rest - 1) {
        weir_buffer_add_byte(out, separator);
        add_text(weir_text_of(table->shape->note_keys[__builtin_ctz(rest)]), separator, out);
    }
    weir_buffer_add(out, line_end(&table->header, table->header.crlf));
}

void weir_csv_write_heading(void *state, bool untouched, weir_buffer *out)
{
    weir_csv_scanner *scanner = state;
    if (!scanner->stream)
        return;
    use_table(scanner, scanner->stream);
    if (scanner->stream->header.bom)
        weir_buffer_add(out, WEIR_CSV_BOM);
    add_header(scanner, untouched, out);
}

/* Rows */

typedef struct {
    weir_csv_scanner *scanner;
    const weir_writing *how;
    char separator;
    char mark;
    weir_buffer *out;
} pen;

static void add_note(const pen *to, int note)
{
    const weir_value *value = to->how->notes ? &to->how->notes[note] : NULL;
    if (note == WEIR_NOTE_DECISION)
        weir_buffer_add(to->out, weir_text_of(weir_decision_names[to->how->decision]));
    else if (value && value->type == WEIR_STRING)
        add_text(value->text, to->separator, to->out);
    else if (value && value->type == WEIR_NUMBER && isfinite(value->number))
        add_number(value->number, to->mark, to->separator, to->out);
}

/* A cell from a file with another dialect may need quotes that it did not need there. */
static void add_cell(const pen *to, weir_text cell)
{
    const char special[] = {to->separator, '\r', '\n', '\0'};
    const weir_csv_layout *layout = to->scanner->layout;
    bool at_home = layout->alike || layout == to->scanner->table;
    bool quoted = cell.size > 1 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"' &&
                  weir_csv_content(cell, &to->scanner->scratch).data != cell.data;
    if (at_home || quoted || !holds_any(cell, special))
        weir_buffer_add(to->out, cell);
    else
        add_quoted(WEIR_TEXT(""), cell, to->out);
}

/* Keeps the table square: what a long row has too many goes, as text, into its last cell. */
static void add_cells(const pen *to, weir_text row)
{
    weir_csv_scanner *scanner = to->scanner;
    const weir_csv_layout *layout = scanner->layout;
    size_t count;
    weir_text surplus = weir_csv_split(scanner, row, &count);
    if (surplus.data && weir_csv_is_empty(surplus, layout->header.dialect.separator))
        surplus.data = NULL;

    size_t last_own = 0;
    for (size_t column = 0; column < scanner->table->count; column++)
        if (scanner->note_of[column] == WEIR_NOTE_COUNT)
            last_own = column;
    for (size_t column = 0; column < scanner->table->count; column++) {
        size_t source = layout == scanner->table ? column : layout->sources[column];
        weir_text cell = source == WEIR_CSV_NO_COLUMN ? WEIR_TEXT("") : scanner->cells[source];
        if (column)
            weir_buffer_add_byte(to->out, to->separator);
        if (scanner->note_of[column] != WEIR_NOTE_COUNT && !to->how->untouched) {
            add_note(to, scanner->note_of[column]);
        } else if (surplus.data && column == last_own) {
            weir_buffer *joined = &scanner->scratch;
            joined->size = 0;
            weir_buffer_add(joined, cell);
            weir_buffer_add_byte(joined, layout->header.dialect.separator);
            weir_buffer_add(joined, surplus);
            add_text(weir_buffer_text(joined), to->separator, to->out);
        } else {
            add_cell(to, cell);
        }
    }
}

/* Bytes that are no row go, as text, into the first column that takes no note. */
static void add_raw(const pen *to, weir_text raw)
{
    for (size_t column = 0; column < to->scanner->table->count; column++) {
        if (column)
            weir_buffer_add_byte(to->out, to->separator);
        if (to->scanner->note_of[column] != WEIR_NOTE_COUNT && !to->how->untouched) {
            add_note(to, to->scanner->note_of[column]);
        } else {
            add_text(raw, to->separator, to->out);
            raw.size = 0;
        }
    }
}

/* A message that could not be read has no columns to keep. */
static void add_notes_alone(pen *to)
{
    static const weir_note notes[] = {WEIR_NOTE_DECISION, WEIR_NOTE_ERROR, WEIR_NOTE_RAW};
    for (size_t i = 0; i < WEIR_COUNT(notes); i++) {
        add_text(weir_text_of(to->scanner->shape->note_keys[notes[i]]), to->separator, to->out);
        weir_buffer_add_byte(to->out, (char)(i + 1 < WEIR_COUNT(notes) ? to->separator : '\n'));
    }
    for (size_t i = 0; i < WEIR_COUNT(notes); i++) {
        if (i)
            weir_buffer_add_byte(to->out, to->separator);
        add_note(to, (int)notes[i]);
    }
    if (!to->how->as_message)
        weir_buffer_add_byte(to->out, '\n');
}

static char mark_of(weir_csv_scanner *scanner, const weir_record *record, weir_text row)
{
    weir_csv_header header = scanner->layout->header;
    if (record->form & WEIR_CSV_MESSAGE && row.data)
        weir_csv_observe(scanner->layout, row, &header);
    if (header.mark)
        return header.mark;
    return header.dialect.separator == ';' ? ',' : '.';
}

static void warn_of_stray(weir_csv_scanner *scanner)
{
    char shown[WEIR_EXCERPT_SIZE];
    if (weir_log_due(++scanner->strays))
        weir_log(WEIR_LOG_WARNING,
                 "a message has the column \"%s\", which the first message and so the output "
                 "lack; the whole message is kept in its row's first cell",
                 weir_utf8_excerpt(scanner->layout->names[scanner->layout->stray], shown));
}

static void add_row(pen *to, const weir_record *record, weir_text row)
{
    weir_csv_scanner *scanner = to->scanner;
    const weir_csv_layout *layout = scanner->layout;
    const weir_writing *how = to->how;
    bool at_home = layout->alike || layout == scanner->table;
    bool plain = !scanner->replaces && !(record->form & WEIR_CSV_UNEVEN);
    if (how->broken) {
        add_raw(to, how->notes ? how->notes[WEIR_NOTE_RAW].text : record->bytes);
    } else if (at_home && (plain || how->untouched)) {
        weir_buffer_add(to->out, row);
    } else if (!at_home && layout->stray != WEIR_CSV_NO_COLUMN) {
        warn_of_stray(scanner);
        add_raw(to, record->bytes);
    } else {
        add_cells(to, row);
    }
    for (unsigned rest = how->untouched ? 0 : scanner->appended; rest; rest &= rest - 1) {
        weir_buffer_add_byte(to->out, to->separator);
        add_note(to, __builtin_ctz(rest));
    }
}

__attribute__((noinline)) static void write_any(weir_csv_scanner *scanner,
                                                const weir_record *record, const weir_writing *how,
                                                weir_buffer *out)
{
    pen to = {scanner, how, scanner->separator, '.', out};
    bool is_message = record->form & WEIR_CSV_MESSAGE;
    bool whole = how->as_message || !scanner->stream;
    weir_text row = how->broken ? (weir_text){0} : record->bytes;
    weir_error ignored;
    if (how->broken && whole) {
        add_notes_alone(&to);
        return;
    }
    if (is_message && how->as_message && how->untouched) {
        weir_buffer_add(out, record->bytes);
        return;
    }
    if (is_message && !how->broken)
        weir_csv_open_message(scanner, record->bytes, &row, &ignored);
    use_table(scanner, whole ? scanner->layout : scanner->stream);

    const weir_csv_header *header = &scanner->table->header;
    to.separator = header->dialect.separator;
    if (how->notes)
        to.mark = mark_of(scanner, record, row);
    if (whole)
        add_header(scanner, how->untouched, out);
    add_row(&to, record, row);
    bool own_end = !is_message && !how->broken && scanner->layout->header.crlf == header->crlf;
    if (!how->as_message)
        weir_buffer_add(out,
                        line_end(header, own_end ? record->form & WEIR_CSV_CRLF : header->crlf));
}

void weir_csv_write(void *state, const weir_record *record, const weir_writing *how,
                    weir_buffer *out)
{
    weir_csv_scanner *scanner = state;
    if (!scanner->suffixed || record->form > WEIR_CSV_CRLF || how->notes || how->untouched ||
        how->as_message) {
        write_any(scanner, record, how, out);
        return;
    }
    /* Copies of a fixed size need no call; the padding on both sides allows for them. */
    const weir_csv_suffix *suffix = &scanner->suffixes[how->decision][record->form];
    weir_text row = record->bytes;
    char *to = weir_buffer_reserve(out, row.size + WEIR_CSV_SUFFIX_SIZE);
    out->size += row.size + suffix->size;
    if (row.size <= SHORT_ROW)
        memcpy(to, row.data, SHORT_ROW);
    else
        memcpy(to, row.data, row.size);
    memcpy(to + row.size, suffix->bytes, WEIR_CSV_SUFFIX_SIZE);
}
