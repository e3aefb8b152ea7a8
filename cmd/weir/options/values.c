#include "options/values.h"

#include "base/memory.h"
#include "base/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#define LARGEST_COUNT 0x1p53

typedef union {
    bool flag;
    const char *text;
    int choice;
    double number;
    int64_t count;
    size_t size;
    weir_span span;
    weir_window_list windows;
    weir_allowance budget;
} value;

static bool is_not(const char *word, const char *what, weir_error *error)
{
    return weir_fail(error, WEIR_BAD_USAGE, "\"%.80s\" is not %s", word, what);
}

/* The place of `word` in "a|b|c", or WEIR_NO_CHOICE. */
static int place_among(const char *choices, const char *word)
{
    for (int place = 0;; place++) {
        size_t size = strcspn(choices, "|");
        if (size == strlen(word) && strncasecmp(choices, word, size) == 0)
            return place;
        if (!choices[size])
            return WEIR_NO_CHOICE;
        choices += size + 1;
    }
}

static bool parse_finite(weir_text text, double *number)
{
    return weir_number_parse(text, number) && isfinite(*number);
}

static bool parse_whole(weir_text text, int64_t *count)
{
    double number;
    if (!parse_finite(text, &number) || number != floor(number) || fabs(number) > LARGEST_COUNT)
        return false;
    *count = (int64_t)number;
    return true;
}

static bool parse_percent(const char *word, double *share)
{
    size_t size = strlen(word);
    if (word[size - 1] != '%' || !parse_finite((weir_text){word, size - 1}, share))
        return false;
    *share /= 100;
    return true;
}

static bool check_range(const weir_option_info *option, const char *word, double number,
                        weir_error *error)
{
    if (option->low == option->high || (number >= option->low && number <= option->high))
        return true;
    if (isinf(option->high))
        return weir_fail(error, WEIR_BAD_USAGE, "%.80s is below %.15g", word, option->low);
    return weir_fail(error, WEIR_BAD_USAGE, "%.80s is not between %.15g and %.15g", word,
                     option->low, option->high);
}

static bool read_flag(const weir_option_info *option, const char *word, value *out,
                      weir_error *error)
{
    (void)option;
    int place = place_among("false|true|no|yes|off|on|0|1", word);
    out->flag = place % 2 == 1;
    return place != WEIR_NO_CHOICE || is_not(word, "true or false", error);
}

static bool read_text(const weir_option_info *option, const char *word, value *out,
                      weir_error *error)
{
    out->text = word;
    if (!option->joint || (word[0] != option->joint && strchr(word, option->joint)))
        return true;
    if (option->traits & SECRET)
        return weir_fail(error, WEIR_BAD_USAGE, "each value must be %s", option->value);
    return is_not(word, option->value, error);
}

static bool read_choice(const weir_option_info *option, const char *word, value *out,
                        weir_error *error)
{
    out->choice = place_among(option->value, word);
    return out->choice != WEIR_NO_CHOICE ||
           weir_fail(error, WEIR_BAD_USAGE, "\"%.80s\" is not one of %s", word, option->value);
}

static bool read_word(const weir_option_info *option, const char *word, value *out,
                      weir_error *error)
{
    return read_choice(option, word, out, error) && read_text(option, word, out, error);
}

static bool read_number(const weir_option_info *option, const char *word, value *out,
                        weir_error *error)
{
    if (!parse_finite(weir_text_of(word), &out->number))
        return is_not(word, "a number such as 0.25", error);
    return check_range(option, word, out->number, error);
}

static bool read_share(const weir_option_info *option, const char *word, value *out,
                       weir_error *error)
{
    if (!parse_percent(word, &out->number) && !parse_finite(weir_text_of(word), &out->number))
        return is_not(word, "a share such as 0.05 or 5%", error);
    return check_range(option, word, out->number, error);
}

static bool read_count(const weir_option_info *option, const char *word, value *out,
                       weir_error *error)
{
    if (!parse_whole(weir_text_of(word), &out->count))
        return is_not(word, "a whole number", error);
    return check_range(option, word, (double)out->count, error);
}

static bool read_size(const weir_option_info *option, const char *word, value *out,
                      weir_error *error)
{
    (void)option;
    size_t digits = strspn(word, "0123456789.");
    int unit = place_among("|B||K|KB|KiB|M|MB|MiB|G|GB|GiB|T|TB|TiB",
                           word + digits + strspn(word + digits, " "));
    double bytes;
    if (unit == WEIR_NO_CHOICE || !parse_finite((weir_text){word, digits}, &bytes))
        return is_not(word, "a size such as 512M or 2G", error);
    bytes = ldexp(bytes, unit / 3 * 10);
    if (bytes < 0x1p16 || bytes > fmin(LARGEST_COUNT, (double)SIZE_MAX))
        return is_not(word, "between 64K and 8192T", error);
    out->size = (size_t)bytes;
    return true;
}

static bool read_span(const weir_option_info *option, const char *word, value *out,
                      weir_error *error)
{
    (void)option;
    return weir_span_parse(weir_text_of(word), &out->span, error);
}

static bool add_window(weir_window_list *windows, weir_text name, weir_error *error)
{
    for (size_t i = 0; i < windows->count; i++)
        if (weir_text_equal(name, weir_text_of(windows->items[i].name)))
            return true;
    if (windows->count == WEIR_MAX_WINDOWS)
        return weir_fail(error, WEIR_BAD_USAGE, "at most %d windows are allowed", WEIR_MAX_WINDOWS);
    weir_window_setting *window = &windows->items[windows->count++];
    snprintf(window->name, sizeof window->name, "%.*s", WEIR_TEXT_ARGS(name));
    return weir_span_parse(name, &window->span, error);
}

static bool read_windows(const weir_option_info *option, const char *word, value *out,
                         weir_error *error)
{
    (void)option;
    out->windows = (weir_window_list){0};
    do {
        weir_text name = {word, strcspn(word, ",")};
        if (!add_window(&out->windows, weir_text_strip(name), error))
            return false;
        word += name.size;
    } while (*word++);
    return true;
}

static bool read_budget(const weir_option_info *option, const char *word, value *out,
                        weir_error *error)
{
    (void)option;
    weir_allowance *budget = &out->budget;
    *budget = (weir_allowance){0};
    if (parse_percent(word, &budget->share))
        return (budget->share > 0 && budget->share <= 1) ||
               is_not(word, "above 0% and at most 100%", error);
    const char *slash = strchr(word, '/');
    if (!slash ||
        !parse_whole(weir_text_strip((weir_text){word, (size_t)(slash - word)}), &budget->count))
        return is_not(word, "a share such as 0.5%, or a count such as 200/1h", error);
    if (budget->count < 1)
        return is_not(word, "a count of 1 or more", error);
    return weir_span_parse(weir_text_strip(weir_text_of(slash + 1)), &budget->period, error);
}

static const struct {
    bool (*read)(const weir_option_info *option, const char *word, value *out, weir_error *error);
    size_t size;
    bool takes_none; /* the word "none" undoes a setting of lower rank */
    value none;
} types[] = {
    [WEIR_TYPE_FLAG] = {read_flag, sizeof(bool), false, {.flag = false}},
    [WEIR_TYPE_TEXT] = {read_text, sizeof(char *), false, {.text = NULL}},
    [WEIR_TYPE_WORD] = {read_word, sizeof(char *), false, {.text = NULL}},
    [WEIR_TYPE_CHOICE] = {read_choice, sizeof(int), false, {.choice = WEIR_NO_CHOICE}},
    [WEIR_TYPE_LIST] = {read_text, sizeof(weir_strings), false, {.text = NULL}},
    [WEIR_TYPE_NUMBER] = {read_number, sizeof(double), true, {.number = NAN}},
    [WEIR_TYPE_SHARE] = {read_share, sizeof(double), true, {.number = NAN}},
    [WEIR_TYPE_COUNT] = {read_count, sizeof(int64_t), false, {.count = 0}},
    [WEIR_TYPE_SIZE] = {read_size, sizeof(size_t), false, {.size = 0}},
    [WEIR_TYPE_SPAN] = {read_span, sizeof(weir_span), true, {.span = {0}}},
    [WEIR_TYPE_WINDOWS] = {read_windows,
                           sizeof(weir_window_list),
                           false,
                           {.windows = {.count = 0}}},
    [WEIR_TYPE_BUDGET] = {read_budget, sizeof(weir_allowance), true, {.budget = {0}}},
};

static bool read_value(const weir_option_info *option, const char *word, value *out,
                       weir_error *error)
{
    *out = types[option->type].none;
    if (!word || (types[option->type].takes_none && !option->fallback && !strcasecmp(word, "none")))
        return true;
    if (!word[0])
        return weir_fail(error, WEIR_BAD_USAGE, "the value is empty");
    if (types[option->type].read(option, word, out, error))
        return true;
    error->status = WEIR_BAD_USAGE;
    return false;
}

bool weir_option_check(const weir_option_info *option, const char *word, weir_error *error)
{
    value unused;
    return read_value(option, word, &unused, error);
}

void weir_options_resolve(weir_options *options)
{
    WEIR_EACH_OPTION (option) {
        weir_strings *words = &options->given[weir_option_id_of(option)].words;
        char *member = (char *)options + option->offset;
        if (option->type == WEIR_TYPE_LIST) {
            memcpy(member, words, sizeof *words);
            continue;
        }
        if (option->type == WEIR_TYPE_WORD && words->count)
            for (char *c = words->items[0]; *c; c++)
                *c = (char)tolower((unsigned char)*c);
        value read;
        weir_error never;
        read_value(option, words->count ? words->items[0] : option->fallback, &read, &never);
        memcpy(member, &read, types[option->type].size);
    }
}
