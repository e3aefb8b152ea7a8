/*
 * The learner folds the ledger into windows, statistics and policies. The fold is deterministic:
 * it reads no clock, and asking for statistics changes nothing. One thread at a time may call.
 */
#pragma once

#include "ledger/join.h"
#include "policy/policy.h"

typedef struct weir_learner weir_learner;

/* A way of deciding, and the policy that it starts from. */
typedef struct {
    const weir_settings *settings;
    const weir_policy *policy;
} weir_lane_start;

/* Copies what it needs of `lanes`. Without the join it remembers no event. */
weir_learner *weir_learner_new(const weir_lane_start *lanes, size_t lane_count,
                               weir_join_limits limits);
void weir_learner_free(weir_learner *learner);

/* A hint that an entry with this id comes soon. */
void weir_learner_expect(const weir_learner *learner, uint64_t id);

/* Returns true if some lane has a new policy. */
bool weir_learner_fold(weir_learner *learner, const weir_entry *entry);

/* Valid until a fold returns true. */
const weir_policy *weir_learner_policy(const weir_learner *learner, size_t lane);

const weir_clock *weir_learner_clock(const weir_learner *learner);

/* The object that --stats writes. The caller frees it. */
json_t *weir_learner_stats(const weir_learner *learner);
