/* A copy of the lanes, which outlives a reload. Between instances, a shadow is known by its name.
 */
#pragma once

#include "learner/learner.h"
#include "ledger/codec.h"

typedef struct {
    weir_lane_start starts[WEIR_MAX_LANES];
    weir_settings settings[WEIR_MAX_LANES];
    weir_policy *policies[WEIR_MAX_LANES];
    size_t count;
} weir_lanes;

weir_lanes *weir_lanes_copy(const weir_lane_start *starts, size_t count);
void weir_lanes_free(weir_lanes *lanes);

static inline const char *weir_lanes_name(const weir_lanes *lanes, size_t lane)
{
    return lane ? lanes->settings[lane].name : "";
}

/* The names of the shadows, which the caller frees; NULL if there are none. */
json_t *weir_lanes_shadows(const weir_lanes *lanes);

/* Renumbers entries that were made under these `shadows`, and drops those of unknown ones. */
void weir_lanes_translate(const weir_lanes *lanes, const json_t *shadows, weir_entries *entries);

/* The policies in force, as they are posted: an object by name, which the caller frees. */
json_t *weir_lanes_policies(const weir_lanes *lanes, const weir_learner *learner);

/* Removes each policy that a new starting rule replaces, once a learner has these lanes. */
void weir_lanes_drop_outdated(const weir_lanes *lanes, json_t *posted);

/* Replaces each policy that `posted` has. */
bool weir_lanes_take_policies(weir_lanes *lanes, const json_t *posted, weir_error *error);
