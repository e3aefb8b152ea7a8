/* How long labels take. An age or a delay is a share of the horizon. */
#pragma once

#include "base/time.h"

#include <jansson.h>

/* Eight to each halving of the horizon. The first holds all that is quicker than the second. */
#define WEIR_DELAY_BINS 160

/* A count of labels by their delay. */
typedef struct {
    double counts[WEIR_DELAY_BINS];
    double total;
} weir_delays;

/* What has been reported by the end of each bin. */
typedef struct {
    double shares[WEIR_DELAY_BINS];
} weir_delay_curve;

size_t weir_delay_bin(double delay);

/* The delay at which a bin ends. */
double weir_delay_end(size_t bin);

void weir_delays_add(weir_delays *delays, double delay);

/* Of the delays counted, so it rises to 1 unless there are none. */
weir_delay_curve weir_delay_curve_of(const weir_delays *delays);

weir_delay_curve weir_delay_curve_exponential(double median);

/* 0 up to age 0, and level from the horizon on. */
double weir_delay_share(const weir_delay_curve *curve, double age);

/* Pairs of an age, in seconds or events, and the share reported by then. The caller frees it. */
json_t *weir_delay_curve_to_json(const weir_delay_curve *curve, weir_span horizon);

/* Returns false unless `json` is such a list. The horizon need not be the one that it had. */
bool weir_delay_curve_from_json(weir_delay_curve *curve, const json_t *json, weir_span horizon);
