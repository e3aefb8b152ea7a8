/*
 * How many recent values were above a given one. The values are kept as marks, of which the
 * highest stand for one value each and the lower for ever more, so the error is a few percent of
 * the answer on any scale. A value that recurs keeps a mark of its own, so ties are seen as ties.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define WEIR_RANKING_MARKS 160

/* Zeroed, it is empty. */
typedef struct {
    size_t count;
    double values[WEIR_RANKING_MARKS];    /* falling */
    double above[WEIR_RANKING_MARKS + 1]; /* the weight of the marks before each; last, of all */
} weir_ranking;

/* Adds a finite value, and returns the weight that is strictly above it. */
double weir_ranking_add(weir_ranking *ranking, double value);

/* Multiplies every weight. */
void weir_ranking_fade(weir_ranking *ranking, double factor);

/* The lowest mark with at most `weight` above it; NaN if that holds of any value at all. */
double weir_ranking_at(const weir_ranking *ranking, double weight);

static inline double weir_ranking_total(const weir_ranking *ranking)
{
    return ranking->above[ranking->count];
}

json_t *weir_ranking_save(const weir_ranking *ranking);
bool weir_ranking_load(weir_ranking *ranking, const json_t *saved);
