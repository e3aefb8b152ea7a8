/*
 * A profile: the labels of one model, or of one stratum, summed by score bin and then fitted.
 *
 * There may be 100,000 cells, so each is read once, from the newest cohort back. Now and then the
 * sums so far are marked. The search for a change in the rates, and the fading of what came before
 * it, then need only a few dozen marks.
 */
#pragma once

#include "learner/cohort.h"
#include "tune/fit.h"

typedef struct {
    double exposure, positives;
    double reported; /* the exposure, times the share of its positives that are in */
    double weighted_exposure, weighted_positives, squared_weights;
} weir_evidence;

typedef struct {
    double bases, events;
    weir_evidence evidence;
} weir_bin_sums;

/* The evidence of the cohorts from `position` on, in the bins that had been met by then. */
typedef struct {
    int64_t position;
    size_t first, count; /* in `marked` */
} weir_mark;

typedef struct {
    const weir_scale *scale; /* for raw scores; NULL for probabilities */
    unsigned width;          /* of its bins, in those of the pool */
    uint16_t *places;        /* by bin: the place in `bins` of it, or of its nearest neighbour */
    uint16_t *numbers;       /* by place: the bin */
    weir_bin *bins;
    size_t count;

    /* These are in the order in which bins were met. Until sorted, so are `places`, from 1. */
    weir_bin_sums *sums;
    uint16_t *sorted; /* each one's place */
    weir_evidence *marked;
    weir_mark *marks; /* from the newest, back to the last change that was found */
    size_t capacity, marked_count, marked_capacity, mark_count, mark_capacity;
    bool unmarked; /* it has counted evidence since the last mark */

    double labels[2];   /* the negatives and positives that it can learn from */
    int64_t changed_at; /* in the cohorts' unit; older ones weigh only `faded` */
    double faded;
    weir_fit *fit;    /* NULL if it has nothing to learn from */
    double *rates;    /* by place: a model's by its fit, and a segment's by the pool */
    weir_curve curve; /* of a model with a fit */
    double distinct;  /* of a segment with a fit: the chance that it differs from the pool */
    double *odds;     /* likewise, by place: its odds over those of the pool */
} weir_profile;

weir_profile *weir_profile_new(const weir_scale *scale, unsigned width);
void weir_profile_free(weir_profile *profile);

static inline unsigned weir_profile_bin(const weir_profile *profile, const weir_cell *cell)
{
    const weir_scale *scale = profile->scale;
    unsigned bin = scale ? weir_scale_bin(scale, weir_cell_base(cell)) * weir_ranks_stride(scale)
                         : cell->key.bin;
    return profile->width == 1 ? bin : bin / WEIR_COARSE;
}

void weir_profile_open(weir_profile *profile, unsigned bin);

/* Finds or adds the sums of a cell's bin, until they are sorted. */
static inline weir_bin_sums *weir_profile_sums(weir_profile *profile, const weir_cell *cell)
{
    unsigned bin = weir_profile_bin(profile, cell);
    if (!profile->places[bin])
        weir_profile_open(profile, bin);
    return &profile->sums[profile->places[bin] - 1];
}

/* Says that all it has counted is from `position` on, and that the rest is older. */
void weir_profile_mark(weir_profile *profile, int64_t position);

/* Ends the counting, and fills in `bins` and `labels`. */
void weir_profile_sort(weir_profile *profile);

/* Fits a model, with what came before a change in its rates faded. Its last mark must be of all. */
void weir_profile_fit(weir_profile *profile);

/* The place of a cell in the sorted bins. */
static inline size_t weir_profile_place(const weir_profile *profile, const weir_cell *cell)
{
    return profile->places[weir_profile_bin(profile, cell)];
}

/* The lowest base of the bin at a place. */
double weir_profile_edge(const weir_profile *profile, size_t place);
