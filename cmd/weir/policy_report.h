/*
 * What `weir policy` prints. A `status` is that of store_sqlite/steering.h, and `current` is its
 * "policy": the one in force, as the statistics describe it, or null.
 */
#pragma once

#include "policy/policy.h"

/* A policy's line in the history. The caller frees it. */
json_t *weir_policy_summary(const weir_policy *policy, const json_t *current);

/* The status has a summary in place of each version. */
bool weir_print_history(json_t *status, bool as_json, weir_error *error);

bool weir_print_policy(const weir_policy *policy, const json_t *current, bool as_json,
                       weir_error *error);

/* What came of a pin, a freeze or a resume. */
bool weir_print_outcome(const json_t *status, bool obeyed, bool as_json, weir_error *error);
