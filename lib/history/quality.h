/* How good scores are, whatever is decided on them. A figure that is undefined is NaN. */
#pragma once

#include "history/examples.h"

typedef struct {
    double auc, average_precision;
    double brier; /* of the bases; raw scores have none */
} weir_quality;

/* Fills one for each fold. */
void weir_quality_by_fold(const weir_examples *examples, weir_quality folds[WEIR_MAX_FOLDS + 1]);

typedef struct {
    double expected, seen; /* positives: by the scores, and by the labels */
    double weight;         /* dividing the odds by this makes the two equal */
} weir_bias;

weir_bias weir_quality_bias(const weir_examples *examples);
