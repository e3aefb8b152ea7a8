/* Runs history through the filter's deciders and learner, and prices the decisions by the truth. */
#pragma once

#include "history/feedback.h"

/*
 * The rows must be in order of time. Returns what docs/tune.md lists, and under "steps" each
 * contestant's cost and recall, and the policy, as time went by. The caller frees it.
 */
json_t *weir_replay(weir_history *history, weir_world world);
