/* Times and spans. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/* Microseconds: since the epoch for a moment, or a length. */
typedef int64_t weir_time;

#define WEIR_NO_TIME INT64_MIN
#define WEIR_END_OF_TIME INT64_MAX
#define WEIR_MILLISECOND INT64_C(1000)
#define WEIR_SECOND INT64_C(1000000)
#define WEIR_HOUR (3600 * WEIR_SECOND)
#define WEIR_DAY (24 * WEIR_HOUR)

/* The years 0 to 9999, which RFC 3339 can write. No sum of a few such times overflows. */
static inline bool weir_time_is_in_range(weir_time time)
{
    return time >= -62167219200 * WEIR_SECOND && time < 253402300800 * WEIR_SECOND;
}

/* A duration or a count of events. A zeroed span is "none". */
typedef struct {
    int64_t length; /* microseconds, or events */
    bool in_events;
} weir_span;

#define WEIR_TIME_SIZE 40 /* holds a formatted time or span, with its NUL */

weir_time weir_wall_clock(void);
weir_time weir_steady_clock(void);

/* Reads RFC 3339 and its kin, or a number of seconds, milli-, micro- or nanoseconds. */
bool weir_time_parse(weir_text text, weir_time *time, weir_error *error);

/* Reads a number of any of those units, which its size tells. */
bool weir_time_of_number(double number, weir_time *time, weir_error *error);

/* Writes RFC 3339 in UTC, and returns `out`. */
const char *weir_time_format(weir_time time, char out[WEIR_TIME_SIZE]);

/* Reads "90s", "15m", "1h", "30d" or "5000ev". */
bool weir_span_parse(weir_text text, weir_span *span, weir_error *error);

/* Writes the span in its largest whole unit, and returns `out`. */
const char *weir_span_format(weir_span span, char out[WEIR_TIME_SIZE]);
