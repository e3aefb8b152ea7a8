/* What the learner puts on the board, and how often. */
#include "io_kafka/group/tenure_state.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

#define VERSIONS_KEPT 10000
#define STATS_EVERY (500 * WEIR_MILLISECOND)
#define DETAILS_EVERY (2 * WEIR_SECOND)

void weir_tenure_post(weir_tenure *self, const char *key, json_t *head, json_t *body)
{
    weir_board_post(self->courier, self->shelf.names, WEIR_NOTICES, key, weir_must(head), body);
}

void weir_tenure_post_version(weir_tenure *self)
{
    weir_policy *policy = weir_policy_for_history(weir_learner_policy(self->fold.learner, 0),
                                                  &self->lanes->settings[0]);
    char key[16];
    snprintf(key, sizeof key, "%010" PRIu32, policy->version);
    weir_board_post(self->courier, self->shelf.names, WEIR_HISTORY, key, json_object(),
                    weir_policy_to_json(policy));
    if (policy->version > VERSIONS_KEPT) {
        snprintf(key, sizeof key, "%010" PRIu32, policy->version - VERSIONS_KEPT);
        weir_board_post(self->courier, self->shelf.names, WEIR_HISTORY, key, NULL, NULL);
    }
    weir_policy_free(policy);
}

void weir_tenure_post_policies(weir_tenure *self)
{
    if (!self->fold.new_policies || !is_current(self))
        return;
    json_t *policies = weir_lanes_policies(self->lanes, self->fold.learner);
    weir_courier_flush(self->courier); /* a successor does not post the history up to here */
    weir_tenure_post(self, "policies", json_pack("{s:I}", "offset", (json_int_t)self->fold.folded),
                     policies);
    self->fold.new_policies = false;
}

void weir_tenure_post_stats(weir_tenure *self)
{
    fold *state = &self->fold;
    weir_time began = weir_steady_clock();
    json_t *stats = weir_learner_stats(state->learner);
    if (state->gap)
        json_object_update_new(json_object_get(stats, "policy"),
                               json_pack("{s:s, s:s}", "state", "holding", "reason", GAP_REASON));
    weir_tenure_post(self, "stats",
                     json_pack("{s:I, s:I}", "offset", (json_int_t)state->folded, "now",
                               (json_int_t)weir_learner_clock(state->learner)->now),
                     stats);
    state->stats_offset = state->folded;
    state->old_details = true;
    state->stats_due = began + STATS_EVERY + 10 * (weir_steady_clock() - began);
}

static void post_details(weir_tenure *self)
{
    fold *state = &self->fold;
    weir_tenure_post(self, "details", json_pack("{s:I}", "offset", (json_int_t)state->folded),
                     weir_learner_details(state->learner));
    state->old_details = false;
    state->details_due = weir_steady_clock() + DETAILS_EVERY;
}

void weir_tenure_post_news(weir_tenure *self)
{
    fold *state = &self->fold;
    /* Compaction keeps the last post, not the highest, so a stale one must be covered up. */
    if (atomic_exchange(&self->repost, false)) {
        state->new_policies = true;
        state->stats_offset = -1;
    }
    weir_tenure_post_policies(self);
    if (state->stats_offset != state->folded && is_current(self) &&
        weir_steady_clock() >= state->stats_due)
        weir_tenure_post_stats(self);
    if (state->old_details && weir_steady_clock() >= state->details_due)
        post_details(self);
}
