/* Which policy is in force, which came before it, and the operator's say in that. */
#include "learner/lane.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

/* Past policies go into every snapshot, so fewer are kept when they have many segments. */
#define PAST_RULES 4096

void weir_lane_remember(weir_learner_lane *lane, weir_policy *policy)
{
    size_t last = 0;
    while (last + 1 < WEIR_PAST_POLICIES && lane->past[last] &&
           lane->past[last]->version != policy->version)
        last++;
    weir_policy_free(lane->past[last]);
    memmove(lane->past + 1, lane->past, last * sizeof(weir_policy *));
    lane->past[0] = policy;
    size_t rules = policy->rule_count;
    for (size_t i = 1; i < WEIR_PAST_POLICIES && lane->past[i]; i++)
        if ((rules += lane->past[i]->rule_count) > PAST_RULES) {
            weir_policy_free(lane->past[i]);
            lane->past[i] = NULL;
        }
}

void weir_lane_enforce(weir_learner_lane *lane, weir_policy *policy)
{
    weir_policy_free(lane->policy);
    lane->policy = policy;
}

void weir_lane_log(const weir_learner_lane *lane, weir_log_level level, const char *message)
{
    if (lane->shadow)
        weir_log(level, "shadow %s: %s", lane->settings.name, message);
    else
        weir_log(level, "%s", message);
}

static void freeze(weir_learner_lane *lane, const char *verb)
{
    lane->state.frozen = true;
    snprintf(lane->state.reason, sizeof lane->state.reason,
             "an operator %s policy %" PRIu32 "; `weir policy resume` lets go", verb,
             lane->policy->version);
    weir_lane_turn(lane, lane->state.reason);
    weir_lane_log(lane, WEIR_LOG_INFO, lane->state.reason);
}

void weir_lane_start_over(weir_learner_lane *lane, const weir_policy *start)
{
    weir_lane_state *state = &lane->state;
    bool changed = state->start != lane->settings.start;
    state->start = lane->settings.start;
    if (!changed || !weir_start_prevails(start, &lane->settings) ||
        (!start->rule_count && !lane->policy->rule_count))
        return;
    weir_policy *policy = weir_policy_copy(start);
    policy->version = ++state->last_version;
    policy->time = lane->clock->now;
    char line[128];
    snprintf(line, sizeof line,
             "--threshold or --policy-file has changed, so policy %" PRIu32
             " starts from the options, in place of policy %" PRIu32,
             policy->version, lane->policy->version);
    weir_lane_log(lane, WEIR_LOG_INFO, line);
    weir_lane_enforce(lane, policy);
    weir_lane_remember(lane, weir_policy_copy(policy));
    if (state->frozen)
        freeze(lane, "chose");
}

static bool pin(weir_learner_lane *lane, uint32_t version)
{
    const weir_policy *policy = NULL;
    for (size_t i = 0; !policy && i < WEIR_COUNT(lane->past); i++)
        if (lane->past[i] && lane->past[i]->version == version)
            policy = lane->past[i];
    if (!policy || !weir_policy_decides_all(policy, &lane->settings)) {
        weir_log(WEIR_LOG_WARNING, "cannot pin policy %" PRIu32 ": %s", version,
                 policy ? "it needs a --threshold or costs that this run lacks"
                        : "it is not among those kept");
        return false;
    }
    weir_lane_enforce(lane, weir_policy_copy(policy));
    return true;
}

/* To resume is also to say that a feed which looks starved is as it should be. */
static void resume(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    for (weir_feed *feed = state->feeds; feed < state->feeds + 2; feed++)
        if (feed->starved)
            weir_feed_forget(feed);
    state->frozen = false;
    state->hold = WEIR_NO_HOLD;
    state->labels_at_retune = 0;
    state->reason[0] = '\0';
    weir_lane_turn(lane, "resumed by an operator");
    weir_lane_log(lane, WEIR_LOG_INFO, state->turns[0].reason);
}

bool weir_lane_command(weir_learner_lane *lane, weir_command command, uint32_t version)
{
    if (command == WEIR_RESUME) {
        resume(lane);
        return false;
    }
    if (command == WEIR_PIN && !pin(lane, version))
        return false;
    freeze(lane, command == WEIR_PIN ? "pinned" : "froze");
    return command == WEIR_PIN;
}

const char *weir_lane_status(const weir_learner_lane *lane)
{
    if (lane->state.frozen)
        return "frozen";
    if (!lane->settings.retune.length)
        return "static";
    return lane->state.hold == WEIR_NO_HOLD ? "learning" : "holding";
}

void weir_lane_turn(weir_learner_lane *lane, const char *reason)
{
    weir_turn turn = {.time = lane->clock->now}, *turns = lane->state.turns;
    snprintf(turn.status, sizeof turn.status, "%s", weir_lane_status(lane));
    snprintf(turn.reason, sizeof turn.reason, "%s", reason);
    memmove(turns + 1, turns, (WEIR_TURNS - 1) * sizeof *turns);
    turns[0] = turn;
}
