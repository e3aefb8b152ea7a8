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

static bool pin(weir_learner_lane *lane, uint32_t version)
{
    for (size_t i = 0; i < WEIR_COUNT(lane->past); i++)
        if (lane->past[i] && lane->past[i]->version == version) {
            weir_lane_enforce(lane, weir_policy_copy(lane->past[i]));
            return true;
        }
    weir_log(WEIR_LOG_WARNING, "cannot pin policy %" PRIu32 ": it is not among those kept",
             version);
    return false;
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
    lane->state.frozen = true;
    snprintf(lane->state.reason, sizeof lane->state.reason,
             "an operator %s policy %" PRIu32 "; `weir policy resume` lets go",
             command == WEIR_PIN ? "pinned" : "froze", lane->policy->version);
    weir_lane_turn(lane, lane->state.reason);
    weir_lane_log(lane, WEIR_LOG_INFO, lane->state.reason);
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
