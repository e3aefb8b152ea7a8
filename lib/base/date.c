/*
 * A date is three parts in an order that its writer does not state. Each order that the parts
 * allow is tried, and the date is read only if all that give a real day give the same one:
 *
 *     2026/01/31   31 Jan 2026   1/31/2026   5/5/2026     one day each
 *     1/2/2026                                            refused, with both readings
 *
 * With dots the day comes before the month, as in the countries that write them.
 */
#include "base/date.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#include <endian.h>
#include <strings.h>

#define MINUTE (60 * WEIR_SECOND)

typedef struct {
    const char *at;
    const char *end;
} cursor;

typedef struct {
    unsigned year, month, day;
} date;

/* A number, or a month's name, which has width 0. */
typedef struct {
    unsigned value;
    unsigned width;
} part;

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

static inline bool exists(date d)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (d.year < 1 || d.month < 1 || d.month > 12 || d.day < 1)
        return false;
    return d.day <= lengths[d.month - 1] ||
           (d.month == 2 && d.day == 29 && d.year % (d.year % 100 ? 4 : 400) == 0);
}

static inline weir_time midnight(date d)
{
    /* Years are counted from March, so that a leap day is a year's last. */
    static const uint16_t since_march[] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
    const int64_t epoch = 719469;
    unsigned year = d.year - (d.month <= 2);
    unsigned days = year * 365 + year / 4 - year / 100 + year / 400 + since_march[d.month - 1];
    return (days + d.day - epoch) * WEIR_DAY;
}

static inline bool accept(cursor *c, char byte)
{
    bool found = c->at < c->end && *c->at == byte;
    c->at += found;
    return found;
}

static inline bool at_digit(const cursor *c)
{
    return c->at < c->end && weir_is_digit(*c->at);
}

/* Digits past the microsecond are dropped. */
static inline weir_time read_fraction(cursor *c)
{
    static const weir_time worth[] = {0, 100000, 10000, 1000, 100, 10, 1};
    weir_time digits = 0;
    size_t count = 0;
    for (; at_digit(c); c->at++) {
        if (count < 6) {
            digits = digits * 10 + (*c->at - '0');
            count++;
        }
    }
    return digits * worth[count];
}

/*
 * If eight bytes have the `shape`, in which 0 stands for a digit, gives in each byte the number
 * that it makes with the next.
 */
static inline bool match_eight(const char *text, const char *shape, uint64_t *pairs)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t bytes;
    uint64_t wanted;
    memcpy(&bytes, text, sizeof bytes);
    memcpy(&wanted, shape, sizeof wanted);
    uint64_t digits = le64toh(bytes ^ wanted);
    uint64_t marks = ((le64toh(wanted) >> 3) & ones) * 0xff; /* '-' and ':' have bit 3; '0' not */
    *pairs = digits * 10 + (digits >> 8);
    return !((digits & marks) | ((digits | (digits + 6 * ones)) & 0xf0 * ones));
}

static inline unsigned byte_at(uint64_t bytes, int index)
{
    return (unsigned)(bytes >> 8 * index) & 0xff;
}

/* Seconds since the epoch have ten digits from 2001 to 2286. */
bool weir_epoch_parse_usual(weir_text text, weir_time *time)
{
    const char *s = text.data;
    uint64_t head;
    uint64_t tail;
    if (text.size < 10 || text.size > 17 || (text.size > 10 && s[10] != '.') ||
        !match_eight(s, "00000000", &head) || !match_eight(s + 2, "00000000", &tail))
        return false;
    weir_time first = byte_at(head, 0) * 10000 + byte_at(head, 2) * 100 + byte_at(head, 4);
    weir_time seconds = first * 10000 + (byte_at(head, 6) * 100 + byte_at(tail, 6));
    cursor c = {s + 10, s + text.size};
    weir_time fraction = accept(&c, '.') ? read_fraction(&c) : 0;
    if (c.at != c.end)
        return false;
    *time = seconds * WEIR_SECOND + fraction;
    return true;
}

bool weir_date_parse_usual(weir_text text, weir_time *time)
{
    const char *s = text.data;
    uint64_t head;
    uint64_t tail;
    uint64_t clock;
    if (text.size < 19 || !match_eight(s, "0000-00-", &head) ||
        !match_eight(s + 2, "00-00-00", &tail) || (s[10] != 'T' && s[10] != ' ') ||
        !match_eight(s + 11, "00:00:00", &clock))
        return false;
    date d = {byte_at(head, 0) * 100 + byte_at(head, 2), byte_at(tail, 3), byte_at(tail, 6)};
    unsigned hour = byte_at(clock, 0);
    unsigned minute = byte_at(clock, 3);
    unsigned second = byte_at(clock, 6);

    cursor c = {s + 19, s + text.size};
    weir_time fraction = accept(&c, '.') ? read_fraction(&c) : 0;
    if (!accept(&c, 'Z') && c.end - c.at == 6 && memcmp(c.at, "+00:00", 6) == 0)
        c.at = c.end;
    if (c.at != c.end || !exists(d) || hour > 23 || minute > 59 || second > 59)
        return false;
    *time = midnight(d) + (hour * 3600 + minute * 60 + second) * WEIR_SECOND + fraction;
    return true;
}

static bool accept_text(cursor *c, const char *string)
{
    size_t size = strlen(string);
    bool found = (size_t)(c->end - c->at) >= size && strncasecmp(c->at, string, size) == 0;
    c->at += found ? size : 0;
    return found;
}

/* Also the no-break spaces that some programs put before AM and PM. */
static void skip_spaces(cursor *c)
{
    while (accept(c, ' ') || accept_text(c, "\xc2\xa0") || accept_text(c, "\xe2\x80\xaf"))
        ;
}

static part read_number(cursor *c, unsigned widest)
{
    part number = {0};
    for (; number.width < widest && at_digit(c); number.width++)
        number.value = number.value * 10 + (unsigned)(*c->at++ - '0');
    return number;
}

/* Takes three or more letters that begin one of the names. Returns its place from 1, or 0. */
static unsigned read_name(cursor *c, const char *const *names, unsigned count)
{
    size_t size = 0;
    while (c->at + size < c->end && (c->at[size] | ' ') >= 'a' && (c->at[size] | ' ') <= 'z')
        size++;
    for (unsigned i = 0; size >= 3 && i < count; i++) {
        if (strncasecmp(c->at, names[i], size) == 0) {
            c->at += size;
            return i + 1;
        }
    }
    return 0;
}

/* Reads "31.01.2026", "Sat, 31 Jan 2026", "Jan 31, 2026", "20260131" and the like. */
static bool read_parts(cursor *c, part parts[3], bool *dotted)
{
    if (read_name(c, weekdays, WEIR_COUNT(weekdays)))
        accept(c, ',');
    skip_spaces(c);
    cursor ahead = *c;
    part packed = read_number(&ahead, 8);
    if (packed.width == 8) {
        parts[0] = (part){packed.value / 10000, 4};
        parts[1] = (part){packed.value / 100 % 100, 2};
        parts[2] = (part){packed.value % 100, 2};
        *c = ahead;
        return true;
    }
    for (int i = 0; i < 3; i++) {
        if (i > 0 && !accept(c, '-') && !accept(c, '/') && !accept(c, ','))
            *dotted |= accept(c, '.');
        skip_spaces(c);
        parts[i] = read_number(c, 4);
        if (!parts[i].width)
            parts[i].value = read_name(c, months, WEIR_COUNT(months));
        if (at_digit(c) ? parts[i].width : !parts[i].width && !parts[i].value)
            return false;
    }
    return true;
}

/* Adds the day that this order gives, if it is real and new. Returns the new count. */
static size_t add_reading(part year, part month, part day, weir_time *days, size_t count)
{
    if ((year.width != 2 && year.width != 4) || month.width > 2 || !day.width || day.width > 2)
        return count;
    unsigned century = year.width == 4 ? 0 : year.value < 69 ? 2000 : 1900; /* as POSIX has it */
    date d = {century + year.value, month.value, day.value};
    if (!exists(d))
        return count;
    for (size_t i = 0; i < count; i++)
        if (days[i] == midnight(d))
            return count;
    days[count] = midnight(d);
    return count + 1;
}

static size_t list_readings(const part parts[3], bool dotted, weir_time days[3])
{
    size_t count = add_reading(parts[2], parts[1], parts[0], days, 0);
    if (!dotted || !parts[0].width)
        count = add_reading(parts[2], parts[0], parts[1], days, count);
    if (parts[0].width == 4 || (!dotted && parts[1].width == 2))
        count = add_reading(parts[0], parts[1], parts[2], days, count);
    return count;
}

/* Reads "14:05", "2:05:09.5 PM", "2 pm" or "140509". */
static bool read_clock(cursor *c, weir_time *time)
{
    part hour = read_number(c, 2);
    accept(c, ':');
    part minute = read_number(c, 2);
    accept(c, ':');
    part second = read_number(c, 2);
    weir_time fraction = second.width && (accept(c, '.') || accept(c, ',')) ? read_fraction(c) : 0;
    if (minute.width == 1 || second.width == 1 || !weir_is_digit(c->at[-1]))
        return false;

    skip_spaces(c);
    bool pm = accept_text(c, "pm") || accept_text(c, "p.m.");
    if (pm || accept_text(c, "am") || accept_text(c, "a.m.")) {
        if (hour.value > 12)
            return false;
        hour.value = hour.value % 12 + (pm ? 12 : 0);
    } else if (!minute.width) {
        return false;
    }
    *time = (hour.value * 60 + minute.value) * MINUTE + second.value * WEIR_SECOND + fraction;
    /* A leap second is the 60th, and 24:00 ends a day. */
    return minute.value < 60 && second.value <= 60 && (hour.value < 24 || *time == WEIR_DAY);
}

static bool accept_utc(cursor *c)
{
    skip_spaces(c);
    return accept_text(c, "z") || accept_text(c, "utc") || accept_text(c, "gmt");
}

/* Reads "Z", "UTC", "+01:00", "-0500", "GMT+2", "+0000 UTC" or nothing. */
static bool read_zone(cursor *c, weir_time *offset)
{
    accept_utc(c);
    bool west = accept(c, '-');
    if (!west && !accept(c, '+'))
        return true;
    part hours = read_number(c, 2);
    bool colon = accept(c, ':');
    part minutes = read_number(c, 2);
    *offset = (hours.value * 60 + minutes.value) * (west ? -MINUTE : MINUTE);
    accept_utc(c);
    return hours.width && hours.value < 24 && minutes.value < 60 &&
           (minutes.width == 2 || (!minutes.width && !colon));
}

static bool refuse(weir_text text, const char *why, weir_error *error)
{
    char shown[WEIR_EXCERPT_SIZE];
    return weir_fail(error, WEIR_BAD_RECORD, "\"%s\" %s", weir_utf8_excerpt(text, shown), why);
}

static bool refuse_readings(weir_text text, const weir_time days[2], weir_error *error)
{
    char shown[WEIR_EXCERPT_SIZE];
    char first[WEIR_TIME_SIZE];
    char second[WEIR_TIME_SIZE];
    return weir_fail(error, WEIR_BAD_RECORD,
                     "\"%s\" could be %.10s or %.10s; write dates with the year first",
                     weir_utf8_excerpt(text, shown), weir_time_format(days[0], first),
                     weir_time_format(days[1], second));
}

bool weir_date_parse(weir_text text, weir_time *time, weir_error *error)
{
    cursor c = {text.data, text.data + text.size};
    part parts[3];
    bool dotted = false;
    if (!read_parts(&c, parts, &dotted))
        return refuse(text, "is neither a date, as in 2026-01-31T14:05:00Z, nor an epoch number",
                      error);
    weir_time days[3];
    size_t readings = list_readings(parts, dotted, days);
    if (readings == 0)
        return refuse(text, "is no day of the calendar; write dates as in 2026-01-31", error);
    if (readings > 1)
        return refuse_readings(text, days, error);

    if (!accept_text(&c, "t"))
        accept(&c, ',');
    skip_spaces(&c);
    weir_time clock = 0;
    weir_time offset = 0;
    if (at_digit(&c) && !read_clock(&c, &clock))
        return refuse(text, "has no valid time of day, as in 14:05:00", error);
    if (!read_zone(&c, &offset) || c.at != c.end)
        return refuse(text, "does not end in a zone such as Z, UTC or +01:00", error);
    *time = days[0] + clock - offset;
    return true;
}
