/*
 * How many arrivals are still to come in a period: a shape over its slots, learned from earlier
 * periods, times a level, learned from the last few slots. So a daily cycle is the shape of a
 * day's budget, and the moving level of an hour's.
 *
 * A place in time is counted in periods: 7.25 is a quarter into period 7.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define WEIR_PACE_SLOTS 32

typedef struct {
    /* What is saved. Places are in slots. */
    union {
        struct {
            double clock;     /* a place that three arrivals in a row have reached */
            double recent[2]; /* the places of the last two */
            double since;     /* where counting began */
        };
        double places[4];
    };
    union {
        struct {
            double stragglers;              /* arrivals in a row that were far behind the clock */
            double arrivals;                /* in recent slots, fading */
            double exposure;                /* the shape's sum over the same slots */
            double periods;                 /* behind `usual`, fading */
            double counts[WEIR_PACE_SLOTS]; /* in the clock's period */
            double usual[WEIR_PACE_SLOTS];  /* each slot's share of earlier periods, summed */
        };
        double sums[4 + 2 * WEIR_PACE_SLOTS];
    };
    /* What follows from it: the share of a period's arrivals from each slot on. */
    double ahead[WEIR_PACE_SLOTS + 1];
} weir_pace;

void weir_pace_start(weir_pace *pace);

/* Counts an arrival. Returns the periods that this shows to have passed: mostly 0, at most 1. */
double weir_pace_see(weir_pace *pace, double place);

/* The arrivals to expect after a place, in its period. */
double weir_pace_ahead(const weir_pace *pace, double place);

json_t *weir_pace_save(const weir_pace *pace);
bool weir_pace_load(weir_pace *pace, const json_t *saved);
