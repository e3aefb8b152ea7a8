/* How far the labels of each slice can be believed, side by side. */
#pragma once

#include "learner/lane.h"

/* What silence on a side turns out to mean. */
typedef enum {
    WEIR_SIDE_UNTRIED, /* nothing yet: none of it has reached the horizon */
    WEIR_SIDE_ACQUITS, /* a negative, in the end */
    WEIR_SIDE_SAMPLED, /* nothing, but the labelled are a fair sample, or nearly all */
    WEIR_SIDE_BLIND    /* nothing, and the labelled are not known to be fair */
} weir_side_kind;

typedef struct {
    weir_side_kind kind;
    bool timed;                   /* its delays are known */
    bool measured;                /* and from its own matured events */
    double coverage;              /* the share that is labelled at maturity */
    weir_delay_curve reported[2]; /* of the negatives and positives that ever are */
    double left_out;              /* recent events with no exposure at all */
    double used;                  /* and the others */
} weir_side;

/* A cell's exposure is the sum of its events and labels, each times one of these. */
typedef struct {
    double events, negatives, positives;
} weir_exposure;

typedef struct {
    const weir_slice *slice;
    size_t level;
    double age;                /* of its middle, as a share of the horizon */
    bool mature;               /* all of it */
    bool recent;               /* inside the retune window */
    weir_exposure exposure[2]; /* by side; all 0 if its labels are left out */
} weir_cohort;

typedef struct {
    weir_side sides[2];
    weir_cohort *cohorts; /* from the oldest */
    size_t count;
} weir_cohorts;

/* The caller frees `cohorts`. They are valid until the lane folds another entry. */
void weir_cohorts_judge(weir_cohorts *all, const weir_learner_lane *lane,
                        const weir_timeline *timeline);

static inline double weir_exposure_of(const weir_exposure *by, const weir_cell *cell)
{
    return by->events * cell->events + by->negatives * cell->labels[0] +
           by->positives * cell->labels[1];
}

static inline bool weir_exposure_counts(const weir_exposure *by)
{
    return by->events > 0 || by->positives > 0;
}
