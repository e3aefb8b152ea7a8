/* Finds the moment at which a stream's rates changed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How a cohort's positives compare with what a curve expects. */
typedef struct {
    double excess;   /* those reported, less those expected */
    double variance; /* of that, if events were independent */
    double slope;    /* how many more are expected for each logit that the curve is raised */
} weir_surprise;

typedef struct {
    size_t first; /* cohort after it */
    double share; /* of the evidence that came after it */
} weir_change;

static inline void weir_surprise_add(weir_surprise *sum, weir_surprise more)
{
    sum->excess += more.excess;
    sum->variance += more.variance;
    sum->slope += more.slope;
}

/* Takes cohorts from the oldest. Returns false if no change is both evident and large. */
bool weir_find_change(const weir_surprise *cohorts, size_t count, weir_change *change);
