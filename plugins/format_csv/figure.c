/*
 * A cell is read twice, once with each decimal mark. Mostly one reading fails, or both agree. Only
 * the likes of 1,234 and 1.234 are left, and for those:
 *
 *   other cells show the same mark       it is the decimal mark, as it cannot be both
 *   nothing hints at decimal commas      the point is the decimal mark
 *   otherwise                            unclear: columns do mix conventions
 */
#include "format_csv/figure.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#include <strings.h>

/* The single bytes are those of Windows-1252, in which Excel saves. Each list ends in NULL. */
static const char *const spaces[] = {" ", "\u00a0", "\u202f", "\u2009", "\xa0", NULL};
static const char *const apostrophes[] = {"'", "\u2019", "\x92", NULL};
static const char *const minuses[] = {"-", "\u2212", NULL};
static const char *const pluses[] = {"+", NULL};
static const char *const percents[] = {"%", NULL};
/* Dollars; the euro, pound, yen, rupee, won, rouble, lira and shekel; zloty and crowns. */
static const char *const currencies[] = {
    "US$",     "R$",      "A$",     "C$",     "$",      "\u20ac", "\u00a3",
    "\u00a5",  "\uffe5",  "\u20b9", "\u20a9", "\u20bd", "\u20ba", "\u20aa",
    "z\u0142", "K\u010d", "kr",     "\x80",   "\xa3",   "\xa5",   NULL};
static const char *const missing[] = {"NA", "N/A", "#N/A", "NaN", "null", "None", "\\N", NULL};

typedef struct {
    weir_text body; /* from the first digit or mark to the last */
    bool has_sign, negative;
    bool has_unit, percent;
} figure;

static void drop(weir_text *text, size_t size, bool at_end)
{
    *text = (weir_text){text->data + (at_end ? 0 : size), text->size - size};
}

/* Takes one of `words` off either end. */
static bool take(weir_text *text, const char *const *words, bool at_end)
{
    for (; *words; words++) {
        size_t size = strlen(*words);
        if (size <= text->size &&
            memcmp(text->data + (at_end ? text->size - size : 0), *words, size) == 0) {
            drop(text, size, at_end);
            return true;
        }
    }
    return false;
}

/* A sign, or a code such as CHF with a space between it and the number. */
static bool take_currency(weir_text *text, bool at_end)
{
    if (take(text, currencies, at_end))
        return true;
    weir_text rest = *text;
    for (int i = 0; i < 3; i++) {
        if (rest.size == 0)
            return false;
        char letter = rest.data[at_end ? rest.size - 1 : 0];
        if (letter < 'A' || letter > 'Z')
            return false;
        drop(&rest, 1, at_end);
    }
    if (!take(&rest, spaces, at_end))
        return false;
    *text = rest;
    return true;
}

/* Takes one sign, unit or space off an end, unless the figure already has its sign or unit. */
static bool peel(figure *found, bool at_end)
{
    weir_text *body = &found->body;
    if (body->size == 0 || weir_is_digit(body->data[at_end ? body->size - 1 : 0]))
        return false;
    if (!found->has_sign && body->data[0] == '(' && body->data[body->size - 1] == ')') {
        *body = (weir_text){body->data + 1, body->size - 2};
        return found->has_sign = found->negative = true;
    }
    if (!found->has_sign && take(body, minuses, at_end))
        return found->has_sign = found->negative = true;
    if (!found->has_sign && !at_end && take(body, pluses, at_end))
        return found->has_sign = true;
    if (!found->has_unit && take(body, percents, at_end))
        return found->has_unit = found->percent = true;
    if (!found->has_unit && take_currency(body, at_end))
        return found->has_unit = true;
    return take(body, spaces, at_end);
}

static size_t take_digits(weir_text *text, weir_buffer *out)
{
    size_t count = 0;
    while (count < text->size && weir_is_digit(text->data[count]))
        count++;
    weir_buffer_add(out, (weir_text){text->data, count});
    drop(text, count, false);
    return count;
}

/* Takes the digits before the decimal mark: ungrouped, by threes, or as in India, 12,34,567. */
static bool take_whole(weir_text *text, char mark, weir_buffer *out)
{
    const char *const other_mark[] = {mark == '.' ? "," : ".", NULL};
    const char *const *const kinds[] = {other_mark, spaces, apostrophes};
    bool from_zero = text->data[0] == '0';
    size_t first = take_digits(text, out);
    for (size_t i = 0; i < WEIR_COUNT(kinds); i++) {
        if (!take(text, kinds[i], false))
            continue;
        size_t width = take_digits(text, out);
        size_t latest = width;
        while (take(text, kinds[i], false)) {
            if (latest != width)
                return false;
            latest = take_digits(text, out);
        }
        return !from_zero && first >= 1 && first <= width && width <= 3 && width >= 2 &&
               latest == 3;
    }
    return true;
}

/* Spells the figure plainly after what `scratch` holds, so that it is rounded only once. */
static bool read_as(figure found, char mark, weir_buffer *scratch, double *number)
{
    weir_text rest = found.body;
    if (rest.size == 0 || (!weir_is_digit(rest.data[0]) && rest.data[0] != mark))
        return false;
    size_t start = scratch->size;
    weir_buffer_add_byte(scratch, found.negative ? '-' : '+');
    bool fine = take_whole(&rest, mark, scratch);
    if (rest.size && rest.data[0] == mark) {
        weir_buffer_add_byte(scratch, '.');
        drop(&rest, 1, false);
    }
    fine = fine && !memchr(rest.data, '.', rest.size);
    weir_buffer_add(scratch, rest);
    if (found.percent)
        weir_buffer_add(scratch, WEIR_TEXT("e-2"));
    weir_text plain = {scratch->data + start, scratch->size - start};
    scratch->size = start;
    return fine && weir_number_parse(plain, number);
}

typedef struct {
    bool by_point, by_comma;
    double point, comma;
} readings;

static readings read_both(weir_text content, weir_buffer *scratch)
{
    readings both = {0};
    if (memchr(content.data, '"', content.size)) /* no number; and it may lie in the scratch */
        return both;
    figure found = {.body = content};
    for (bool peeled = true; peeled;)
        peeled = peel(&found, false) || peel(&found, true);
    scratch->size = 0;
    both.by_point = read_as(found, '.', scratch, &both.point);
    both.by_comma = read_as(found, ',', scratch, &both.comma);
    return both;
}

char weir_csv_mark_of(weir_text content, weir_buffer *scratch)
{
    readings both = read_both(content, scratch);
    if (both.by_point == both.by_comma)
        return '\0';
    return both.by_point ? '.' : ',';
}

static bool is_word(weir_text text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

static weir_value word_value(weir_text content)
{
    for (const char *const *word = missing; *word; word++)
        if (is_word(content, *word))
            return (weir_value){.type = WEIR_NULL};
    if (is_word(content, "true") || is_word(content, "false"))
        return (weir_value){.type = is_word(content, "true") ? WEIR_TRUE : WEIR_FALSE};
    return (weir_value){.type = WEIR_STRING, .text = content};
}

static weir_value unclear(weir_text content, readings both, weir_buffer *out)
{
    char shown[WEIR_EXCERPT_SIZE];
    char point[WEIR_NUMBER_SIZE];
    char comma[WEIR_NUMBER_SIZE];
    weir_buffer_printf(out, "is \"%s\", ", weir_utf8_excerpt(content, shown));
    if (both.by_point) {
        weir_number_format(both.point, point);
        weir_number_format(both.comma, comma);
        weir_buffer_printf(out,
                           "which could be %s or %s; save the column with no thousands separator "
                           "and with two or four decimals",
                           point, comma);
    } else {
        weir_buffer_printf(out, "a number only with a decimal comma; write it with a point, or "
                                "save the file with semicolons");
    }
    return (weir_value){.type = WEIR_UNCLEAR, .text = weir_buffer_text(out)};
}

weir_value weir_csv_figure(weir_text content, char separator, char mark, weir_buffer *scratch)
{
    bool commas_likely = separator == ';' || mark == ',';
    weir_value value = {.type = WEIR_NUMBER};
    if (!commas_likely && weir_number_parse(content, &value.number)) {
        value.text = content;
        return value;
    }
    readings both = read_both(content, scratch);
    if (!both.by_point && !both.by_comma)
        return word_value(content);
    if (both.by_point && both.by_comma && both.point != both.comma && commas_likely) {
        if (!mark || !memchr(content.data, mark, content.size))
            return unclear(content, both, scratch);
        both.by_point = mark == '.';
    }
    if (!both.by_point && !commas_likely)
        return unclear(content, both, scratch);
    value.number = both.by_point ? both.point : both.comma;
    double plain;
    if (weir_number_parse(content, &plain))
        value.text = content;
    return value;
}
