/* Indexes a window of rows, and takes the used cells from those that are ordinary. */
#pragma once

#include "base/digits.h"
#include "base/number.h"
#include "format_csv/index_marks.h"
#include "format_csv/scanner.h"

/* It stops at the first doubt, so that a table full of odd rows is not indexed over and over. */
WEIR_TARGET __attribute__((noinline)) static void index_window(weir_csv_scanner *scanner,
                                                               const weir_cursor *cursor)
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
}

/* The top bit of each byte that is a digit. */
WEIR_VECTOR weir_bits digit_marks(weir_bits bytes)
{
    weir_bits values = bytes ^ '0' * WEIR_EACH_BYTE;
    return ~(((values & 127 * WEIR_EACH_BYTE) + 118 * WEIR_EACH_BYTE) | values) &
           128 * WEIR_EACH_BYTE;
}

/* Reads the cells that are short decimals with a point, given 16 bytes of each. The rest are NaN.
 */
WEIR_VECTOR weir_bits read_decimals(weir_bits low, weir_bits high, weir_bits size)
{
    weir_bits is_long = (weir_bits)(size > 7);
    weir_bits partial = ~(~(weir_bits){0} << 8 * (size & 7));
    low &= partial | is_long;
    high &= partial & is_long;
    weir_decimals split;
    weir_bits fine = (weir_bits)(weir_split_decimals(low, high, &split) == size);
    /* That goes by two bits of each byte, so all that it took for digits must be digits. */
    weir_bits low_digits = digit_marks(low);
    weir_bits high_digits = digit_marks(high);
    weir_bits false_digits =
        ((low << 3 & ~low_digits) | (high << 3 & ~high_digits)) & 128 * WEIR_EACH_BYTE;
    fine &= (weir_bits)(false_digits == 0) & (weir_bits)(low_digits != 0);
    return (weir_bits)weir_join_decimals(&split) | ~fine;
}

WEIR_VECTOR void read_column(weir_csv_scanner *scanner, size_t column, size_t rows, double *numbers)
{
    const char *text = scanner->index.text;
    const size_t count = scanner->layout->count;
    const bool may_have_cr = column + 1 == count && scanner->layout->header.crlf;
    const uint16_t *ends = scanner->index.cell_end + column;
    uint64_t low[WEIR_STRETCH + WEIR_LANES];
    uint64_t high[WEIR_STRETCH + WEIR_LANES];
    uint64_t sizes[WEIR_STRETCH + WEIR_LANES];
    for (size_t row = 0; row < rows; row++, ends += count) {
        size_t start = (uint16_t)(ends[0] + 1);
        low[row] = weir_load_word(text + start);
        high[row] = weir_load_word(text + start + 8);
        sizes[row] =
            ends[1] - start - (may_have_cr && ends[1] > start && text[ends[1] - 1] == '\r');
    }
    weir_bits_store(low + rows, (weir_bits){0});
    weir_bits_store(high + rows, (weir_bits){0});
    weir_bits_store(sizes + rows, (weir_bits){0});
    for (size_t row = 0; row < rows; row += WEIR_LANES) {
        weir_bits read = read_decimals(weir_bits_load(low + row), weir_bits_load(high + row),
                                       weir_bits_load(sizes + row));
        memcpy(numbers + row, &read, sizeof read);
    }
}

WEIR_VECTOR bool commas_are_likely(const weir_csv_header *header)
{
    return header->mark == ',' || header->dialect.separator == ';';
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

    uint64_t digits = 0;
    if (!weir_all_digits(at, whole, *fraction, &digits) ||
        !weir_number_round(digits, -(int64_t)*fraction, number))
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
    if (commas_are_likely(header))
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

/* Takes one field from the next rows. Returns how many come before the first for the walk. */
WEIR_TARGET __attribute__((noinline)) static size_t
pick_column(weir_csv_scanner *scanner, weir_csv_pick pick, size_t rows, weir_stretch *stretch)
{
    double numbers[WEIR_STRETCH];
    bool read = pick.numeric && !commas_are_likely(&scanner->layout->header);
    if (read)
        read_column(scanner, pick.column, rows, numbers);

    const char *text = scanner->index.text;
    const size_t count = scanner->layout->count;
    const size_t width = stretch->width;
    const uint16_t *ends = scanner->index.cell_end + pick.column;
    weir_value *value = stretch->values + pick.slot;
    for (size_t row = 0; row < rows; row++, ends += count, value += width) {
        size_t start = (uint16_t)(ends[0] + 1);
        size_t stop = ends[1] - (pick.column + 1 == count ? stretch->records[row].form : 0);
        if (__builtin_expect(read && !__builtin_isnan(numbers[row]), true))
            *value = (weir_value){WEIR_NUMBER, {numbers[row]}, {text + start, stop - start}};
        else if (!pick_cell(scanner, pick, start, stop, value))
            return row;
    }
    return rows;
}

/* Takes the rows that come before a doubt and have the right number of cells. */
WEIR_VECTOR size_t pick_records(const weir_csv_scanner *scanner, const weir_cursor *cursor,
                                weir_record *restrict records)
{
    const weir_csv_index *index = &scanner->index;
    const size_t count = scanner->layout->count;
    const size_t whole = (size_t)(index->cell_limit - index->cell_end) / count;
    const size_t most = whole < index->reach ? whole : index->reach;
    const char *start = cursor->next;
    size_t rows = 0;
    for (; rows < most; rows++) {
        size_t newline = index->row_end[rows];
        if (newline >= index->doubt || index->cell_end[(rows + 1) * count] != newline)
            break;
        const char *end = index->text + newline;
        weir_text row = weir_csv_row(start, end);
        records[rows] =
            (weir_record){row, (uint32_t)(cursor->lines + rows), start + row.size < end};
        start = end + 1;
    }
    return rows;
}

/* Goes column by column, so that no number waits for the one before. */
WEIR_TARGET static void scan_stretch(weir_csv_scanner *scanner, weir_cursor *cursor,
                                     weir_stretch *stretch)
{
    weir_csv_index *index = &scanner->index;
    if (cursor->next != index->next || *index->row_end == WEIR_NO_PLACE)
        index_window(scanner, cursor);
    const size_t tried = pick_records(scanner, cursor, stretch->records);
    if (scanner->pick_count < stretch->width)
        memset(stretch->values, 0, tried * stretch->width * sizeof *stretch->values);
    size_t rows = tried;
    for (size_t i = 0; i < scanner->pick_count && rows; i++)
        rows = pick_column(scanner, scanner->picks[i], rows, stretch);

    /* Where odd cells are many, most of a long stretch would be read in vain. */
    size_t reach = rows < tried ? rows + 1 : 2 * index->reach;
    index->reach = reach < WEIR_STRETCH ? reach : WEIR_STRETCH;
    stretch->count = rows;
    if (rows == 0)
        return;
    cursor->lines += rows;
    index->row_end += rows;
    index->cell_end += rows * scanner->layout->count;
    index->next = cursor->next = index->text + index->row_end[-1] + 1;
}
