/* All that deciding needs to know of a record. */
#pragma once

#include "base/time.h"

typedef enum {
    WEIR_PASS,
    WEIR_FLAG,
    WEIR_UNDECIDED /* written as "error" */
} weir_decision;

typedef struct {
    double fp, fn, tp, tn;
} weir_costs;

typedef enum {
    WEIR_SCORE_PROBABILITY,
    WEIR_SCORE_LOGIT,
    WEIR_SCORE_RAW
} weir_score_kind;

typedef struct {
    uint64_t id;      /* a hash, or WEIR_NO_ID */
    weir_time time;   /* its own, or that of its arrival; WEIR_NO_TIME means "at the clock" */
    double score;     /* as given */
    double base;      /* what curves map from: the starting probability, or a raw score as given */
    weir_costs costs; /* all 0 if there are none */
    uint64_t segment; /* a hash of its name; 0 without --segment */
    uint64_t model;   /* likewise, for --model-field */
} weir_event;

/* Whether a finite score is on the scale. */
static inline bool weir_score_fits(weir_score_kind kind, double score)
{
    return kind != WEIR_SCORE_PROBABILITY || (score >= 0 && score <= 1);
}

/* The starting map: from a score, and the weight that positives had in training, to its base. */
double weir_base_of(weir_score_kind kind, double score, double class_weight);

/* The lowest score whose base is at least `base`: +inf if none is, -inf if no lowest exists. */
double weir_score_of(weir_score_kind kind, double base, double class_weight);

/* Likewise for any test that, once true of a score, is true of all higher ones. */
double weir_lowest_score(weir_score_kind kind, bool (*reaches)(double score, const void *context),
                         const void *context);
