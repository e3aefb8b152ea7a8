/* The inside of a learner, which is shared by its fold and its snapshots. */
#pragma once

#include "learner/lane.h"
#include "learner/learner.h"

struct weir_learner {
    weir_clock clock;
    uint64_t errors;
    weir_time last_label;    /* or WEIR_NO_TIME */
    weir_join_limits limits; /* of all lanes together */
    size_t lane_count;
    weir_learner_lane *lanes[WEIR_MAX_LANES];
};
