/* Fits policies to history, with the filter's own curve and cut. */
#pragma once

#include "history/examples.h"
#include "history/folds.h"
#include "tune/cut.h"

/* The examples that may be learned from when one fold is held out. */
typedef struct {
    const weir_examples *examples;
    weir_folds folds;
    unsigned held_out; /* or WEIR_NO_FOLD */
} weir_lesson;

/* Makes a policy for each weir_tuner, which the caller frees. A model with one class gets no rule.
 */
void weir_train(weir_lesson lesson, weir_policy *policies[2]);

/* The one best cut on all examples, whatever their models. It is exact, and never splits a tie. */
weir_cutoff weir_train_cut(const weir_examples *examples);

/*
 * The policy that follows the labels as closely as a rising curve can, or as a cut can if the goal
 * needs one. It is a yardstick, and would do worse on other events. The caller frees it.
 */
weir_policy *weir_train_hindsight(const weir_examples *examples);
