/* What one side's labels have been like. Positions are in the horizon's unit. */
#pragma once

#include "ledger/join.h"
#include "tune/delay.h"

/* Arrivals are counted in slots, this many to a horizon, for two horizons. */
#define WEIR_FEED_SLOTS 128

/* Fewer labels than this say too little of their delays, or of their absence. */
#define WEIR_FEW_LABELS 20

/* Plain data. */
typedef struct {
    int64_t horizon;
    int64_t slot_width;

    double matured;        /* events that have reached the horizon, fading with age */
    weir_delays delays[2]; /* of their negatives and positives */
    weir_delays early;     /* of all labels, until those have enough */

    int64_t newest;    /* label; WEIR_DAWN if there is none */
    int64_t usual_gap; /* the longest recent wait between labels, as between nightly batches */
    int64_t slot;      /* of the newest label */
    int64_t slot_end;
    double arrivals[2 * WEIR_FEED_SLOTS];

    bool starved;         /* far fewer labels come than are due */
    int64_t trusted_from; /* events before this may have lost their labels */
} weir_feed;

weir_feed weir_feed_start(int64_t horizon);

/* An event has got its first label. */
void weir_feed_label(weir_feed *feed, const weir_pending *event, int64_t now);

/* The event at `position` has reached the horizon. */
void weir_feed_mature(weir_feed *feed, const weir_pending *event, int64_t position);

/* Halves the weight of the past, if it can spare that. Call it once a horizon. */
void weir_feed_fade(weir_feed *feed);

/* Drops what has been measured of it, so that it is measured afresh. */
void weir_feed_forget(weir_feed *feed);

static inline double weir_feed_matured_labels(const weir_feed *feed)
{
    return feed->delays[0].total + feed->delays[1].total;
}

/* The labels that came after `*since`, which it first moves back to the start of a slot. */
double weir_feed_arrivals(const weir_feed *feed, int64_t *since);
