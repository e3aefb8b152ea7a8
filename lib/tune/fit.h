/* From counts in score bins to a smooth curve, and the doubt in it. */
#pragma once

#include "policy/policy.h"

typedef struct {
    double base;      /* the mean of its events */
    double events;    /* whatever is known of them */
    double exposure;  /* how many of them could have been reported as positives by now */
    double positives; /* how many were */
} weir_bin;

typedef struct weir_fit weir_fit;

/*
 * Fits bins whose bases rise; there must be one at least. Unless scores are `raw`, the curve leans
 * on the bases where there is little exposure. The caller frees the result.
 */
weir_fit *weir_fit_new(const weir_bin *bins, size_t count, bool raw);

/* Fits a segment's bins as a departure from `pooled`, the rate of each over all segments. */
weir_fit *weir_fit_segment(const weir_bin *bins, size_t count, const double *pooled);

void weir_fit_free(weir_fit *fit);

bool weir_fit_is_raw(const weir_fit *fit);

/* For a segment: the log of how much likelier its counts are if it departs than if it does not. */
double weir_fit_support(const weir_fit *fit);

/* For a segment: keeps only this share of its departure. */
void weir_fit_shrink(weir_fit *fit, double share);

/* The chance of a positive in a bin. It need not rise. */
double weir_fit_rate(const weir_fit *fit, size_t bin);

/*
 * `slopes` holds how a figure changes with each bin's logit, and has room for one more number. It
 * is rewritten so that its dot product with itself is the variance that the fit's doubt gives the
 * figure, and that with another such array is their covariance.
 */
void weir_fit_doubt(const weir_fit *fit, double *slopes);

/* The rising curve. The caller frees its knots. */
weir_curve weir_fit_curve(const weir_fit *fit);

/* Likewise for a fit of either kind, given the curve of the pool from which it may depart. */
weir_curve weir_fit_segment_curve(const weir_fit *fit, const weir_curve *pooled);
