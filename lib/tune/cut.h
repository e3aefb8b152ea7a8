/* The one best cut through score bins. */
#pragma once

#include "policy/settings.h"

/* A bin, or a run of tied scores. */
typedef struct {
    double edge; /* its lowest base */
    double negatives, positives;
    double savings; /* what flagging all of it saves over passing all of it */
} weir_band;

typedef struct {
    double base; /* flag from here: -inf is all, and +inf none */
    double savings, recall, precision;
    bool meets; /* the goal's constraints; if no cut does, this one comes closest */
} weir_cutoff;

/*
 * The edges must rise. Of equally good cuts it takes the one that flags least. Unless `priced`, the
 * objective "cost" means the best precision at a least recall, or else the best recall.
 */
weir_cutoff weir_best_cut(const weir_band *bands, size_t count, weir_goal goal, bool priced);

/* Whether a goal can be met only by a cut, and not by deciding each event on its costs. */
bool weir_goal_needs_cut(weir_goal goal, bool priced);
