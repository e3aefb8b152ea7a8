/* What both of a group's keepers are: entries that wait for a commit, and a share of the budget. */
#pragma once

#include "io_kafka/group/lanes.h"
#include "io_kafka/group/shares.h"
#include "io_kafka/member.h"

typedef struct {
    weir_keeper keeper;
    weir_keeper_calls calls;
    weir_member *member;
    weir_lanes *lanes;
    weir_shares *shares;
    weir_entries entries;
} weir_deputy;

/* Adds the budget's calls to `calls`. The rider's calls must see to `shares`. */
void weir_deputy_start(weir_deputy *deputy, weir_kafka *kafka, const weir_lane_start *lanes,
                       size_t lane_count, weir_keeper_calls calls, weir_rider rider);
void weir_deputy_reload(weir_deputy *deputy, const weir_lane_start *lanes, size_t lane_count);
void weir_deputy_end(weir_deputy *deputy);

/* Adds the shared budget, if there is one, to `stats`, which may be NULL, and returns them. */
json_t *weir_deputy_stats(const weir_deputy *deputy, json_t *stats);
