/*
 * The learner's checkpoints, which lie in the ledger itself.
 *
 *   ... entries ... | entries  piece  entries  piece  seal  entries ...
 *                   ^ covers   ^ from
 *
 * A checkpoint holds the fold of all before `covers`, in pieces, and counts once its seal follows
 * them. All before `covers` may then be deleted. Since a checkpoint lies after the point that it
 * covers, the ledger always holds one for its own start, whoever trims it and however stale they
 * are. So any instance can become the learner, with nothing but the topic.
 *
 * With --state, the learner also keeps a copy of its last checkpoint in that folder.
 */
#pragma once

#include "io_kafka/group.h"
#include "io_kafka/group/board.h"

typedef struct {
    weir_kafka *kafka;
    const weir_group_names *names;
    int64_t ledger_id;
    const atomic_bool *stop; /* ends a search or a load */
    int folder;              /* open and locked; or -1 */
    const char *folder_name;
} weir_shelf;

/* Makes and locks the folder, if there is one, and refuses a copy that is not this ledger's. */
bool weir_shelf_open(weir_shelf *shelf, const char *folder, weir_error *error);
void weir_shelf_close(weir_shelf *shelf);

static inline bool weir_letter_is_checkpoint(const weir_letter *letter)
{
    return json_object_get(letter->head, "checkpoint") != NULL;
}

static inline bool weir_letter_is_seal(const weir_letter *letter)
{
    return json_object_get(letter->head, "covers") != NULL;
}

typedef enum {
    WEIR_SHELF_DONE,
    WEIR_SHELF_AGAIN, /* the trouble may pass */
    WEIR_SHELF_REFUSED
} weir_shelf_outcome;

/* `seal` has "covers" and whatever else should come back with it. This adds "bytes". */
weir_shelf_outcome weir_shelf_put(const weir_shelf *shelf, weir_courier *courier,
                                  const weir_learner *learner, json_t *seal, weir_error *error);

/*
 * Loads the best checkpoint into a fresh learner and gives its seal, which the caller frees; or
 * NULL if there is none. The ledger begins at `start`; `hint` is where to seek a seal, or -1.
 */
weir_shelf_outcome weir_shelf_take(const weir_shelf *shelf, weir_tail *tail, int64_t start,
                                   int64_t hint, weir_learner *learner, json_t **seal,
                                   weir_error *error);
