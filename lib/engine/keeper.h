/*
 * The interface of whoever keeps the ledger: memory, a state folder or a Kafka group. A keeper
 * takes entries, sees that a learner folds them, and gives back policies and statistics. The
 * engine calls it from its ordered stage, so from one thread at a time.
 */
#pragma once

#include "ledger/entry.h"
#include "policy/policy.h"

typedef struct weir_keeper weir_keeper;

typedef struct {
    /* A hint that an entry with this id comes soon. May be NULL. */
    void (*expect)(weir_keeper *keeper, uint64_t id);
    /* May change `policies`. A failure shows in the next call that can fail. */
    void (*note)(weir_keeper *keeper, const weir_entry *entry);
    /* Comes between batches, and a few times a second when idle. May change `policies`, or be NULL.
     */
    bool (*tend)(weir_keeper *keeper, weir_error *error);
    /* The input has ended and is committed: returns once `stats` covers it. May be NULL. */
    bool (*finish)(weir_keeper *keeper, weir_error *error);
    /* The object that --stats writes, which the caller frees; NULL if there is none yet. */
    json_t *(*stats)(weir_keeper *keeper);
    void (*close)(weir_keeper *keeper);
} weir_keeper_calls;

struct weir_keeper {
    const weir_keeper_calls *calls;
    const weir_policy *policies[WEIR_MAX_LANES]; /* in force, by lane; the keeper owns them */
};
