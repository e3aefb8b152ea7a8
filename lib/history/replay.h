/* Runs history through the filter's deciders and learner, and prices the decisions by the truth. */
#pragma once

#include "history/feedback.h"

/*
 * The rows must be in order of time. Returns the figures that docs/tune.md lists, which the caller
 * frees. To the array `steps` it adds about 100 such figures so far, each with its `time`, its
 * count of `events`, and the `threshold` then in force for a typical event.
 */
json_t *weir_replay(weir_history *history, weir_world world, json_t *steps);
