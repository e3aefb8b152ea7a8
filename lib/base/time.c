#include "base/time.h"

#include "base/date.h"
#include "base/digits.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

/* Sums of a time and a few spans stay far from overflow. */
#define LONGEST_SPAN (36500 * WEIR_DAY)

/* An epoch number is in the largest unit that puts it before the year 5138. */
#define MOST_SECONDS INT64_C(100000000000)
#define MOST_MILLISECONDS (1000 * MOST_SECONDS)
#define MOST_MICROSECONDS (1000 * MOST_MILLISECONDS)

static weir_time read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WEIR_SECOND + now.tv_nsec / 1000;
}

weir_time weir_wall_clock(void)
{
    return read_clock(CLOCK_REALTIME);
}

weir_time weir_steady_clock(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static weir_time of_whole(uint64_t whole)
{
    if (whole < MOST_SECONDS)
        return (weir_time)whole * WEIR_SECOND;
    if (whole < MOST_MILLISECONDS)
        return (weir_time)whole * WEIR_MILLISECOND;
    return (weir_time)(whole < MOST_MICROSECONDS ? whole : whole / 1000);
}

static bool check_range(weir_time time, weir_error *error)
{
    return weir_time_is_in_range(time) ||
           weir_fail(error, WEIR_BAD_RECORD, "it falls outside the years 0 to 9999");
}

bool weir_time_of_number(double number, weir_time *time, weir_error *error)
{
    double size = fabs(number);
    if (!(size < 1e19))
        return weir_fail(error, WEIR_BAD_RECORD, "%g is too large even for epoch nanoseconds",
                         number);
    uint64_t whole = (uint64_t)size;
    double unit = whole < MOST_SECONDS ? 1e6 : whole < MOST_MILLISECONDS ? 1e3 : 1;
    *time = of_whole(whole) + (weir_time)((size - (double)whole) * unit + 0.5);
    if (number < 0)
        *time = -*time;
    return check_range(*time, error);
}

/* The last `count` bytes before `end`, from 1 to 6, as microseconds. Reads 8 bytes. */
static inline bool read_decimals(const char *end, size_t count, weir_time *fraction)
{
    const uint64_t zeros = '0' * WEIR_EACH_BYTE;
    uint64_t word = ((weir_load_word(end - 8) ^ zeros) >> (64 - 8 * count) << 16) ^ zeros;
    *fraction = (weir_time)weir_word_value(word);
    return weir_are_digits(word);
}

/*
 * Reads plain digits, or seconds with up to six decimals, as integers: that is quick, and
 * nanoseconds are past a double's precision.
 */
static inline bool read_epoch(weir_text text, weir_time *time)
{
    if (text.size < 8 || text.size > 19 || !weir_are_digits(weir_load_word(text.data)))
        return false;
    const char *at = text.data + 8;
    const char *end = text.data + text.size;
    uint64_t whole = weir_eight_digits(text.data, 8);
    for (; at < end && weir_is_digit(*at); at++)
        whole = whole * 10 + (uint64_t)(*at - '0');
    weir_time fraction = 0;
    size_t decimals = (size_t)(end - at) - 1;
    if (at < end && (*at != '.' || decimals - 1 >= 6 || whole >= MOST_SECONDS ||
                     !read_decimals(end, decimals, &fraction)))
        return false;
    *time = of_whole(whole) + fraction;
    return true;
}

__attribute__((noinline)) static bool parse_any(weir_text text, weir_time *time, weir_error *error)
{
    if (weir_epoch_parse_usual(text, time) || weir_date_parse_usual(text, time))
        return check_range(*time, error);
    text = weir_text_strip(text);
    if (read_epoch(text, time))
        return true;
    double number;
    if (weir_number_parse(text, &number))
        return weir_time_of_number(number, time, error);
    return weir_date_parse(text, time, error) && check_range(*time, error);
}

bool weir_time_parse(weir_text text, weir_time *time, weir_error *error)
{
    return read_epoch(text, time) || parse_any(text, time, error);
}

const char *weir_time_format(weir_time time, char out[WEIR_TIME_SIZE])
{
    time_t seconds = time / WEIR_SECOND - (time % WEIR_SECOND < 0);
    int fraction = (int)((time % WEIR_SECOND + WEIR_SECOND) % WEIR_SECOND);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    size_t size = (size_t)snprintf(out, WEIR_TIME_SIZE, "%04d", parts.tm_year + 1900);
    size += strftime(out + size, WEIR_TIME_SIZE - size, "-%m-%dT%H:%M:%SZ", &parts);
    if (fraction % 1000)
        (void)snprintf(out + size - 1, WEIR_TIME_SIZE - size, ".%06dZ", fraction);
    else if (fraction)
        (void)snprintf(out + size - 1, WEIR_TIME_SIZE - size, ".%03dZ", fraction / 1000);
    return out;
}

/* Largest first. */
static const struct {
    const char *name;
    weir_span span;
} units[] = {
    {"d", {WEIR_DAY, false}},
    {"h", {WEIR_HOUR, false}},
    {"m", {60 * WEIR_SECOND, false}},
    {"s", {WEIR_SECOND, false}},
    {"ms", {WEIR_MILLISECOND, false}},
    {"us", {1, false}},
    {"ev", {1, true}},
};

bool weir_span_parse(weir_text text, weir_span *span, weir_error *error)
{
    char shown[WEIR_EXCERPT_SIZE];
    weir_utf8_excerpt(text, shown);
    text = weir_text_strip(text);
    size_t split = text.size;
    while (split && !weir_is_digit(text.data[split - 1]))
        split--;
    weir_text unit = weir_text_strip((weir_text){text.data + split, text.size - split});
    size_t i = 0;
    while (i < WEIR_COUNT(units) && !weir_text_equal(unit, weir_text_of(units[i].name)))
        i++;

    double count;
    bool counted = weir_number_parse((weir_text){text.data, split}, &count);
    if (counted && unit.size == 0)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "\"%s\" needs a unit: s, m, h or d for a duration, or ev for events",
                         shown);
    if (!counted || i == WEIR_COUNT(units))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "\"%s\" is not a span, such as 90s, 15m, 1h, 30d or 5000ev", shown);
    double length = count * (double)units[i].span.length;
    if (length < 1)
        return weir_fail(error, WEIR_BAD_USAGE, "\"%s\" is too short: a span is more than 0",
                         shown);
    if (length > (double)LONGEST_SPAN)
        return weir_fail(error, WEIR_BAD_USAGE, "\"%s\" is too long for a span", shown);
    if (units[i].span.in_events && length != floor(length))
        return weir_fail(error, WEIR_BAD_USAGE, "\"%s\" is not a whole number of events", shown);
    *span = (weir_span){llround(length), units[i].span.in_events};
    return true;
}

const char *weir_span_format(weir_span span, char out[WEIR_TIME_SIZE])
{
    size_t i = 0;
    while (units[i].span.in_events != span.in_events || span.length % units[i].span.length)
        i++;
    (void)snprintf(out, WEIR_TIME_SIZE, "%" PRId64 "%s", span.length / units[i].span.length,
                   units[i].name);
    return out;
}
