/*
 * The interface of whoever keeps the ledger: memory, a state folder or a Kafka group. A keeper
 * takes entries, sees that a learner folds them, and gives back policies and statistics. The
 * engine calls it from its ordered stage, so from one thread at a time.
 */
#pragma once

#include "learner/learner.h"
#include "policy/decider.h"

typedef struct weir_keeper weir_keeper;

/* A point from which a run can go on. All that was noted has been written to the sinks. */
typedef struct {
    json_t *progress; /* the engine's: read positions, sink lengths, budgets. The keeper frees it */
    /* Syncs every sink, from any thread. It must succeed before the commit. */
    bool (*deliver)(void *engine, weir_error *error);
    void *engine;
    bool wait; /* return only once it is committed */
} weir_checkpoint;

typedef struct {
    /* A hint that an entry with this id comes soon. May be NULL. */
    void (*expect)(weir_keeper *keeper, uint64_t id);
    /* May change `policies`. A failure shows in the next call that can fail. */
    void (*note)(weir_keeper *keeper, const weir_entry *entry);
    /* Comes before each batch, even an empty one. May change `policies`. May be NULL. */
    bool (*tend)(weir_keeper *keeper, weir_error *error);
    /* Commits the entries so far and the progress at once, or begins to. May be NULL. */
    bool (*checkpoint)(weir_keeper *keeper, weir_checkpoint checkpoint, weir_error *error);
    /* Lane 0's weir_decide and weir_decider_spend, if the keeper shares a budget. May be NULL. */
    weir_verdict (*decide)(weir_keeper *keeper, const weir_event *event);
    bool (*spend)(weir_keeper *keeper, weir_time time);
    /* The input has ended and is committed: returns once `stats` covers it. May be NULL. */
    bool (*finish)(weir_keeper *keeper, weir_error *error);
    /* The object that --stats writes, which the caller frees; NULL if there is none yet. */
    json_t *(*stats)(weir_keeper *keeper);
    /* Likewise, what the dashboard shows beyond that. May be NULL. */
    json_t *(*details)(weir_keeper *keeper);
    /* Takes new costs, budgets and shadows, which are known by name. */
    void (*reload)(weir_keeper *keeper, const weir_lane_start *lanes, size_t lane_count);
    void (*close)(weir_keeper *keeper);
} weir_keeper_calls;

struct weir_keeper {
    const weir_keeper_calls *calls;
    const weir_policy *policies[WEIR_MAX_LANES]; /* in force, by lane; the keeper owns them */
    const json_t *progress; /* of the last checkpoint before it opened, or NULL */
    bool follows;           /* its statistics come from a learner in another process */
};

/* A keeper that holds all in memory. It takes over the learner. */
weir_keeper *weir_memory_keeper(weir_learner *learner, size_t lane_count);
