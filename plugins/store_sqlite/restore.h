/* Brings a learner back from a state folder. */
#pragma once

#include "learner/learner.h"
#include "store_sqlite/documents.h"

/* What it would take to restore the learner again. */
typedef struct {
    uint64_t snapshot_bytes;
    uint64_t batch_bytes;
    uint64_t entries; /* in the batches */
} weir_burden;

/* Adds the lanes' starting policies as JSON, a NUL, and their settings as they are in memory. */
void weir_lanes_encode(const weir_lane_start *lanes, size_t count, weir_buffer *out);

/* Loads the head's snapshot into a new learner with these encoded lanes, and folds its batches. */
weir_learner *weir_restore(weir_database *database, const weir_head *head, weir_text lanes,
                           weir_join_limits limits, weir_burden *burden, weir_error *error);
