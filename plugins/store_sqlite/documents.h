/* What a state folder holds besides the ledger, to and from its database. */
#pragma once

#include "ledger/entry.h"
#include "policy/policy.h"
#include "store_sqlite/database.h"

typedef struct {
    json_int_t first;
    json_int_t end;
} weir_range;

/* What a commit has made true. */
typedef struct {
    weir_range snapshot; /* empty until the first */
    weir_range batches;
    json_int_t commands; /* those numbered below this are in the ledger */
    json_t *progress;    /* the engine's, or NULL */
    json_t *policy;      /* the "policy" of the statistics, or NULL */
} weir_head;

/* Also deletes the rows that the head has left behind. */
bool weir_head_put(weir_database *database, const weir_head *head, weir_error *error);
bool weir_head_get(weir_database *database, weir_head *head, weir_error *error);
void weir_head_free(weir_head *head);

bool weir_history_put(weir_database *database, const weir_policy *policy, weir_error *error);
/* The caller frees the result. */
weir_policy *weir_history_get(weir_database *database, uint32_t version, weir_error *error);

/* An operator's command that waits for the learner. */
typedef struct {
    int64_t number; /* -1 if there is none */
    weir_entry entry;
    weir_policy *pinned; /* for a pin; the caller frees it */
} weir_order;

bool weir_order_put(weir_database *database, int64_t number, weir_command command, uint32_t version,
                    weir_error *error);
/* The first that is numbered `first` or more. */
bool weir_order_get(weir_database *database, int64_t first, weir_order *order, weir_error *error);
