/* Indexes a window of rows, and takes the used cells from those that are ordinary. */
#pragma once

#include "base/digits.h"
#include "base/number.h"
#include "format_csv/index_marks.h"
#include "format_csv/scanner.h"

/* It stops at the first doubt, so that a table full of odd rows is not indexed over and over. */
WEIR_TARGET __attribute__((noinline)) static void
index_window(weir_csv_scanner *scanner, const weir_cursor *cursor, weir_value *values)
{
    weir_csv_index *index = &scanner->index;
    size_t left = (size_t)(cursor->end - cursor->next);
    weir_text text = {cursor->next, left < WEIR_CSV_WINDOW ? left : WEIR_CSV_WINDOW};
    weir_csv_dialect dialect = scanner->layout->header.dialect;
    uint64_t row_ends[WEIR_CSV_WINDOW / 64];
    uint64_t cell_ends[WEIR_CSV_WINDOW / 64];
    carries carry = first_carries();
    size_t words = 0;
    index->doubt = scanner->ambiguous || scanner->key_column == WEIR_CSV_NO_COLUMN ? 0 : text.size;
    for (; 64 * words < index->doubt; words += WEIR_LANES) {
        marks found;
        mark(text, 64 * words, dialect, &carry, &found);
        const weir_bits *planes = found.planes;
        weir_bits over_nine = planes[3] & (planes[2] | planes[1]);
        weir_bits_store(index->digits + words, weir_bits_nibble(planes + 4, 3) & ~over_nine);
        weir_bits_store(row_ends + words, found.row_ends);
        weir_bits_store(cell_ends + words, found.cell_ends);
        if (weir_bits_any(found.irregular | found.breaks))
            index->doubt = 64 * words + first_of(found.irregular | found.breaks);
    }
    weir_bits_list(row_ends, words, index->row_ends);
    index->cell_ends[0] = UINT16_MAX; /* just before the window */
    index->cell_limit = index->cell_ends + weir_bits_list(cell_ends, words, index->cell_ends + 1);
    index->cell_end = index->cell_ends;
    index->row_end = index->row_ends;
    index->text = index->next = text.data;
    for (size_t slot = 0; slot < scanner->shape->fields.count; slot++)
        values[slot] = (weir_value){.type = WEIR_ABSENT};
}

/* Each of these leaves what is out of the ordinary to the walk, by returning false. */

/* Reads digits with perhaps a sign and one `mark`, and tells how many follow that. */
WEIR_VECTOR bool read_plain(const weir_csv_index *index, size_t place, size_t size, char mark,
                            size_t *fraction, double *number)
{
    bool negative = index->text[place] == '-';
    place += negative;
    size -= negative;
    const char *at = index->text + place;
    uint64_t stops = ~weir_bits_at(index->digits, place) | UINT64_C(7) << 54;
    size_t whole = (size_t)__builtin_ctzll(stops);
    size_t point = whole < size;
    *fraction = size - whole - point;
    if (whole == 0 || size > 32 || (size_t)__builtin_ctzll(stops & (stops - point)) != size ||
        (point && at[whole] != mark))
        return false;

    static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    uint64_t digits = 0;
    if (whole <= 7 && *fraction <= 8)
        digits = weir_eight_digits(at, whole) * tens[*fraction] +
                 weir_eight_digits(at + whole + 1, *fraction);
    else if (!weir_all_digits(at, whole, *fraction, &digits))
        return false;
    if (!weir_number_round(digits, -(int64_t)*fraction, number))
        return false;
    *number = negative ? -*number : *number;
    return true;
}

/* Where a decimal comma is likely, three decimals are clear only if the first row shows the mark.
 */
WEIR_TARGET __attribute__((noinline)) static bool
pick_figure(const weir_csv_scanner *scanner, size_t place, size_t size, weir_value *value)
{
    char mark = scanner->layout->header.mark;
    size_t fraction;
    if (!read_plain(&scanner->index, place, size, mark == ',' ? ',' : '.', &fraction,
                    &value->number))
        return false;
    if (mark == ',' && (fraction || value->text.data[size - 1] == ','))
        value->text.size = 0; /* no reader of text knows the comma */
    return mark || fraction != 3;
}

WEIR_VECTOR bool pick_number(const weir_csv_scanner *scanner, size_t place, size_t size,
                             weir_value *value)
{
    const weir_csv_header *header = &scanner->layout->header;
    weir_text cell = {scanner->index.text + place, size};
    size_t fraction;
    value->type = WEIR_NUMBER;
    value->text = cell;
    if (header->mark == ',' || header->dialect.separator == ';')
        return pick_figure(scanner, place, size, value);
    return read_plain(&scanner->index, place, size, '.', &fraction, &value->number) ||
           weir_number_parse(cell, &value->number);
}

WEIR_VECTOR bool pick_cell(const weir_csv_scanner *scanner, weir_csv_pick pick, size_t start,
                           size_t stop, weir_value *value)
{
    const char *text = scanner->index.text;
    if (__builtin_expect(text[start] == '"', false)) {
        if (text[--stop] != '"' || memchr(text + start + 1, '"', stop - start - 1))
            return false;
        start++;
    }
    if (__builtin_expect(start == stop, false)) {
        *value = (weir_value){.type = WEIR_NULL};
        return pick.column != scanner->key_column; /* the whole row may be empty */
    }
    if (pick.numeric)
        return pick_number(scanner, start, stop - start, value);
    *value = (weir_value){.type = WEIR_STRING, .text = {text + start, stop - start}};
    return (unsigned char)text[start] > ' ' && (unsigned char)text[stop - 1] > ' ';
}

/* Walks one row, and finds the index's place again if it can. */
WEIR_TARGET __attribute__((noinline)) static weir_scan detour(weir_csv_scanner *scanner,
                                                              weir_cursor *cursor,
                                                              weir_record *record,
                                                              weir_value *values, weir_error *error)
{
    weir_csv_index *index = &scanner->index;
    weir_scan result = weir_csv_scan_slowly(scanner, cursor, record, values, error);
    size_t passed = (size_t)(cursor->next - index->text);
    if (passed >= index->doubt)
        return result;
    while (*index->row_end < passed)
        index->row_end++;
    while (index->cell_end[1] < passed)
        index->cell_end++;
    index->next = cursor->next;
    return result;
}

WEIR_TARGET static weir_scan scan(weir_csv_scanner *scanner, weir_cursor *cursor,
                                  weir_record *record, weir_value *values, weir_error *error)
{
    weir_csv_index *index = &scanner->index;
    if (__builtin_expect(cursor->next != index->next || *index->row_end == WEIR_NO_PLACE, false)) {
        if (cursor->next == cursor->end)
            return WEIR_SCAN_END;
        index_window(scanner, cursor, values);
    }
    const char *text = index->text;
    const uint16_t *ends = index->cell_end;
    size_t count = scanner->layout->count;
    size_t newline = *index->row_end;
    if (newline >= index->doubt || count > (size_t)(index->cell_limit - ends) ||
        ends[count] != newline)
        return detour(scanner, cursor, record, values, error);

    weir_text row = weir_csv_row(cursor->next, text + newline);
    size_t row_end = (size_t)(row.data + row.size - text);
    for (const weir_csv_pick *pick = scanner->picks; pick < scanner->picks + scanner->pick_count;
         pick++) {
        size_t start = (uint16_t)(ends[pick->column] + 1);
        size_t stop = ends[pick->column + 1] < row_end ? ends[pick->column + 1] : row_end;
        if (!pick_cell(scanner, *pick, start, stop, &values[pick->slot]))
            return detour(scanner, cursor, record, values, error);
    }
    *record = (weir_record){row, (uint32_t)cursor->lines++, row_end < newline};
    index->row_end++;
    index->cell_end = ends + count;
    index->next = cursor->next = text + newline + 1;
    return WEIR_SCAN_RECORD;
}
