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

/*
 * Takes new costs, thresholds, and ways of learning. The horizon, windows, kind of score, join,
 * --segment and --model-field of lane 0 stay as they were. Shadows are matched by name: one that is
 * new, or differs in those, starts afresh. Policies that were handed out are no longer valid.
 */
void weir_learner_reload(weir_learner *learner, const weir_lane_start *lanes, size_t lane_count);

/* It has loaded what was saved under another starting rule. A reload puts the new one in force. */
bool weir_learner_needs_reload(const weir_learner *learner);

#define WEIR_LOOK_AHEAD (3 * WEIR_HINT_BURST)

/* A hint that an entry with this id comes some WEIR_LOOK_AHEAD entries later. */
void weir_learner_expect(weir_learner *learner, uint64_t id);

/* Returns true if some lane has a new policy. */
bool weir_learner_fold(weir_learner *learner, const weir_entry *entry);

/* Valid until a fold returns true. */
const weir_policy *weir_learner_policy(const weir_learner *learner, size_t lane);

/* The policies of lane 0 that a command can pin, from the newest; NULL past the last. */
const weir_policy *weir_learner_past_policy(const weir_learner *learner, size_t nth);

/* Puts a copy of an older policy of lane 0 among those, for a pin that is about to be folded. */
void weir_learner_recall(weir_learner *learner, const weir_policy *policy);

/* Of lane 0: "static", "learning", "holding" or "frozen". */
const char *weir_learner_state(const weir_learner *learner);

const weir_clock *weir_learner_clock(const weir_learner *learner);

/* The events and waiting labels that lane 0's join holds. */
uint64_t weir_learner_held(const weir_learner *learner);

/* The object that --stats writes. The caller frees it. */
json_t *weir_learner_stats(const weir_learner *learner);

/*
 * More, of lane 0 unless it says otherwise, for a page to draw. The caller frees it.
 *
 *   series   by window: up to 60 steps from the oldest, each a BLOCK and its newest event's `time`
 *   shadows  by name: their series, with only `time`, `events` and the estimated `cost`
 *   curves   by model: `model`, `knots` as [base, probability], and up to 40 `bins` with their
 *            `base`, `events`, `exposure` and observed `rate`
 *   sides    "passed" and "flagged": `silence`, `labelled` (the share, at maturity), `starved`,
 *            `used` and `left_out` (events), and `delays` as [age in seconds or events, share]
 *   history  recent policies from the newest: `version`, `time`, `threshold` and `evidence`
 *   turns    recent changes of state from the newest: `time`, `state` and `reason`
 *   raw      whether scores are
 *   horizon  its `seconds` or `events`; null without the join
 */
json_t *weir_learner_details(const weir_learner *learner);

/* Writes all that it knows, its joins included. */
void weir_learner_save(const weir_learner *learner, weir_writer *writer);

/*
 * Loads into a learner that has folded nothing, which then goes on exactly as the saved one would
 * have. Settings may differ, unless they change what the counts mean: then the error names the
 * option. A shadow that is new, or changed in such a way, starts afresh. After a failure the
 * learner can only be freed.
 */
bool weir_learner_load(weir_learner *learner, weir_reader *reader, weir_error *error);
