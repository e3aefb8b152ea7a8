#include "record/value.h"

#include "base/digits.h"
#include "base/number.h"
#include "base/utf8.h"

#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static bool refuse(const weir_value *value, const char *wanted, weir_error *error)
{
    char scratch[WEIR_SPELLING_SIZE];
    char shown[WEIR_EXCERPT_SIZE];
    switch (value->type) {
    case WEIR_ABSENT:
        return weir_fail(error, WEIR_BAD_RECORD, "is missing");
    case WEIR_NULL:
        return weir_fail(error, WEIR_BAD_RECORD, "is null or empty, not %s", wanted);
    case WEIR_NESTED:
        return weir_fail(error, WEIR_BAD_RECORD, "is an array or an object, not %s", wanted);
    case WEIR_UNCLEAR:
        return weir_fail(error, WEIR_BAD_RECORD, "%.*s", WEIR_TEXT_ARGS(value->text));
    case WEIR_STRING:
        return weir_fail(error, WEIR_BAD_RECORD, "is \"%s\", not %s",
                         weir_utf8_excerpt(value->text, shown), wanted);
    default:
        return weir_fail(error, WEIR_BAD_RECORD, "is %s, not %s",
                         weir_utf8_excerpt(weir_value_spelling(value, scratch), shown), wanted);
    }
}

bool weir_value_convert(const weir_value *value, double *number, weir_error *error)
{
    if (value->type == WEIR_NUMBER)
        *number = value->number;
    else if (value->type != WEIR_STRING || !weir_number_parse(weir_text_strip(value->text), number))
        return refuse(value, "a number", error);
    return isfinite(*number) || refuse(value, "a finite number", error);
}

bool weir_value_time(const weir_value *value, weir_time *time, weir_error *error)
{
    if (weir_value_blank(value)) {
        *time = WEIR_NO_TIME;
        return true;
    }
    if (value->type == WEIR_MOMENT) {
        *time = value->time;
        return true;
    }
    if (value->type != WEIR_STRING && value->type != WEIR_NUMBER)
        return refuse(value, "a time", error);
    bool read = value->text.size ? weir_time_parse(value->text, time, error)
                                 : weir_time_of_number(value->number, time, error);
    return read || weir_fail_in(error, "is not a usable time");
}

/* "41.0" is "41": a column of whole numbers with one blank comes out of pandas that way. */
static inline weir_text without_point(weir_text text)
{
    size_t point = text.size;
    while (point && text.data[point - 1] == '0')
        point--;
    if (point == text.size || point < 2 || text.data[--point] != '.')
        return text;
    for (size_t i = text.data[0] == '-' && point > 1; i < point; i++)
        if (!weir_is_digit(text.data[i]))
            return text;
    return (weir_text){text.data, point};
}

static weir_text spell_double(double number, char scratch[WEIR_SPELLING_SIZE])
{
    if (!isfinite(number))
        return weir_text_of(isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    if (!(fabs(number) < 0x1p64) || (double)(uint64_t)fabs(number) != fabs(number))
        return (weir_text){scratch, weir_number_format(number, scratch)};
    /* Every digit, as the shortest form of 2^60 would end in zeros. */
    size_t sign = number < 0;
    scratch[0] = '-';
    return (weir_text){scratch,
                       sign + weir_number_format_whole((uint64_t)fabs(number), scratch + sign)};
}

/* Spells 4.1e1 as 41 by moving the point, so that no digit is rounded. A fraction stays as it is.
 */
static weir_text without_exponent(weir_text text, size_t e, char scratch[WEIR_SPELLING_SIZE])
{
    double zeros;
    if (e >= WEIR_SPELLING_SIZE ||
        !weir_number_parse((weir_text){text.data + e + 1, text.size - e - 1}, &zeros))
        return text;
    size_t sign = text.data[0] == '-';
    size_t size = sign;
    scratch[0] = '-';
    for (size_t i = sign; i < e; i++) {
        if (text.data[i] == '.')
            zeros -= (double)(e - i - 1);
        else if (text.data[i] != '0' || size > sign)
            scratch[size++] = text.data[i];
    }
    if (size == sign)
        return WEIR_TEXT("0");
    while (zeros < 0 && scratch[size - 1] == '0') {
        size--;
        zeros++;
    }
    if (zeros < 0 || zeros > (double)(WEIR_SPELLING_SIZE - size))
        return text;
    memset(scratch + size, '0', (size_t)zeros);
    return (weir_text){scratch, size + (size_t)zeros};
}

static inline weir_text spell_number(const weir_value *value, char scratch[WEIR_SPELLING_SIZE])
{
    weir_text text = value->text;
    if (text.size == 0)
        return spell_double(value->number, scratch);
    /* A whole number that fits the scratch has an exponent as short as e+47. */
    for (size_t back = 2; back <= 4 && back < text.size; back++)
        if ((text.data[text.size - back] | ' ') == 'e')
            return without_exponent(text, text.size - back, scratch);
    return without_point(text);
}

weir_text weir_value_spelling(const weir_value *value, char scratch[WEIR_SPELLING_SIZE])
{
    switch (value->type) {
    case WEIR_STRING:
        return without_point(value->text);
    case WEIR_NUMBER:
        return spell_number(value, scratch);
    case WEIR_FALSE:
        return WEIR_TEXT("false");
    case WEIR_TRUE:
        return WEIR_TEXT("true");
    case WEIR_MOMENT:
        return weir_text_of(weir_time_format(value->time, scratch));
    default:
        return WEIR_TEXT("");
    }
}

uint64_t weir_id_of(weir_text spelling)
{
    uint64_t hash = XXH3_64bits(spelling.data, spelling.size);
    return hash + (hash == WEIR_NO_ID);
}

__attribute__((noinline)) static bool id_of_any(const weir_value *value, uint64_t *id,
                                                weir_error *error)
{
    char scratch[WEIR_SPELLING_SIZE];
    if (weir_value_blank(value))
        *id = WEIR_NO_ID;
    else if (value->type == WEIR_NESTED || value->type == WEIR_UNCLEAR)
        return refuse(value, "a string or a number", error);
    else
        *id = weir_id_of(weir_value_spelling(value, scratch));
    return true;
}

static inline bool is_short_whole(weir_text text)
{
    if (text.size <= WEIR_SHORT_TEXT)
        return weir_are_digits(weir_text_word(text));
    return text.size <= 16 && weir_are_digits(weir_load_word(text.data)) &&
           weir_are_digits(weir_load_word(text.data + text.size - 8));
}

/* Nearly every id is spelled as it stands. */
bool weir_value_id(const weir_value *value, uint64_t *id, weir_error *error)
{
    bool has_text = value->type == WEIR_NUMBER || value->type == WEIR_STRING;
    if (!weir_value_is_word(value) && !(has_text && is_short_whole(value->text)))
        return id_of_any(value, id, error);
    *id = weir_id_of(value->text);
    return true;
}
