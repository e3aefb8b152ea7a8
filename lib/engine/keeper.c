#include "engine/keeper.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
    weir_keeper keeper;
    weir_learner *learner;
    size_t lane_count;
} memory_keeper;

static void take_policies(memory_keeper *self)
{
    for (size_t lane = 0; lane < self->lane_count; lane++)
        self->keeper.policies[lane] = weir_learner_policy(self->learner, lane);
}

static void expect(weir_keeper *keeper, uint64_t id)
{
    weir_learner_expect(((memory_keeper *)keeper)->learner, id);
}

static void note(weir_keeper *keeper, const weir_entry *entry)
{
    memory_keeper *self = (memory_keeper *)keeper;
    if (weir_learner_fold(self->learner, entry))
        take_policies(self);
}

static json_t *stats(weir_keeper *keeper)
{
    return weir_learner_stats(((memory_keeper *)keeper)->learner);
}

static json_t *details(weir_keeper *keeper)
{
    return weir_learner_details(((memory_keeper *)keeper)->learner);
}

static void reload(weir_keeper *keeper, const weir_lane_start *lanes, size_t lane_count)
{
    memory_keeper *self = (memory_keeper *)keeper;
    weir_learner_reload(self->learner, lanes, lane_count);
    self->lane_count = lane_count;
    take_policies(self);
}

static void close_keeper(weir_keeper *keeper)
{
    weir_learner_free(((memory_keeper *)keeper)->learner);
    free(keeper);
}

weir_keeper *weir_memory_keeper(weir_learner *learner, size_t lane_count)
{
    static const weir_keeper_calls calls = {.expect = expect,
                                            .note = note,
                                            .stats = stats,
                                            .details = details,
                                            .reload = reload,
                                            .close = close_keeper};
    memory_keeper *self = weir_alloc(1, sizeof *self);
    *self = (memory_keeper){{.calls = &calls}, learner, lane_count};
    take_policies(self);
    return &self->keeper;
}
