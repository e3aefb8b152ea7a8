/*
 * The ordered stage. For each row in turn, the clerk brings in the labels that are due, decides,
 * and tells the keeper; so each decision knows all that came before it, and nothing that came
 * after.
 */
#pragma once

#include "engine/keeper.h"
#include "engine/labels.h"

typedef struct weir_clerk weir_clerk;

typedef struct {
    const weir_plan *plan;
    weir_keeper *keeper;   /* NULL unless the plan keeps a ledger */
    weir_labels *labels;   /* may be NULL */
    weir_span stats_every; /* may be none */
    bool events_can_wait;  /* they come from files, so a live source of labels may be waited for */
} weir_desk;

/* `saved` is from weir_clerk_save, or NULL. */
weir_clerk *weir_clerk_new(weir_desk desk, const json_t *saved, weir_error *error);
void weir_clerk_free(weir_clerk *clerk);

/* Whether each decision stands alone, so that weir_batch_judge will do. */
bool weir_clerk_is_idle(const weir_plan *plan);

/* Gives each row its verdict, and the batch any lines of statistics that fall due. */
bool weir_clerk_decide(weir_clerk *clerk, weir_batch *batch, weir_error *error);

/* Whether it has taken labels of which the keeper knows nothing yet. */
bool weir_clerk_holds_labels(const weir_clerk *clerk);

/* Whether no more labels can come. */
bool weir_clerk_has_all_labels(const weir_clerk *clerk);

/*
 * The events have ended: uses the labels that have come. With `sparing` it leaves those that are
 * too late for any event so far, which would take the clock past the events of a later run.
 */
bool weir_clerk_finish(weir_clerk *clerk, weir_batch *batch, bool sparing, weir_error *error);

/* Goes on under another plan. A lane that keeps its name keeps what its budget has spent. */
void weir_clerk_reload(weir_clerk *clerk, const weir_plan *plan);

/* The keeper's statistics, with the budget if there is one; or NULL. The caller frees them. */
json_t *weir_clerk_stats(const weir_clerk *clerk);

/* The same for a page, which shows the wall clock while the first events wait for a time. */
json_t *weir_clerk_live_stats(const weir_clerk *clerk);

typedef struct {
    uint64_t events;       /* decided or not */
    uint64_t labels;       /* that came among them */
    uint64_t label_errors; /* from --labels */
} weir_clerk_counts;

weir_clerk_counts weir_clerk_count(const weir_clerk *clerk);

/* The caller frees it. */
json_t *weir_clerk_save(const weir_clerk *clerk);
