/* From the ledger's batches to the learner. */
#include "io_kafka/group/tenure_state.h"

#include "base/log.h"
#include "io_kafka/group/marks.h"

#define LOOK_AHEAD 12 /* entries between a hint to the learner and its use */

void weir_tenure_fold_entry(weir_tenure *self, const weir_entry *entry)
{
    fold *state = &self->fold;
    uint32_t version = entry->kind == WEIR_ENTRY_COMMAND ? UINT32_MAX : state->version;
    if (!weir_learner_fold(state->learner, entry))
        return;
    state->new_policies = true;
    state->version = weir_learner_policy(state->learner, 0)->version;
    if (state->version != version && is_current(self))
        weir_tenure_post_version(self);
}

static void fold_marks(weir_tenure *self, const json_t *marks, const json_t *hold)
{
    weir_time now = weir_learner_clock(self->fold.learner)->now;
    weir_time watermark = weir_marks_merge(&self->fold.marks, marks, now);
    if (hold && json_integer_value(hold) < watermark)
        watermark = json_integer_value(hold);
    weir_tenure_fold_entry(self, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = watermark});
}

static bool recall(weir_tenure *self, const json_t *json)
{
    weir_policy *policy = weir_policy_from_json(json, &self->error);
    if (!policy)
        return false;
    weir_learner_recall(self->fold.learner, policy);
    weir_policy_free(policy);
    return true;
}

bool weir_tenure_fold_batch(weir_tenure *self, const weir_letter *letter)
{
    weir_entries *entries = &self->entries;
    const json_t *pinned = json_object_get(letter->head, "recall");
    entries->count = 0;
    if ((letter->body.size && !weir_batch_decode(letter->body, entries, &self->error)) ||
        (pinned && !recall(self, pinned)))
        return weir_tail_refuse(&self->tail, &self->error);
    weir_lanes_translate(self->lanes, json_object_get(letter->head, "shadows"), entries);
    weir_log_mute(self->fold.folded <= self->floor);
    for (size_t i = 0; i < entries->count; i++) {
        if (i + LOOK_AHEAD < entries->count)
            weir_learner_expect(self->fold.learner, entries->items[i + LOOK_AHEAD].id);
        self->fold.gap &= entries->items[i].kind != WEIR_ENTRY_COMMAND;
        weir_tenure_fold_entry(self, &entries->items[i]);
    }
    const json_t *marks = json_object_get(letter->head, "marks");
    if (marks)
        fold_marks(self, marks, json_object_get(letter->head, "hold"));
    weir_log_mute(false);
    self->fold.unsaved += (int64_t)self->tail.message->len;

    weir_tenure_post_policies(self);
    json_t *token = json_object_get(letter->head, "token");
    if (token && is_current(self)) {
        if (json_is_true(json_object_get(letter->head, "report")))
            weir_tenure_post_stats(self);
        weir_tenure_post(self, "progress", json_pack("{s:O}", "token", token), NULL);
    }
    return true;
}
