#include "format_csv/layout.h"

#include "base/date.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format_csv/figure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_LISTED 400 /* bytes of a list of columns, which must fit a message */

/* A spreadsheet's numbers for the first days of 1970, 2000 and 2060. */
#define EPOCH_SERIAL 25569
#define FIRST_SERIAL 36526
#define LAST_SERIAL 58441
#define LEAST_ROUNDED 1e9 /* in a narrow column */

static int lower(char byte)
{
    return byte >= 'A' && byte <= 'Z' ? byte | ' ' : byte;
}

int weir_csv_compare(weir_text a, weir_text b)
{
    if (a.size != b.size)
        return a.size < b.size ? -1 : 1;
    for (size_t i = 0; i < a.size; i++)
        if (lower(a.data[i]) != lower(b.data[i]))
            return lower(a.data[i]) - lower(b.data[i]);
    return 0;
}

static int by_name(const void *left, const void *right)
{
    const weir_csv_name *a = left;
    const weir_csv_name *b = right;
    int order = weir_csv_compare(a->name, b->name);
    return order ? order : (a->column > b->column) - (a->column < b->column);
}

static void read_names(weir_csv_layout *layout, char *room)
{
    weir_buffer scratch = {0};
    weir_text rest = layout->header.row;
    for (size_t i = 0; rest.data; i++) {
        weir_text cell = weir_csv_next_cell(&rest, layout->header.dialect.separator);
        weir_text name = weir_csv_title(cell, &scratch);
        layout->names[i] = (weir_text){memcpy(room, name.data, name.size), name.size};
        layout->sorted[i] = (weir_csv_name){layout->names[i], i};
        room += name.size;
    }
    qsort(layout->sorted, layout->count, sizeof *layout->sorted, by_name);
    weir_buffer_free(&scratch);
}

/* Merges the two sorted lists, so that namesakes pair off in their order. */
static void match_output(weir_csv_layout *layout)
{
    const weir_csv_layout *output = layout->output;
    const weir_csv_name *next = layout->sorted;
    const weir_csv_name *end = next + layout->count;
    layout->sources = weir_alloc(output->count, sizeof *layout->sources);
    layout->stray = WEIR_CSV_NO_COLUMN;
    layout->alike = layout->header.dialect.separator == output->header.dialect.separator &&
                    layout->header.dialect.newline == output->header.dialect.newline;
    for (const weir_csv_name *wanted = output->sorted; wanted < output->sorted + output->count;
         wanted++) {
        while (next < end && weir_csv_compare(next->name, wanted->name) < 0)
            layout->stray = next++->column;
        bool found = next < end && weir_csv_compare(next->name, wanted->name) == 0;
        layout->sources[wanted->column] = found ? next++->column : WEIR_CSV_NO_COLUMN;
        layout->alike &= layout->sources[wanted->column] == wanted->column;
    }
    if (next < end)
        layout->stray = next->column;
    layout->alike &= layout->stray == WEIR_CSV_NO_COLUMN;
}

weir_csv_layout *weir_csv_layout_new(weir_csv_header header, const weir_csv_layout *output,
                                     const weir_shape *shape, weir_error *error)
{
    size_t count = 0;
    weir_text rest = header.row;
    do {
        weir_csv_next_cell(&rest, header.dialect.separator);
        count++;
    } while (rest.data);
    if (count > WEIR_CSV_MOST_COLUMNS) {
        weir_fail(error, WEIR_BAD_USAGE, "the header has %zu columns, over the limit of %d", count,
                  WEIR_CSV_MOST_COLUMNS);
        return NULL;
    }
    weir_csv_layout *layout = weir_alloc(1, sizeof *layout);
    *layout = (weir_csv_layout){.header = header,
                                .count = count,
                                .names = weir_alloc(count, sizeof *layout->names),
                                .sorted = weir_alloc(count, sizeof *layout->sorted),
                                .texts = weir_alloc(2, header.row.size),
                                .output = output ? output : layout,
                                .shape = output ? output->shape : shape};
    layout->header.row.data = memcpy(layout->texts, header.row.data, header.row.size);
    read_names(layout, layout->texts + header.row.size);
    match_output(layout);
    return layout;
}

void weir_csv_layout_free(weir_csv_layout *layout)
{
    if (!layout)
        return;
    free(layout->names);
    free(layout->sorted);
    free(layout->texts);
    free(layout->sources);
    free(layout);
}

bool weir_csv_same_header(const weir_csv_header *a, const weir_csv_header *b)
{
    return a->dialect.separator == b->dialect.separator &&
           a->dialect.newline == b->dialect.newline && a->crlf == b->crlf && a->bom == b->bom &&
           a->mark == b->mark && a->spare == b->spare && weir_text_equal(a->row, b->row);
}

const weir_csv_name *weir_csv_find(const weir_csv_layout *layout, weir_text name, size_t *count)
{
    size_t low = 0;
    for (size_t high = layout->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (weir_csv_compare(layout->sorted[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *count = 0;
    while (*count < 2 && low + *count < layout->count &&
           weir_csv_compare(layout->sorted[low + *count].name, name) == 0)
        ++*count;
    return layout->sorted + low;
}

weir_text weir_csv_name_of(const weir_field *field, weir_buffer *scratch)
{
    scratch->size = 0;
    for (const char *at = field->name; *at; at++)
        if (*at != '`')
            weir_buffer_add_byte(scratch, *at);
    return weir_text_strip(weir_buffer_text(scratch));
}

bool weir_csv_map(const weir_csv_layout *layout, const weir_fields *fields, size_t *columns,
                  weir_error *error)
{
    weir_buffer scratch = {0};
    bool fine = true;
    for (size_t slot = 0; slot < fields->count; slot++) {
        const weir_field *field = &fields->items[slot];
        size_t count;
        const weir_csv_name *found =
            weir_csv_find(layout, weir_csv_name_of(field, &scratch), &count);
        columns[slot] = count ? found->column : WEIR_CSV_NO_COLUMN;
        if (count > 1)
            fine = weir_fail(error, WEIR_BAD_USAGE,
                             "%s stands twice in the header (a duplicate name), as columns %zu and "
                             "%zu; rename one",
                             field->name, found[0].column + 1, found[1].column + 1);
    }
    weir_buffer_free(&scratch);
    return fine;
}

void weir_csv_observe(const weir_csv_layout *layout, weir_text row, weir_csv_header *header)
{
    const weir_shape *shape = layout->shape;
    char separator = header->dialect.separator;
    size_t columns[WEIR_MAX_FIELDS];
    weir_error ignored;
    weir_csv_map(layout, &shape->fields, columns, &ignored);

    weir_buffer scratch = {0};
    for (size_t column = 0; column < layout->count && row.data; column++) {
        weir_text cell = weir_csv_next_cell(&row, separator);
        for (size_t slot = 0; slot < shape->fields.count; slot++) {
            /* Without semicolons, only the score may speak for a decimal comma. */
            bool is_key = (int)slot == shape->key_slot;
            if (columns[slot] != column || !shape->fields.items[slot].numeric ||
                (!is_key && (header->mark || separator != ';')))
                continue;
            char mark = weir_csv_mark_of(weir_csv_content(cell, &scratch), &scratch);
            if (mark)
                header->mark = mark;
        }
    }
    if (row.data && weir_csv_is_empty(row, separator))
        header->spare = 1 + weir_csv_count(row, separator);
    weir_buffer_free(&scratch);
}

/* Reads 20260131, 202601311405 and 20260131140500. */
static bool read_packed_date(weir_text content, weir_time *time)
{
    const size_t day = strlen("20260131");
    if ((content.size != day && content.size != day + 4 && content.size != day + 6) ||
        (memcmp(content.data, "19", 2) != 0 && memcmp(content.data, "20", 2) != 0))
        return false;
    char spaced[sizeof "20260131 140500"];
    snprintf(spaced, sizeof spaced, "%.*s %.*s", (int)day, content.data, (int)(content.size - day),
             content.data + day);
    weir_error unused;
    return weir_date_parse(weir_text_strip(weir_text_of(spaced)), time, &unused);
}

static bool check_time(const char *name, weir_text content, weir_value value, weir_error *error)
{
    weir_time as_date = 0;
    weir_time as_epoch = 0;
    const char *kind = "a date";
    if (value.type != WEIR_NUMBER || !weir_time_of_number(value.number, &as_epoch, error))
        return true;
    if (value.number >= FIRST_SERIAL && value.number <= LAST_SERIAL) {
        kind = "a spreadsheet's day number";
        as_date = llround((value.number - EPOCH_SERIAL) * WEIR_DAY / WEIR_SECOND) * WEIR_SECOND;
    } else if (value.number != floor(value.number) || !read_packed_date(content, &as_date)) {
        return true;
    }
    char date[WEIR_TIME_SIZE];
    char epoch[WEIR_TIME_SIZE];
    return weir_fail(error, WEIR_BAD_USAGE,
                     "the first %s is %.14g, which could be %s (%s) or an epoch time (%s); save "
                     "the column as dates, such as 2026-01-31 14:05:00, or give --epoch-times",
                     name, value.number, kind, weir_time_format(as_date, date),
                     weir_time_format(as_epoch, epoch));
}

/* A spreadsheet saves a long number as it shows it: 1.23457E+16. Such ids are no longer unique. */
static bool check_digits(const char *name, weir_text content, weir_value value, weir_error *error)
{
    if (value.type != WEIR_NUMBER || value.number < LEAST_ROUNDED ||
        content.size > strlen("1.23457E+16") || !memmem(content.data, content.size, "E+", 2))
        return true;
    return weir_fail(error, WEIR_BAD_USAGE,
                     "the first %s is %.*s, which a spreadsheet has rounded; export the column "
                     "again as text, with all its digits",
                     name, WEIR_TEXT_ARGS(content));
}

bool weir_csv_check_first(const weir_csv_layout *layout, weir_text row, weir_error *error)
{
    const weir_fields *fields = &layout->shape->fields;
    char separator = layout->header.dialect.separator;
    size_t columns[WEIR_MAX_FIELDS];
    weir_buffer scratch = {0};
    bool fine = weir_csv_map(layout, fields, columns, error);
    for (size_t column = 0; row.data; column++) {
        weir_text cell = weir_csv_next_cell(&row, separator);
        for (size_t slot = 0; fine && slot < fields->count; slot++) {
            bool is_time = layout->shape->time_slots >> slot & 1;
            if (columns[slot] != column || !(is_time || layout->shape->id_slots >> slot & 1))
                continue;
            const char *name = fields->items[slot].name;
            weir_text content = weir_csv_content(cell, &scratch);
            weir_value value = weir_csv_figure(content, separator, ',', &scratch);
            fine = check_digits(name, content, value, error) &&
                   (!is_time || check_time(name, content, value, error));
        }
    }
    weir_buffer_free(&scratch);
    return fine;
}

void weir_csv_list(weir_text row, char separator, weir_buffer *out)
{
    weir_buffer scratch = {0};
    size_t start = out->size;
    while (row.data && out->size - start < MOST_LISTED) {
        char shown[WEIR_EXCERPT_SIZE];
        weir_text name = weir_csv_title(weir_csv_next_cell(&row, separator), &scratch);
        if (name.size)
            weir_buffer_printf(out, "%s%s", out->size > start ? ", " : "",
                               weir_utf8_excerpt(name, shown));
    }
    if (row.data)
        weir_buffer_add(out, WEIR_TEXT(", ..."));
    weir_buffer_free(&scratch);
}
