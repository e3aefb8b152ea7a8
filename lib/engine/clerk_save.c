/* A clerk's life: made, saved at checkpoints, reloaded and freed. */
#include "engine/clerk_state.h"

#include "base/memory.h"

#include <stdlib.h>

#define SAVED "{s:I, s:i, s:o, s:I, s:I, s:o}"
#define CLOCK_WORDS 13

_Static_assert(sizeof(weir_clock) == CLOCK_WORDS * sizeof(int64_t), "the clock is saved as words");

static json_t *clock_to_json(const weir_clock *clock)
{
    int64_t words[CLOCK_WORDS];
    memcpy(words, clock, sizeof words);
    json_t *json = json_array();
    for (size_t i = 0; i < CLOCK_WORDS; i++)
        json_array_append_new(json, json_integer(words[i]));
    return json;
}

static void clock_from_json(const json_t *json, weir_clock *clock)
{
    weir_time leap = clock->leap;
    int64_t words[CLOCK_WORDS];
    for (size_t i = 0; i < CLOCK_WORDS; i++)
        words[i] = json_integer_value(json_array_get(json, i));
    memcpy(clock, words, sizeof words);
    clock->leap = leap;
}

json_t *weir_clerk_save(const weir_clerk *clerk)
{
    const weir_plan *plan = clerk->desk.plan;
    json_t *deciders = json_object();
    for (size_t i = 0; i < plan->lane_count; i++)
        json_object_set_new(deciders, plan->lanes[i].settings.name,
                            weir_decider_save(clerk->deciders[i]));
    bool reports = clerk->desk.stats_every.length > 0;
    return json_pack(
        SAVED, "events", (json_int_t)clerk->counts.events, "timing", (int)clerk->timing, "clock",
        clock_to_json(&clerk->clock), "every", (json_int_t)clerk->desk.stats_every.length, "report",
        (json_int_t)(reports ? clerk->next_report : WEIR_NO_TIME), "deciders", deciders);
}

static bool load(weir_clerk *clerk, const json_t *saved, weir_error *error)
{
    json_int_t events = 0, every = 0, report = 0;
    json_t *clock = NULL;
    int saved_timing = 0;
    json_t *deciders = NULL;
    if (json_unpack((json_t *)saved, SAVED, "events", &events, "timing", &saved_timing, "clock",
                    &clock, "every", &every, "report", &report, "deciders", &deciders))
        return weir_fail(error, WEIR_IO_FAILED, "the state's record of progress is damaged");
    clerk->counts.events = (uint64_t)events;
    clerk->timing = (timing)saved_timing;
    clock_from_json(clock, &clerk->clock);
    if (every && every == clerk->desk.stats_every.length)
        clerk->next_report = report;

    const weir_plan *plan = clerk->desk.plan;
    for (size_t i = 0; i < plan->lane_count; i++) {
        const json_t *decider = json_object_get(deciders, plan->lanes[i].settings.name);
        if (decider && !weir_decider_load(clerk->deciders[i], decider, error))
            return false;
    }
    return true;
}

weir_clerk *weir_clerk_new(weir_desk desk, const json_t *saved, weir_error *error)
{
    weir_clerk *clerk = weir_alloc(1, sizeof *clerk);
    clerk->desk = desk;
    for (size_t i = 0; i < desk.plan->lane_count; i++)
        clerk->deciders[i] = weir_decider_new(&desk.plan->lanes[i].settings);
    clerk->clock = weir_clock_start(desk.plan->lanes[0].settings.horizon);
    clerk->origin = clerk->watermark = clerk->used_ahead = WEIR_NO_TIME;
    clerk->next_report = desk.stats_every.length ? WEIR_NO_TIME : WEIR_END_OF_TIME;
    clerk->queue = desk.labels ? weir_labels_queue(desk.labels) : NULL;
    clerk->labels_until = WEIR_AT_ONCE;
    clerk->news.ended = !desk.labels;
    if (saved && !load(clerk, saved, error)) {
        weir_clerk_free(clerk);
        return NULL;
    }
    return clerk;
}

static weir_decider *take_decider(weir_clerk *clerk, const weir_settings *settings)
{
    const weir_plan *old = clerk->desk.plan;
    for (size_t i = 0; i < old->lane_count; i++) {
        weir_decider *kept = clerk->deciders[i];
        if (strcmp(old->lanes[i].settings.name, settings->name) == 0) {
            clerk->deciders[i] = NULL;
            weir_decider_reload(kept, settings);
            return kept;
        }
    }
    return weir_decider_new(settings);
}

static void free_deciders(weir_clerk *clerk)
{
    for (size_t i = 0; i < WEIR_MAX_LANES; i++)
        if (clerk->deciders[i])
            weir_decider_free(clerk->deciders[i]);
}

void weir_clerk_reload(weir_clerk *clerk, const weir_plan *plan)
{
    weir_decider *deciders[WEIR_MAX_LANES] = {0};
    for (size_t i = 0; i < plan->lane_count; i++)
        deciders[i] = take_decider(clerk, &plan->lanes[i].settings);
    free_deciders(clerk);
    memcpy(clerk->deciders, deciders, sizeof deciders);
    memset(clerk->named, 0, sizeof clerk->named);
    clerk->desk.plan = plan;

    weir_keeper *keeper = clerk->desk.keeper;
    weir_lane_start starts[WEIR_MAX_LANES];
    weir_plan_starts(plan, starts);
    if (keeper)
        keeper->calls->reload(keeper, starts, plan->lane_count);
}

void weir_clerk_free(weir_clerk *clerk)
{
    if (!clerk)
        return;
    free_deciders(clerk);
    weir_label_queue_free(&clerk->held);
    free(clerk);
}
