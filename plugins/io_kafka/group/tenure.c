#include "io_kafka/group/tenure.h"

#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/group/lanes.h"
#include "io_kafka/group/marks.h"
#include "io_kafka/topic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOK_AHEAD 12 /* entries between a hint to the learner and its use */
#define VERSIONS_KEPT 10000
#define STATS_EVERY (500 * WEIR_MILLISECOND)
#define DETAILS_EVERY (2 * WEIR_SECOND)
#define CHECKPOINT_GAP (10 * WEIR_SECOND)
#define IDLE_BYTES_PER_SECOND 10000 /* of checkpoints, that a quiet ledger may cost */
#define QUICK_BYTES ((int64_t)32 << 20)
#define FAREWELL_SECONDS 10

static const char gap_reason[] =
    "part of the ledger was deleted before a checkpoint covered it, so the totals lack it; "
    "`weir policy resume` learns from what is left";

/* What one restore has built. */
typedef struct {
    weir_learner *learner;
    json_t *marks;
    bool gap; /* history is missing, and no operator has spoken since */
    int64_t folded;
    int64_t unsaved;    /* bytes of entries since the last checkpoint */
    int64_t saved_size; /* and its own */
    int64_t covered;    /* by the newest seal that was read */
    weir_time saved_at;
    bool new_policies;
    uint32_t version; /* of lane 0 */
    int64_t stats_offset;
    weir_time stats_due;
    bool old_details;
    weir_time details_due;
} fold;

struct weir_tenure {
    weir_lanes *lanes;
    weir_join_limits limits;
    weir_shelf shelf;
    json_t *inherited; /* the policies on the board when it began, or NULL */
    pthread_t thread;
    weir_courier *courier;
    weir_tail tail;
    weir_entries entries;
    fold fold;
    uint64_t untrimmed;

    atomic_int_least64_t floor; /* of the board: older posts would only be stale */
    atomic_int_least64_t hint;
    weir_lanes *_Atomic reloaded;
    atomic_bool repost;
    atomic_bool stop;
    atomic_bool farewell;
    atomic_bool failed;
    weir_error error;
};

/* Posting. A failure sticks in the courier, where the main loop finds it. */

static bool is_current(const weir_tenure *self)
{
    return self->fold.folded >= self->floor;
}

static void post(weir_tenure *self, const char *key, json_t *head, json_t *body)
{
    weir_board_post(self->courier, self->shelf.names, WEIR_NOTICES, key, weir_must(head), body);
}

static void post_version(weir_tenure *self)
{
    const weir_policy *policy = weir_learner_policy(self->fold.learner, 0);
    char key[16];
    snprintf(key, sizeof key, "%010" PRIu32, policy->version);
    weir_board_post(self->courier, self->shelf.names, WEIR_HISTORY, key, json_object(),
                    weir_policy_to_json(policy));
    if (policy->version > VERSIONS_KEPT) {
        snprintf(key, sizeof key, "%010" PRIu32, policy->version - VERSIONS_KEPT);
        weir_board_post(self->courier, self->shelf.names, WEIR_HISTORY, key, NULL, NULL);
    }
}

static void post_policies(weir_tenure *self)
{
    if (!self->fold.new_policies || !is_current(self))
        return;
    json_t *policies = weir_must(json_object());
    for (size_t lane = 0; lane < self->lanes->count; lane++)
        json_object_set_new(policies, weir_lanes_name(self->lanes, lane),
                            weir_policy_to_json(weir_learner_policy(self->fold.learner, lane)));
    weir_courier_flush(self->courier); /* a successor does not post the history up to here */
    post(self, "policies", json_pack("{s:I}", "offset", (json_int_t)self->fold.folded), policies);
    self->fold.new_policies = false;
}

static void post_stats(weir_tenure *self)
{
    fold *state = &self->fold;
    weir_time began = weir_steady_clock();
    json_t *stats = weir_learner_stats(state->learner);
    if (state->gap)
        json_object_update_new(json_object_get(stats, "policy"),
                               json_pack("{s:s, s:s}", "state", "holding", "reason", gap_reason));
    post(self, "stats",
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
    post(self, "details", json_pack("{s:I}", "offset", (json_int_t)state->folded),
         weir_learner_details(state->learner));
    state->old_details = false;
    state->details_due = weir_steady_clock() + DETAILS_EVERY;
}

/* Folding */

static void fold_entry(weir_tenure *self, const weir_entry *entry)
{
    fold *state = &self->fold;
    uint32_t version = entry->kind == WEIR_ENTRY_COMMAND ? UINT32_MAX : state->version;
    if (!weir_learner_fold(state->learner, entry))
        return;
    state->new_policies = true;
    state->version = weir_learner_policy(state->learner, 0)->version;
    if (state->version != version && is_current(self))
        post_version(self);
}

static void fold_marks(weir_tenure *self, const json_t *marks, const json_t *hold)
{
    weir_time now = weir_learner_clock(self->fold.learner)->now;
    weir_time watermark = weir_marks_merge(&self->fold.marks, marks, now);
    if (hold && json_integer_value(hold) < watermark)
        watermark = json_integer_value(hold);
    fold_entry(self, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = watermark});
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

static bool fold_batch(weir_tenure *self, const weir_letter *letter)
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
        fold_entry(self, &entries->items[i]);
    }
    const json_t *marks = json_object_get(letter->head, "marks");
    if (marks)
        fold_marks(self, marks, json_object_get(letter->head, "hold"));
    weir_log_mute(false);
    self->fold.unsaved += (int64_t)self->tail.message->len;

    post_policies(self);
    json_t *token = json_object_get(letter->head, "token");
    if (token && is_current(self)) {
        if (json_is_true(json_object_get(letter->head, "report")))
            post_stats(self);
        post(self, "progress", json_pack("{s:O}", "token", token), NULL);
    }
    return true;
}

/* Only a checkpoint that has been read back is trusted with the ledger's past. */
static void take_seal(weir_tenure *self, const weir_letter *seal)
{
    int64_t covers = weir_letter_number(seal, "covers");
    if (covers <= self->fold.covered)
        return;
    self->fold.covered = covers;
    post(self, "checkpoint", json_pack("{s:I}", "offset", (json_int_t)self->tail.message->offset),
         NULL);
    weir_error error;
    if (!weir_topic_trim(self->shelf.kafka, self->shelf.names->ledger, covers, &error) &&
        weir_log_due(10 * ++self->untrimmed))
        weir_log(WEIR_LOG_WARNING, "%s; the ledger grows until that is mended", error.message);
}

/* Checkpoints */

static weir_shelf_outcome checkpoint(weir_tenure *self)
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
    }
    json_decref(seal);
    if (outcome != WEIR_SHELF_AGAIN || !weir_courier_tend(self->courier))
        return outcome;
    /* No post was lost, so what it has folded is still good. */
    weir_log(WEIR_LOG_WARNING, "%s; the checkpoint is put off", self->error.message);
    return WEIR_SHELF_DONE;
}

/* Checkpoints cost at most half as much as the entries, however much the learner holds. */
static bool is_checkpoint_due(const fold *state)
{
    weir_time age = weir_steady_clock() - state->saved_at;
    return state->unsaved && age >= CHECKPOINT_GAP &&
           state->unsaved + age / WEIR_SECOND * IDLE_BYTES_PER_SECOND >= 2 * state->saved_size;
}

static void forget(weir_tenure *self)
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
    forget(self);
    self->fold.learner = weir_learner_new(lanes->starts, lanes->count, self->limits);
    weir_lanes_free(lanes);
}

static void bridge_gap(weir_tenure *self, int64_t start)
{
    fold *state = &self->fold;
    weir_log(WEIR_LOG_ERROR, "the topic %s lacks offsets %" PRId64 " to %" PRId64 ": %s",
             self->shelf.names->ledger, state->folded, start - 1, gap_reason);
    fold_entry(self, &(weir_entry){
                         .kind = WEIR_ENTRY_COMMAND, .command = WEIR_FREEZE, .time = WEIR_NO_TIME});
    state->gap = true;
    state->folded = start;
}

static weir_shelf_outcome restore(weir_tenure *self)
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
            fold_entry(self, &(weir_entry){.kind = WEIR_ENTRY_WATERMARK, .time = WEIR_NO_TIME});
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
            post_version(self);
        weir_tail_seek(&self->tail, 0, state->folded);
    }
    json_decref(seal);
    return outcome;
}

/* The thread */

static weir_shelf_outcome courier_outcome(weir_tenure *self, bool fine)
{
    if (fine)
        return WEIR_SHELF_DONE;
    return weir_kafka_hopeless(weir_courier_failure(self->courier, &self->error))
               ? WEIR_SHELF_REFUSED
               : WEIR_SHELF_AGAIN;
}

/* A checkpoint must follow, or a successor would fold the past under the new settings. */
static bool take_reload(weir_tenure *self)
{
    weir_lanes *lanes = is_current(self) ? atomic_exchange(&self->reloaded, NULL) : NULL;
    if (!lanes)
        return false;
    weir_learner_reload(self->fold.learner, lanes->starts, lanes->count);
    weir_lanes_free(self->lanes);
    self->lanes = lanes;
    self->repost = true;
    return true;
}

static weir_shelf_outcome step(weir_tenure *self)
{
    fold *state = &self->fold;
    const weir_letter *letter = &self->tail.letter;
    weir_tail_news news = weir_tail_read(&self->tail, WEIR_PATIENCE_MS, &self->error);
    if (news == WEIR_TAIL_CUT)
        return WEIR_SHELF_AGAIN;
    state->folded = self->tail.next;
    if (news == WEIR_TAIL_REFUSED ||
        (news == WEIR_TAIL_LETTER && !weir_letter_is_checkpoint(letter) &&
         !fold_batch(self, letter)))
        return WEIR_SHELF_REFUSED;
    if (news == WEIR_TAIL_LETTER && weir_letter_is_seal(letter))
        take_seal(self, letter);

    /* Compaction keeps the last post, not the highest, so a stale one must be covered up. */
    if (atomic_exchange(&self->repost, false)) {
        state->new_policies = true;
        state->stats_offset = -1;
    }
    post_policies(self);
    if (state->stats_offset != state->folded && is_current(self) &&
        weir_steady_clock() >= state->stats_due)
        post_stats(self);
    if (state->old_details && weir_steady_clock() >= state->details_due)
        post_details(self);
    return take_reload(self) || is_checkpoint_due(state)
               ? checkpoint(self)
               : courier_outcome(self, weir_courier_tend(self->courier));
}

static weir_shelf_outcome serve(weir_tenure *self)
{
    fold *state = &self->fold;
    weir_courier_stop(self->courier);
    weir_shelf_outcome outcome = courier_outcome(self, weir_courier_start(self->courier, NULL));
    if (outcome == WEIR_SHELF_DONE)
        outcome = restore(self);
    while (outcome == WEIR_SHELF_DONE && !self->stop)
        outcome = step(self);
    if (outcome != WEIR_SHELF_DONE || !self->farewell)
        return outcome;
    if (state->unsaved && state->unsaved + state->saved_size < QUICK_BYTES)
        return checkpoint(self);
    return courier_outcome(self, weir_courier_flush(self->courier));
}

static void *run(void *context)
{
    weir_tenure *self = context;
    pthread_setname_np(pthread_self(), "weir-learner");
    weir_shelf_outcome outcome = WEIR_SHELF_REFUSED;
    if (weir_tail_open(&self->tail, self->shelf.kafka, self->shelf.names->ledger, &self->error))
        for (uint64_t tries = 1; (outcome = serve(self)) == WEIR_SHELF_AGAIN && !self->stop;
             tries++) {
            if (weir_log_due(tries))
                weir_log(WEIR_LOG_WARNING, "%s; the learner starts over", self->error.message);
            usleep(500000);
        }
    self->failed = outcome == WEIR_SHELF_REFUSED;
    weir_tail_close(&self->tail);
    weir_courier_stop(self->courier);
    forget(self);
    return NULL;
}

static void release(weir_tenure *self)
{
    weir_courier_free(self->courier);
    weir_lanes_free(self->lanes);
    weir_lanes_free(self->reloaded);
    json_decref(self->inherited);
    free(self->entries.items);
    free(self);
}

static void see_board(weir_tenure *self, const weir_board *board)
{
    self->floor =
        board->stats.offset > board->policies.offset ? board->stats.offset : board->policies.offset;
    self->hint = board->checkpoint;
}

weir_tenure *weir_tenure_begin(const weir_group_settings *settings, const weir_shelf *shelf,
                               const weir_board *board, weir_error *error)
{
    weir_tenure *self = weir_alloc(1, sizeof *self);
    self->lanes = weir_lanes_copy(settings->lanes, settings->lane_count);
    self->limits = settings->limits;
    self->shelf = *shelf;
    self->shelf.stop = &self->stop;
    self->inherited = weir_notice_read(&board->policies);
    self->courier = weir_courier_new(shelf->kafka);
    see_board(self, board);
    int cause = pthread_create(&self->thread, NULL, run, self);
    if (cause == 0)
        return self;
    release(self);
    weir_fail(error, WEIR_IO_FAILED, "cannot start a thread: %s", strerror(cause));
    return NULL;
}

bool weir_tenure_tend(weir_tenure *tenure, weir_board *board, weir_error *error)
{
    see_board(tenure, board);
    if (board->stale)
        tenure->repost = true;
    board->stale = false;
    if (tenure->failed)
        *error = tenure->error;
    return !tenure->failed;
}

void weir_tenure_reload(weir_tenure *tenure, const weir_lane_start *lanes, size_t lane_count)
{
    weir_lanes_free(atomic_exchange(&tenure->reloaded, weir_lanes_copy(lanes, lane_count)));
}

bool weir_tenure_end(weir_tenure *tenure, bool farewell, weir_error *error)
{
    tenure->farewell = farewell;
    tenure->stop = true;
    struct timespec deadline = {.tv_sec = weir_wall_clock() / WEIR_SECOND + FAREWELL_SECONDS};
    if (!farewell || pthread_timedjoin_np(tenure->thread, NULL, &deadline) != 0) {
        weir_courier_abandon(tenure->courier);
        pthread_join(tenure->thread, NULL);
    }
    bool fine = !tenure->failed;
    if (!fine)
        *error = tenure->error;
    release(tenure);
    return fine;
}
