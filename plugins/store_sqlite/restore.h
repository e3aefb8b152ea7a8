/* Brings a learner back from a state folder. */
#pragma once

#include "learner/learner.h"
#include "store_sqlite/documents.h"

/* The lanes of a run. */
typedef struct {
    weir_settings settings[WEIR_MAX_LANES];
    weir_policy *policies[WEIR_MAX_LANES];
    size_t count;
} weir_lanes;

/* What it would take to restore the learner again. */
typedef struct {
    uint64_t snapshot_bytes;
    uint64_t batch_bytes;
    uint64_t entries; /* in the batches */
} weir_burden;

weir_lanes weir_lanes_copy(const weir_lane_start *lanes, size_t count);
void weir_lanes_free(weir_lanes *lanes);
bool weir_lanes_equal(const weir_lanes *a, const weir_lanes *b);
bool weir_lanes_put(weir_database *database, const weir_lanes *lanes, weir_error *error);
/* Free them even if it fails. */
bool weir_lanes_get(weir_database *database, weir_lanes *lanes, weir_error *error);

/* Loads the head's snapshot into a new learner, and folds its batches. */
weir_learner *weir_restore(weir_database *database, const weir_head *head, const weir_lanes *lanes,
                           weir_join_limits limits, weir_burden *burden, weir_error *error);
