#include "io_kafka/group/lanes.h"

#include "base/memory.h"

#include <stdlib.h>

weir_lanes *weir_lanes_copy(const weir_lane_start *starts, size_t count)
{
    weir_lanes *lanes = weir_alloc(1, sizeof *lanes);
    lanes->count = count;
    for (size_t i = 0; i < count; i++) {
        lanes->settings[i] = *starts[i].settings;
        lanes->policies[i] = weir_policy_copy(starts[i].policy);
        lanes->starts[i] = (weir_lane_start){&lanes->settings[i], lanes->policies[i]};
    }
    return lanes;
}

void weir_lanes_free(weir_lanes *lanes)
{
    for (size_t i = 0; lanes && i < lanes->count; i++)
        weir_policy_free(lanes->policies[i]);
    free(lanes);
}

json_t *weir_lanes_shadows(const weir_lanes *lanes)
{
    json_t *shadows = lanes->count > 1 ? weir_must(json_array()) : NULL;
    for (size_t i = 1; i < lanes->count; i++)
        json_array_append_new(shadows, json_string(lanes->settings[i].name));
    return shadows;
}

void weir_lanes_translate(const weir_lanes *lanes, const json_t *shadows, weir_entries *entries)
{
    if (!shadows)
        return;
    uint8_t own[WEIR_MAX_LANES] = {0};
    for (size_t theirs = 1; theirs < WEIR_MAX_LANES; theirs++) {
        const char *name = json_string_value(json_array_get(shadows, theirs - 1));
        for (size_t i = 1; name && i < lanes->count; i++)
            if (strcmp(name, lanes->settings[i].name) == 0)
                own[theirs] = (uint8_t)i;
    }
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        weir_entry entry = entries->items[i];
        if (entry.lane && (entry.lane >= WEIR_MAX_LANES || !own[entry.lane]))
            continue;
        entry.lane = own[entry.lane];
        entries->items[kept++] = entry;
    }
    entries->count = kept;
}

static json_int_t start_of(const weir_lanes *lanes, size_t lane)
{
    return (json_int_t)(lanes->settings[lane].start >> 1);
}

json_t *weir_lanes_policies(const weir_lanes *lanes, const weir_learner *learner)
{
    json_t *policies = weir_must(json_object());
    for (size_t i = 0; i < lanes->count; i++) {
        json_t *policy = weir_policy_to_json(weir_learner_policy(learner, i));
        json_object_set_new(policy, "start", json_integer(start_of(lanes, i)));
        json_object_set_new(policies, weir_lanes_name(lanes, i), policy);
    }
    return policies;
}

void weir_lanes_drop_outdated(const weir_lanes *lanes, json_t *posted)
{
    for (size_t i = 0; i < lanes->count; i++) {
        const json_t *policy = json_object_get(posted, weir_lanes_name(lanes, i));
        if (json_integer_value(json_object_get(policy, "start")) != start_of(lanes, i) &&
            weir_start_prevails(lanes->policies[i], &lanes->settings[i]))
            json_object_del(posted, weir_lanes_name(lanes, i));
    }
}

bool weir_lanes_take_policies(weir_lanes *lanes, const json_t *posted, weir_error *error)
{
    for (size_t i = 0; i < lanes->count; i++) {
        const json_t *json = json_object_get(posted, weir_lanes_name(lanes, i));
        if (!json)
            continue;
        weir_policy *policy = weir_policy_from_json(json, error);
        if (!policy)
            return false;
        weir_policy_free(lanes->policies[i]);
        lanes->starts[i].policy = lanes->policies[i] = policy;
    }
    return true;
}
