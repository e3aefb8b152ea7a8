/* One lane of history in order of score. It is sorted once; a fold only passes over some rows. */
#pragma once

#include "history/history.h"
#include "learner/strata.h"

typedef struct {
    uint64_t rank; /* rises with the score, and is equal for ties */
    double base;
    double saving; /* what flagging it saved over passing it, given its label */
    uint32_t row;
    unsigned fold : 8;
    unsigned segment : 11; /* slots in the strata */
    unsigned model : 6;
    unsigned side : 1;
    unsigned positive : 1;
} weir_example;

typedef struct {
    const weir_history *history;
    size_t lane;
    const weir_settings *settings;
    weir_example *items; /* bases never fall along them */
    size_t count;
    weir_strata strata;
} weir_examples;

/* The history outlives them, and does not change. */
weir_examples *weir_examples_new(const weir_history *history, size_t lane);
void weir_examples_free(weir_examples *examples);

static inline double weir_example_weight(const weir_examples *examples, const weir_example *item)
{
    return examples->history->weights[item->side];
}

/* The score that ranks it: its own, or its base if the class weight varies. */
double weir_example_score(const weir_examples *examples, const weir_example *item);
