/* Reads and steers the policy of a state folder, whether or not a weir is running on it. */
#pragma once

#include "ledger/entry.h"
#include "policy/policy.h"

typedef struct weir_steering weir_steering;

bool weir_steering_has_state(const char *folder);

/* Never makes a state: a folder that has none is an error. */
weir_steering *weir_steering_open(const char *folder, weir_error *error);
void weir_steering_close(weir_steering *steering);

/*
 * As of the last commit. `policy` is that of the statistics, or null before the first commit, and
 * `waiting` counts the commands that have not taken effect. The caller frees it.
 *
 *     {"policy": {"version": 2, "state": "learning", ...}, "versions": [0, 1, 2],
 *      "running": true, "waiting": 0}
 */
json_t *weir_steering_status(weir_steering *steering, weir_error *error);

/* A version that is not in the history is WEIR_BAD_USAGE. The caller frees the result. */
weir_policy *weir_steering_policy(weir_steering *steering, uint32_t version, weir_error *error);

/* Leaves a command, which a running weir obeys within a second, and any other when it starts. */
bool weir_steering_command(weir_steering *steering, weir_command command, uint32_t version,
                           weir_error *error);
