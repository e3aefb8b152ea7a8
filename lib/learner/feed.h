/* What one side's labels have been like. Positions are in the horizon's unit. */
#pragma once

#include "ledger/join.h"
#include "tune/delay.h"

/* Arrivals are counted in slots, this many to a horizon, for two horizons. */
#define WEIR_FEED_SLOTS 128

/* Fewer labels than this say too little of their delays, or of their absence. */
#define WEIR_FEW_LABELS 20

#define WEIR_OUTAGES 8

/* An outage that has lost less than this share only delayed its labels. */
#define WEIR_MADE_UP 0.25

/* A spell in which the feed was starved. */
typedef struct {
    int64_t from, to;
    int64_t first_event; /* those before it had brought nearly all their labels by then */
    double lost;         /* the share of the labels due in it that has not come since */
    double labels;       /* the feed's count at `from` */
    bool closed;         /* `lost` is final */
} weir_outage;

/* Plain data. */
typedef struct {
    int64_t horizon;
    bool by_time; /* that is its unit */
    int64_t slot_width;

    double matured;        /* events that have reached the horizon, fading with age */
    weir_delays delays[2]; /* of their negatives and positives */
    weir_delays early;     /* of all labels, until those have enough */

    int64_t newest;    /* label; WEIR_DAWN if there is none */
    int64_t usual_gap; /* the longest recent wait between labels, as between nightly batches */
    int64_t slot;      /* of the newest label */
    int64_t slot_end;
    double labels;
    double arrivals[2 * WEIR_FEED_SLOTS];

    bool starved;                      /* far fewer labels come than are due */
    int64_t trusted_from;              /* events before this may have lost their labels */
    weir_outage outages[WEIR_OUTAGES]; /* from the newest; one that never was has lost nothing */
} weir_feed;

weir_feed weir_feed_start(weir_span horizon);

/* If the clock has just started, all labels so far came `now`. */
void weir_feed_follow_clock(weir_feed *feed, weir_time now);

/* An event has got its first label. */
void weir_feed_label(weir_feed *feed, const weir_pending *event, int64_t now);

/* The event at `position` has reached the horizon. */
void weir_feed_mature(weir_feed *feed, const weir_pending *event, int64_t position);

/* Starts an outage, in which `came` labels have come so far. `reported` is F(age). */
void weir_feed_starve(weir_feed *feed, int64_t from, double came, const weir_delay_curve *reported);

/* Whether events from `oldest` to `newest` have had their labels as usual, as far as is known. */
bool weir_feed_is_trusted(const weir_feed *feed, int64_t oldest, int64_t newest);

/* Whether the label of the event at `position` may well have been lost in an outage. */
bool weir_feed_went_unheard(const weir_feed *feed, int64_t position);

/* The share of that event's chance of a report which outages have taken. */
double weir_feed_lost(const weir_feed *feed, int64_t position, const weir_delay_curve *reported);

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
