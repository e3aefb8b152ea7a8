/*
 * Where many events share one time, as with bare dates or batch jobs, the clock stands still and
 * cannot pace a budget. Then the count of events so far, set against that under earlier stamps,
 * tells how far the day or the batch has got.
 */
#pragma once

#include "base/time.h"

#include <jansson.h>

/* Zeroed, it has seen no event. */
typedef struct {
    weir_time stamp; /* the last time that a long run of events shared */
    weir_time last;  /* the last event's */
    union {
        struct {
            double run;     /* events in a row at `last` */
            double count;   /* events at `stamp` */
            double others;  /* and at other times, since it was reached */
            double usual;   /* of `count` under earlier stamps; 0 unless times are coarse */
            double spread;  /* its usual error */
            double gaps[2]; /* the last two between stamps */
        };
        double sums[7];
    };
} weir_stamps;

void weir_stamps_see(weir_stamps *stamps, weir_time time);

/* How long after its time the last event probably came, if that is less than `limit`. */
double weir_stamps_lag(const weir_stamps *stamps, double limit);

/* Whether all events have had one bare date, so that nothing says how many a day brings. */
bool weir_stamps_on_first_date(const weir_stamps *stamps);

json_t *weir_stamps_save(const weir_stamps *stamps);
bool weir_stamps_load(weir_stamps *stamps, const json_t *saved);
