#include "io_kafka/group/deputy.h"

#include "base/memory.h"
#include "io_kafka/group.h"

#include <stdlib.h>

static weir_verdict decide(weir_keeper *keeper, const weir_event *event)
{
    return weir_shares_decide(((weir_deputy *)keeper)->shares, keeper->policies[0], event);
}

static bool spend(weir_keeper *keeper, weir_time time)
{
    return weir_shares_spend(((weir_deputy *)keeper)->shares, time);
}

void weir_deputy_reload(weir_deputy *deputy, const weir_lane_start *lanes, size_t lane_count)
{
    json_t *shadows = deputy->lanes ? weir_lanes_shadows(deputy->lanes) : NULL;
    weir_lanes_free(deputy->lanes);
    deputy->lanes = weir_lanes_copy(lanes, lane_count);
    weir_lanes_translate(deputy->lanes, shadows, &deputy->entries);
    json_decref(shadows);
    for (size_t lane = 0; lane < lane_count; lane++)
        deputy->keeper.policies[lane] = deputy->lanes->policies[lane];
    bool shared = weir_shares_set(deputy->shares, lanes[0].settings);
    deputy->calls.decide = shared ? decide : NULL;
    deputy->calls.spend = shared ? spend : NULL;
}

void weir_deputy_start(weir_deputy *deputy, weir_kafka *kafka, const weir_lane_start *lanes,
                       size_t lane_count, weir_keeper_calls calls, weir_rider rider)
{
    *deputy = (weir_deputy){
        .keeper.calls = &deputy->calls,
        .calls = calls,
        .member = kafka->member,
        .shares = weir_shares_new(kafka->member->inbox),
    };
    weir_deputy_reload(deputy, lanes, lane_count);
    deputy->member->rider = rider;
}

void weir_deputy_end(weir_deputy *deputy)
{
    deputy->member->rider = (weir_rider){0};
    weir_lanes_free(deputy->lanes);
    weir_shares_free(deputy->shares);
    free(deputy->entries.items);
}

json_t *weir_deputy_stats(const weir_deputy *deputy, json_t *stats)
{
    if (stats && deputy->calls.decide)
        json_object_set_new(stats, "budget", weir_shares_describe(deputy->shares));
    return stats;
}

/* The keeper of a group that has no ledger */

#define MOST_ENTRIES 100000 /* that wait for a commit */

typedef struct {
    weir_deputy deputy;
    weir_keeper *inner;
} instance_keeper;

static void adopted(void *context)
{
    weir_deputy *deputy = context;
    deputy->entries.count = 0;
    weir_shares_adopt(deputy->shares);
}

static void committing(void *context)
{
    weir_shares_record(((weir_deputy *)context)->shares);
}

static void committed(void *context)
{
    instance_keeper *self = context;
    weir_entries *entries = &self->deputy.entries;
    for (size_t i = 0; i < entries->count; i++)
        self->inner->calls->note(self->inner, &entries->items[i]);
    entries->count = 0;
}

static void note(weir_keeper *keeper, const weir_entry *entry)
{
    instance_keeper *self = (instance_keeper *)keeper;
    if (!self->inner)
        return;
    if (entry->kind == WEIR_ENTRY_TICK && self->deputy.entries.count == 0)
        self->inner->calls->note(self->inner, entry); /* no commit need follow a tick */
    else
        weir_entries_add(&self->deputy.entries, entry);
    self->deputy.member->urgent |= self->deputy.entries.count > MOST_ENTRIES;
}

static json_t *stats(weir_keeper *keeper)
{
    weir_keeper *inner = ((instance_keeper *)keeper)->inner;
    return inner ? weir_deputy_stats((weir_deputy *)keeper, inner->calls->stats(inner)) : NULL;
}

static json_t *details(weir_keeper *keeper)
{
    weir_keeper *inner = ((instance_keeper *)keeper)->inner;
    return inner && inner->calls->details ? inner->calls->details(inner) : NULL;
}

static void reload(weir_keeper *keeper, const weir_lane_start *lanes, size_t lane_count)
{
    instance_keeper *self = (instance_keeper *)keeper;
    weir_deputy_reload(&self->deputy, lanes, lane_count);
    if (self->inner && self->inner->calls->reload)
        self->inner->calls->reload(self->inner, lanes, lane_count);
}

static void close_keeper(weir_keeper *keeper)
{
    instance_keeper *self = (instance_keeper *)keeper;
    if (self->inner)
        self->inner->calls->close(self->inner);
    weir_deputy_end(&self->deputy);
    free(self);
}

weir_keeper *weir_instance_keeper(weir_kafka *kafka, const weir_lane_start *lanes,
                                  size_t lane_count, weir_keeper *inner)
{
    instance_keeper *self = weir_alloc(1, sizeof *self);
    weir_keeper_calls calls = {
        .note = note, .stats = stats, .details = details, .reload = reload, .close = close_keeper};
    weir_deputy_start(&self->deputy, kafka, lanes, lane_count, calls,
                      (weir_rider){self, adopted, committing, committed});
    self->inner = inner;
    return &self->deputy.keeper;
}
