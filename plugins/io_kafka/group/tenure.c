#include "io_kafka/group/tenure_state.h"

#include "base/log.h"
#include "base/memory.h"

#include <stdlib.h>
#include <unistd.h>

#define QUICK_BYTES ((int64_t)32 << 20)
#define FAREWELL_SECONDS 10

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
    fold *state = &self->fold;
    if (!is_current(self))
        return false;
    weir_lanes *lanes = atomic_exchange(&self->reloaded, NULL);
    if (lanes) {
        weir_lanes_free(self->lanes);
        self->lanes = lanes;
    } else if (!weir_learner_needs_reload(state->learner)) {
        return false;
    }
    weir_learner_reload(state->learner, self->lanes->starts, self->lanes->count);
    if (state->version != weir_learner_policy(state->learner, 0)->version)
        weir_tenure_post_version(self);
    state->version = weir_learner_policy(state->learner, 0)->version;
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
    bool reloaded = take_reload(self); /* first, since the letter may be of a new shadow */
    if (news == WEIR_TAIL_REFUSED ||
        (news == WEIR_TAIL_LETTER && !weir_letter_is_checkpoint(letter) &&
         !weir_tenure_fold_batch(self, letter)))
        return WEIR_SHELF_REFUSED;
    if (news == WEIR_TAIL_LETTER && weir_letter_is_seal(letter))
        weir_tenure_take_seal(self, letter);

    weir_tenure_post_news(self);
    return reloaded || weir_tenure_needs_checkpoint(self)
               ? weir_tenure_checkpoint(self)
               : courier_outcome(self, weir_courier_tend(self->courier));
}

static weir_shelf_outcome serve(weir_tenure *self)
{
    fold *state = &self->fold;
    weir_courier_stop(self->courier);
    weir_shelf_outcome outcome = courier_outcome(self, weir_courier_start(self->courier, NULL));
    if (outcome == WEIR_SHELF_DONE)
        outcome = weir_tenure_restore(self);
    while (outcome == WEIR_SHELF_DONE && !self->stop)
        outcome = step(self);
    if (outcome != WEIR_SHELF_DONE || !self->farewell)
        return outcome;
    if (state->unsaved && state->unsaved + state->saved_size < QUICK_BYTES)
        outcome = weir_tenure_checkpoint(self);
    return outcome == WEIR_SHELF_DONE ? courier_outcome(self, weir_courier_flush(self->courier))
                                      : outcome;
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
    weir_tenure_forget(self);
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
