/* --state DIR: a keeper whose learner outlives the process. */
#pragma once

#include "engine/keeper.h"
#include "learner/learner.h"

typedef struct {
    const char *folder;    /* made if it is missing */
    const json_t *meaning; /* see ledger/meaning.h */
    const weir_lane_start *lanes;
    size_t lane_count;
    size_t max_memory; /* for the joins, past which they spill into the folder */
} weir_store_settings;

/*
 * Restores the last checkpoint, and obeys the commands that were left since. Refuses a folder that
 * is in use, newer, damaged or of another meaning, and leaves it as it was. Copies `settings`.
 */
weir_keeper *weir_store_open(const weir_store_settings *settings, weir_error *error);

/*
 * Refuses what weir_store_open would, but changes nothing. `*progress` is that of the last
 * checkpoint, which the caller frees, or NULL. Of a folder in use, it checks only the meaning.
 */
bool weir_store_inspect(const weir_store_settings *settings, json_t **progress, weir_error *error);
