/*
 * Options that are each valid, but wrong together. What would mislead or lose records is refused.
 * What merely has no effect gets a warning, since one config may serve several uses.
 */
#pragma once

#include "engine/plan.h"
#include "options.h"

/* For the run or a shadow, whose options these are. */
bool weir_check_lane(const weir_options *options, const weir_lane *lane, weir_error *error);

bool weir_check_run(const weir_options *options, const weir_plan *plan, weir_error *error);
