/* When the learner checkpoints and trims the ledger, and how it starts from what is left. */
#include "io_kafka/group/tenure_state.h"

#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/topic.h"

#include <inttypes.h>

#define CHECKPOINT_GAP (10 * WEIR_SECOND)
#define IDLE_BYTES_PER_SECOND 10000 /* of checkpoints, that a quiet ledger may cost */

/* A successor takes the first seal from this offset on. */
static void post_hint(weir_tenure *self, json_int_t offset)
{
    weir_tenure_post(self, "checkpoint", json_pack("{s:I}", "offset", offset), NULL);
}

/* Only a checkpoint that has been read back is trusted with the ledger's past. */
void weir_tenure_take_seal(weir_tenure *self, const weir_letter *seal)
{
    int64_t covers = weir_letter_number(seal, "covers");
    if (covers <= self->fold.covered)
        return;
    self->fold.covered = covers;
    post_hint(self, self->tail.message->offset);
    weir_error error;
    if (!weir_topic_trim(self->shelf.kafka, self->shelf.names->ledger, covers, &error) &&
        weir_log_due(10 * ++self->untrimmed))
        weir_log(WEIR_LOG_WARNING, "%s; the ledger grows until that is mended", error.message);
}

weir_shelf_outcome weir_tenure_checkpoint(weir_tenure *self)
{
    fold *state = &self->fold;
    json_t *seal = weir_must(json_pack("{s:I, s:O*, s:b}", "covers", (json_int_t)state->folded,
                                       "marks", state->marks, "gap", state->gap));
    weir_shelf_outcome outcome =
        weir_shelf_put(&self->shelf, self->courier, state->learner, seal, &self->error);
    state->saved_at = weir_steady_clock();
    if (outcome == WEIR_SHELF_DONE) {
        state->saved_size = json_integer_value(json_object_get(seal, "bytes"));
        state->unsaved = 0;
        if (self->stop) /* so it will not read this one back */
            post_hint(self, json_integer_value(json_object_get(seal, "from")));
    }
    json_decref(seal);
    if (outcome != WEIR_SHELF_AGAIN || !weir_courier_tend(self->courier))
        return outcome;
    /* No post was lost, so what it has folded is still good. */
    weir_log(WEIR_LOG_WARNING, "%s; the checkpoint is put off", self->error.message);
    return WEIR_SHELF_DONE;
}

/* Checkpoints cost at most half as much as the entries, however much the learner holds. */
bool weir_tenure_needs_checkpoint(const weir_tenure *self)
{
    const fold *state = &self->fold;
    weir_time age = weir_steady_clock() - state->saved_at;
    return state->unsaved && age >= CHECKPOINT_GAP &&
           state->unsaved + age / WEIR_SECOND * IDLE_BYTES_PER_SECOND >= 2 * state->saved_size;
}

void weir_tenure_forget(weir_tenure *self)
{
    if (self->fold.learner)
        weir_learner_free(self->fold.learner);
    json_decref(self->fold.marks);
    self->fold = (fold){.new_policies = true, .stats_offset = -1, .saved_at = weir_steady_clock()};
}

/* With `inherit`, it starts from the group's policies rather than from those of the options. */
static void start_afresh(weir_tenure *self, bool inherit)
{
    weir_lanes *lanes = weir_lanes_copy(self->lanes->starts, self->lanes->count);
    if (inherit)
        weir_lanes_take_policies(lanes, self->inherited, &self->error);
    weir_tenure_forget(self);
    self->fold.learner = weir_learner_new(lanes->starts, lanes->count, self->limits);
    weir_lanes_free(lanes);
}

static void bridge_gap(weir_tenure *self, int64_t start)
{
    fold *state = &self->fold;
    weir_log(WEIR_LOG_ERROR, "the topic %s lacks offsets %" PRId64 " to %" PRId64 ": %s",
             self->shelf.names->ledger, state->folded, start - 1, GAP_REASON);
    weir_tenure_fold_entry(
        self,
        &(weir_entry){.kind = WEIR_ENTRY_COMMAND, .command = WEIR_FREEZE, .time = WEIR_NO_TIME});
    state->gap = true;
    state->folded = start;
}

weir_shelf_outcome weir_tenure_restore(weir_tenure *self)
{
    fold *state = &self->fold;
    int64_t start;
    int64_t end;
    if (!weir_topic_extent(self->shelf.kafka, self->shelf.names->ledger, &start, &end,
                           &self->error))
        return WEIR_SHELF_AGAIN;
    start_afresh(self, false);
    json_t *seal;
    weir_shelf_outcome outcome = weir_shelf_take(&self->shelf, &self->tail, start, self->hint,
                                                 state->learner, &seal, &self->error);
    if (outcome == WEIR_SHELF_DONE) {
        if (!seal) {
            start_afresh(self, start > 0);
            weir_tenure_fold_entry(
                self, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = WEIR_NO_TIME});
        }
        state->folded = json_integer_value(json_object_get(seal, "covers"));
        state->saved_size = json_integer_value(json_object_get(seal, "bytes"));
        state->marks = json_incref(json_object_get(seal, "marks"));
        state->gap = json_is_true(json_object_get(seal, "gap"));
        state->covered = start;
        state->version = weir_learner_policy(state->learner, 0)->version;
        if (state->folded < start)
            bridge_gap(self, start);
        if (self->floor < 0)
            weir_tenure_post_version(self);
        weir_tail_seek(&self->tail, 0, state->folded);
    }
    json_decref(seal);
    return outcome;
}
