/*
 * A policy with all that it needs to run, as JSON:
 *
 *   {"format": "weir-policy", "version": 1,
 *    "options": {"cost-fp": "5", "cost-fn": "amount * rate[currency]", "tables": {"rate": {...}}},
 *    "policy": {...}}
 */
#pragma once

#include "options.h"
#include "policy/policy.h"

/* If `options` name a policy file, takes its policy, and those of its options that they lack. */
bool weir_policy_file_stack(weir_options *options, weir_error *error);

/* Writes `policy` with the options that give it its meaning, in place of any file at `path`. */
bool weir_policy_file_save(const char *path, const weir_options *options, const weir_policy *policy,
                           weir_error *error);
