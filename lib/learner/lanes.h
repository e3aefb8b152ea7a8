/* The inside of a learner, which is shared by its fold and its snapshots. */
#pragma once

#include "learner/lane.h"
#include "learner/learner.h"

struct weir_learner {
    weir_clock clock;
    uint64_t errors;
    weir_time last_label;    /* or WEIR_NO_TIME */
    weir_join_limits limits; /* of all lanes together */
    uint64_t hints[WEIR_HINT_BURST];
    size_t hint_count;
    size_t lane_count;
    weir_learner_lane *lanes[WEIR_MAX_LANES];
};

/* A lane whose cells can be read. Nothing that a caller can see changes. */
static inline const weir_learner_lane *weir_learner_read_lane(const weir_learner *learner,
                                                              size_t lane)
{
    weir_backlog_clear(&learner->lanes[lane]->backlog);
    return learner->lanes[lane];
}
