/*
 * What a tenure's files share: tenure.c runs the thread, tenure_fold.c folds the ledger's batches,
 * tenure_post.c posts what comes of them, and tenure_save.c checkpoints and restores.
 */
#pragma once

#include "io_kafka/group/lanes.h"
#include "io_kafka/group/tenure.h"

#define GAP_REASON                                                                                 \
    "part of the ledger was deleted before a checkpoint covered it, so the totals lack it; "       \
    "`weir policy resume` learns from what is left"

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

    /* Only these pass between its thread and the keeper's. */
    atomic_int_least64_t floor; /* of the board: older posts would only be stale */
    atomic_int_least64_t hint;
    weir_lanes *_Atomic reloaded;
    atomic_bool repost;
    atomic_bool stop;
    atomic_bool farewell;
    atomic_bool failed;
    weir_error error;
};

static inline bool is_current(const weir_tenure *self)
{
    return self->fold.folded >= self->floor;
}

void weir_tenure_fold_entry(weir_tenure *self, const weir_entry *entry);
bool weir_tenure_fold_batch(weir_tenure *self, const weir_letter *letter);

/* A post's failure sticks in the courier, where the thread's loop finds it. */
void weir_tenure_post(weir_tenure *self, const char *key, json_t *head, json_t *body);
void weir_tenure_post_version(weir_tenure *self);
void weir_tenure_post_policies(weir_tenure *self);
void weir_tenure_post_stats(weir_tenure *self);

/* Posts whatever has changed and is due. */
void weir_tenure_post_news(weir_tenure *self);

bool weir_tenure_needs_checkpoint(const weir_tenure *self);
weir_shelf_outcome weir_tenure_checkpoint(weir_tenure *self);
void weir_tenure_take_seal(weir_tenure *self, const weir_letter *seal);

/* Builds the fold anew from the best checkpoint, and sets the tail to read on from there. */
weir_shelf_outcome weir_tenure_restore(weir_tenure *self);
void weir_tenure_forget(weir_tenure *self);
