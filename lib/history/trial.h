/* Cross-validates each way of deciding on one lane of history. */
#pragma once

#include "history/outcomes.h"
#include "history/quality.h"
#include "history/train.h"

typedef enum {
    WEIR_METHOD_DEFAULT, /* the score as given, cut at 0.5 */
    WEIR_METHOD_COST,
    WEIR_METHOD_THRESHOLD,
    WEIR_METHOD_CALIBRATE,
    WEIR_METHOD_COUNT /* also "none" */
} weir_method;

extern const char *const weir_method_names[WEIR_METHOD_COUNT];

/* Over the folds in which a figure is defined; NaN if there are none. The sd is the population's.
 */
typedef struct {
    double mean, sd;
} weir_spread;

typedef struct {
    bool tried;    /* raw scores rule out two methods, and having no costs one */
    bool eligible; /* only the fitted methods heed a least recall or precision */
    weir_spread measures[WEIR_MEASURE_COUNT];
    weir_spread threshold;
} weir_showing;

typedef struct {
    weir_spread auc, average_precision, brier;
    weir_bias bias;
    weir_showing methods[WEIR_METHOD_COUNT];
    weir_measure aim; /* what the goal makes best */
    weir_method best;

    /* These are of all rows. */
    weir_cutoff cut;
    double cut_score; /* the lowest that the cut flags; NaN if it flags none */
    weir_outcomes cut_outcomes;
} weir_trial;

weir_trial weir_trial_run(const weir_examples *examples, weir_folds folds);

/* Whether two figures differ by less than the larger of their sds. */
bool weir_spreads_overlap(weir_spread a, weir_spread b);

/* The settings under which a method's policy decides. */
weir_settings weir_method_settings(weir_method method, const weir_settings *settings);

/* A method's policy, fitted on all examples. The caller frees it. */
weir_policy *weir_method_policy(weir_method method, const weir_examples *examples);
