#include "engine/clerk.h"

#include "base/log.h"
#include "base/memory.h"
#include "engine/faults.h"
#include "engine/router.h"
#include "policy/budget.h"

#include <stdlib.h>

#define LOOK_AHEAD 12          /* entries between a hint to the keeper and its use */
#define NAMES_KEPT 32768       /* keys whose names the ledger is known to have */
#define CATCH_UP_STEPS 256     /* in a horizon */
#define AGES (3650 * WEIR_DAY) /* a label this far from the events has a stand-in for a time */
#define RUN 64                 /* rows that are judged at once */

typedef enum {
    TIMING_UNKNOWN,
    TIMING_OWN,    /* events have times */
    TIMING_ARRIVAL /* none has shown one */
} timing;

struct weir_clerk {
    weir_desk desk;
    weir_decider *deciders[WEIR_MAX_LANES];
    weir_clerk_counts counts;

    timing timing;
    weir_time arrival;     /* of this batch */
    weir_time ticked;      /* the last arrival that the keeper was told of */
    weir_clock clock;      /* of the events alone, which labels are merged by */
    weir_time origin;      /* the clock's first time in this run */
    weir_time next_report; /* a time, or a count of events */

    weir_label_queue *queue;
    weir_time labels_until; /* all labels up to this time have left the queue */
    weir_label_news news;
    bool events_ended;
    weir_time watermark; /* the last that the keeper was told of */

    weir_batch *batch; /* the one in hand, and the row before which a report belongs */
    size_t row;
    size_t judged; /* rows before this have a verdict, if perhaps by an earlier policy */
    uint64_t named[NAMES_KEPT];
};

static bool policy_alone_decides(const weir_plan *plan)
{
    const weir_settings *settings = &plan->lanes[0].settings;
    return settings->explore == 0 && !weir_allowance_caps(&settings->budget);
}

bool weir_clerk_is_idle(const weir_plan *plan)
{
    return !plan->keeps_ledger && policy_alone_decides(plan);
}

/* Entries */

static void note(weir_clerk *clerk, const weir_entry *entry)
{
    weir_keeper *keeper = clerk->desk.keeper;
    if (keeper)
        keeper->calls->note(keeper, entry);
}

static void expect(weir_clerk *clerk, uint64_t id)
{
    weir_keeper *keeper = clerk->desk.keeper;
    if (keeper && keeper->calls->expect)
        keeper->calls->expect(keeper, id);
}

static void note_moment(weir_clerk *clerk, weir_entry_kind kind, weir_time time)
{
    note(clerk, &(weir_entry){.kind = (uint8_t)kind, .time = time});
}

static void note_name(weir_clerk *clerk, weir_entry_kind kind, size_t lane, uint64_t key,
                      uint32_t name)
{
    uint64_t mark = key + lane * 16 + kind * 2;
    uint64_t *kept = &clerk->named[(mark >> 1) % NAMES_KEPT];
    if (key == 0 || *kept == mark)
        return;
    *kept = mark;
    weir_entry entry = {
        .kind = (uint8_t)kind, .lane = (uint8_t)lane, .id = key, .time = WEIR_NO_TIME, .name = ""};
    memccpy(entry.name, weir_batch_text(clerk->batch, name), '\0', sizeof entry.name - 1);
    note(clerk, &entry);
}

/* Statistics are written just before the first record past each multiple of the span. */
static void report_if_due(weir_clerk *clerk, int64_t reached)
{
    int64_t every = clerk->desk.stats_every.length;
    if (reached < clerk->next_report || reached == WEIR_NO_TIME)
        return;
    if (clerk->next_report != WEIR_NO_TIME)
        weir_router_report(clerk->batch, clerk->row, weir_clerk_stats(clerk));
    clerk->next_report = reached - (reached % every + every) % every + every;
}

static inline void pass_time(weir_clerk *clerk, weir_time time)
{
    if (time >= clerk->next_report && !clerk->desk.stats_every.in_events)
        report_if_due(clerk, time);
}

/* Labels */

static void note_label(weir_clerk *clerk, uint64_t id, weir_time time, weir_label label)
{
    if (clerk->timing == TIMING_ARRIVAL && time != WEIR_WITH_ITS_EVENT)
        time = WEIR_NO_TIME;
    note(clerk,
         &(weir_entry){.kind = WEIR_ENTRY_LABEL, .id = id, .time = time, .label = (uint8_t)label});
}

/* Sorting brings times such as 0 and 9999-12-31 together, where they would vouch for each other. */
static bool is_stand_in(const weir_clerk *clerk, weir_time time)
{
    weir_time now = clerk->clock.now;
    return now != WEIR_NO_TIME && !weir_labels_are_live(clerk->desk.labels) &&
           llabs(time - now) > AGES && llabs(time - now) > clerk->clock.leap;
}

static inline void take_up_to(weir_clerk *clerk, weir_time until)
{
    weir_label_queue *queue = clerk->queue;
    for (; queue && queue->first < queue->count; queue->first++) {
        weir_queued_label item = queue->items[queue->first];
        weir_time time = weir_queued_time(item);
        if (time > until)
            break;
        if (queue->first + LOOK_AHEAD < queue->count)
            expect(clerk, queue->items[queue->first + LOOK_AHEAD].id);
        if (time == WEIR_AT_ONCE)
            time = WEIR_NO_TIME;
        else if (time == WEIR_AHEAD || is_stand_in(clerk, time))
            time = WEIR_WITH_ITS_EVENT;
        else if (clerk->timing == TIMING_OWN && time - clerk->clock.leap <= clerk->clock.now)
            pass_time(clerk, time);
        note_label(clerk, item.id, time, weir_queued_value(item));
    }
}

static inline void take_labels(weir_clerk *clerk, weir_time until)
{
    if (until > clerk->labels_until)
        clerk->labels_until = until;
    take_up_to(clerk, clerk->labels_until);
}

static inline bool is_vouched_for(const weir_clock *clock)
{
    return clock->jumps > 1 || clock->believed > 1;
}

/* A lone first time may be wild, and is then not to make every label due. */
static bool may_be_wild(const weir_clerk *clerk)
{
    const weir_label_queue *queue = clerk->queue;
    if (is_vouched_for(&clerk->clock) || queue->first == queue->count)
        return false;
    weir_time oldest = weir_queued_time(queue->items[queue->first]);
    return oldest > WEIR_AT_ONCE && oldest + clerk->clock.leap < clerk->clock.now;
}

static bool needs_watermark(const weir_clerk *clerk)
{
    return clerk->desk.labels && weir_labels_are_live(clerk->desk.labels) &&
           clerk->timing != TIMING_ARRIVAL;
}

/* Labels may be used ahead of idle events, so the events hold the watermark too. */
static void note_watermark(weir_clerk *clerk, weir_time events)
{
    weir_time labels = clerk->news.watermark == WEIR_NO_TIME ? events : clerk->news.watermark;
    weir_time watermark = labels < events ? labels : events;
    if (!needs_watermark(clerk))
        watermark = WEIR_END_OF_TIME; /* an earlier run may have left one */
    if (watermark != clerk->watermark && watermark != WEIR_NO_TIME)
        note_moment(clerk, WEIR_ENTRY_WATERMARK, clerk->watermark = watermark);
}

/*
 * The watermark follows a backlog of labels step by step. Ahead of them it would expire the very
 * events that they are for, and in one leap behind them it would look like a feed that had stopped.
 */
static void take_overdue(weir_clerk *clerk, weir_time events)
{
    const weir_label_queue *queue = clerk->queue;
    weir_time due = clerk->events_ended ? WEIR_END_OF_TIME : clerk->clock.now;
    while (needs_watermark(clerk) && queue->first < queue->count) {
        weir_time oldest = weir_queued_time(queue->items[queue->first]);
        if (oldest > due || may_be_wild(clerk))
            break;
        note_watermark(clerk, oldest < events ? oldest : events);
        weir_time step = oldest + clerk->clock.leap / CATCH_UP_STEPS;
        take_up_to(clerk, step < due ? step : due);
    }
    note_watermark(clerk, events);
}

static bool collect_labels(weir_clerk *clerk, weir_time until, weir_error *error)
{
    if (!clerk->desk.labels)
        return true;
    if (!weir_labels_collect(clerk->desk.labels, clerk->origin, until, &clerk->news, error))
        return false;
    clerk->counts.label_errors += clerk->news.errors;
    for (uint64_t i = 0; i < clerk->news.errors; i++)
        note_moment(clerk, WEIR_ENTRY_ERROR, WEIR_NO_TIME);
    return true;
}

/* Rows */

static weir_verdict decide(weir_clerk *clerk, size_t lane, const weir_event *event,
                           uint32_t *version)
{
    weir_keeper *keeper = clerk->desk.keeper;
    const weir_policy *policy =
        keeper ? keeper->policies[lane] : clerk->desk.plan->lanes[lane].policy;
    *version = policy->version;
    if (lane == 0 && keeper && keeper->calls->decide)
        return keeper->calls->decide(keeper, event);
    return weir_decide(clerk->deciders[lane], policy, event);
}

/* One search of a curve is a chain of waits, and a run of searches overlaps them. */
static inline void give_verdict(weir_clerk *clerk, weir_row *row)
{
    const weir_keeper *keeper = clerk->desk.keeper;
    if (clerk->row < clerk->judged && row->version == keeper->policies[0]->version)
        return;
    if (!keeper || keeper->calls->decide || !policy_alone_decides(clerk->desk.plan)) {
        row->verdict = decide(clerk, 0, &row->event, &row->version);
        return;
    }
    size_t left = clerk->batch->count - clerk->row;
    clerk->judged = clerk->row + (left < RUN ? left : RUN);
    weir_rows_judge(row, clerk->judged - clerk->row, clerk->desk.plan, keeper->policies[0]);
}

static inline weir_entry entry_of(const weir_row *row, const weir_event *event)
{
    return (weir_entry){.kind = WEIR_ENTRY_EVENT,
                        .id = event->id,
                        .time = row->event.time,
                        .base = event->base,
                        .costs = event->costs,
                        .segment = event->segment,
                        .model = event->model,
                        .propensity = row->verdict.propensity,
                        .version = row->version,
                        .decision = row->verdict.decision,
                        .side = row->verdict.decision,
                        .label = row->label};
}

static void note_lanes(weir_clerk *clerk, const weir_row *row)
{
    size_t lane_count = clerk->desk.plan->lane_count;
    weir_lane_row *lanes = &clerk->batch->lane_rows[clerk->row * lane_count];
    for (size_t i = 0; i < lane_count; i++) {
        weir_event *event = &lanes[i].event;
        if (!lanes[i].usable)
            continue;
        note_name(clerk, WEIR_ENTRY_SEGMENT, i, event->segment, lanes[i].segment_name);
        note_name(clerk, WEIR_ENTRY_MODEL, i, event->model, lanes[i].model_name);
        weir_entry entry = entry_of(row, event);
        entry.lane = (uint8_t)i;
        event->time = row->event.time;
        if (i > 0)
            entry.decision = decide(clerk, i, event, &entry.version).decision;
        note(clerk, &entry);
    }
}

static inline void advance(weir_clerk *clerk, const weir_row *row, weir_entry_kind kind)
{
    if (!clerk->queue && clerk->desk.stats_every.length == 0)
        return;
    weir_clock *clock = &clerk->clock;
    weir_clock_see(
        clock, &(weir_entry){.kind = (uint8_t)kind, .id = row->event.id, .time = row->event.time});
    if (!is_vouched_for(clock))
        return;
    take_labels(clerk, clock->now);
    pass_time(clerk, clock->now);
}

static inline void decide_event(weir_clerk *clerk, weir_row *row)
{
    if (clerk->desk.stats_every.in_events)
        report_if_due(clerk, clerk->clock.events++);
    if (clerk->timing == TIMING_ARRIVAL)
        row->event.time = clerk->arrival;
    else
        advance(clerk, row, WEIR_ENTRY_EVENT);
    give_verdict(clerk, row);
    if (!clerk->desk.keeper)
        return;
    if (weir_has_lane_rows(clerk->desk.plan)) {
        note_lanes(clerk, row);
    } else {
        weir_entry entry = entry_of(row, &row->event);
        note(clerk, &entry);
    }
}

/* A budget outranks even --on-error flag. */
static void decide_error(weir_clerk *clerk, weir_row *row)
{
    weir_keeper *keeper = clerk->desk.keeper;
    weir_time time = clerk->timing == TIMING_ARRIVAL ? clerk->arrival : row->event.time;
    weir_decision decision = weir_decision_on_error(clerk->desk.plan);
    if (decision == WEIR_FLAG &&
        !(keeper && keeper->calls->spend ? keeper->calls->spend(keeper, time)
                                         : weir_decider_spend(clerk->deciders[0], time)))
        decision = WEIR_PASS;
    row->verdict.decision = (uint8_t)decision;
}

static void take_row(weir_clerk *clerk, weir_row *row)
{
    switch (row->kind) {
    case WEIR_ROW_EVENT:
        clerk->counts.events++;
        decide_event(clerk, row);
        break;
    case WEIR_ROW_LABEL:
        clerk->counts.labels++;
        if (clerk->timing != TIMING_ARRIVAL)
            advance(clerk, row, WEIR_ENTRY_LABEL);
        note_label(clerk, row->event.id, row->event.time, row->label);
        break;
    case WEIR_ROW_BAD_LABEL:
        break;
    default:
        decide_error(clerk, row);
    }
    if (weir_is_error(row))
        note_moment(clerk, WEIR_ENTRY_ERROR, WEIR_NO_TIME);
}

/* Batches */

/* Settles whether events have times of their own, and returns that of the batch's last event. */
static weir_time look_at_times(weir_clerk *clerk, const weir_batch *batch)
{
    weir_time last = WEIR_NO_TIME;
    for (size_t i = batch->count; i-- > 0;) {
        const weir_row *row = &batch->rows[i];
        if (row->kind != WEIR_ROW_EVENT)
            continue;
        if (row->event.time == WEIR_NO_TIME) {
            clerk->timing = clerk->timing == TIMING_OWN ? TIMING_OWN : TIMING_ARRIVAL;
            continue;
        }
        clerk->timing = TIMING_OWN;
        last = last == WEIR_NO_TIME ? row->event.time : last;
        if (clerk->clock.now != WEIR_NO_TIME && clerk->origin != WEIR_NO_TIME)
            break;
        clerk->origin = row->event.time;
    }
    return last;
}

/* Labels come first, so that those of a file wait for their events however long the run. */
static void tick(weir_clerk *clerk, const weir_batch *batch)
{
    weir_span period = clerk->desk.plan->lanes[0].settings.budget.period;
    if (clerk->arrival == 0 && clerk->desk.events_can_wait && period.length && !period.in_events)
        weir_log(WEIR_LOG_WARNING, "the events have no time, so --budget runs on the wall clock; "
                                   "name one with --time-field, or use a share or N/5000ev");
    weir_time now = weir_wall_clock();
    clerk->arrival = now > clerk->arrival ? now : clerk->arrival;
    take_labels(clerk, WEIR_END_OF_TIME);
    clerk->labels_until = WEIR_AT_ONCE;
    if (clerk->arrival - clerk->ticked < (batch->count ? WEIR_MILLISECOND : WEIR_SECOND))
        return;
    note_moment(clerk, WEIR_ENTRY_TICK, clerk->ticked = clerk->arrival);
    pass_time(clerk, clerk->arrival);
}

bool weir_clerk_decide(weir_clerk *clerk, weir_batch *batch, weir_error *error)
{
    weir_keeper *keeper = clerk->desk.keeper;
    clerk->batch = batch;
    clerk->row = clerk->judged = 0;
    weir_time last = look_at_times(clerk, batch);
    if ((keeper && keeper->calls->tend && !keeper->calls->tend(keeper, error)) ||
        !collect_labels(clerk, clerk->desk.events_can_wait ? last : WEIR_NO_TIME, error))
        return false;

    weir_time now = clerk->clock.now;
    weir_time events = clerk->events_ended ? WEIR_END_OF_TIME : last != WEIR_NO_TIME ? last : now;
    take_overdue(clerk, events);
    if (clerk->timing == TIMING_ARRIVAL)
        tick(clerk, batch);
    else
        take_labels(clerk, WEIR_AT_ONCE);
    bool idle = batch->count == 0 && now != WEIR_NO_TIME && !clerk->desk.events_can_wait;
    if (idle && needs_watermark(clerk) && !may_be_wild(clerk))
        take_up_to(clerk, now + clerk->clock.leap);

    for (; clerk->row < batch->count; clerk->row++) {
        if (clerk->row + LOOK_AHEAD < batch->count)
            expect(clerk, batch->rows[clerk->row + LOOK_AHEAD].event.id);
        take_row(clerk, &batch->rows[clerk->row]);
    }
    return true;
}

bool weir_clerk_has_all_labels(const weir_clerk *clerk)
{
    return clerk->news.ended;
}

bool weir_clerk_finish(weir_clerk *clerk, weir_batch *batch, bool sparing, weir_error *error)
{
    clerk->batch = batch;
    clerk->row = batch->count;
    if (!collect_labels(clerk, WEIR_NO_TIME, error))
        return false;
    clerk->events_ended = true;
    bool had_events = clerk->desk.events_can_wait || clerk->origin != WEIR_NO_TIME;
    bool spares = sparing && had_events && clerk->clock.now != WEIR_NO_TIME &&
                  !clerk->desk.plan->lanes[0].settings.horizon.in_events;
    take_overdue(clerk, WEIR_END_OF_TIME);
    take_labels(clerk, spares ? clerk->clock.now + clerk->clock.leap : WEIR_END_OF_TIME);
    return true;
}

json_t *weir_clerk_stats(const weir_clerk *clerk)
{
    weir_keeper *keeper = clerk->desk.keeper;
    json_t *stats = keeper && keeper->calls->stats ? keeper->calls->stats(keeper) : NULL;
    json_t *budget =
        stats && !keeper->calls->decide ? weir_decider_budget(clerk->deciders[0]) : NULL;
    if (budget)
        json_object_set_new(stats, "budget", budget);
    return stats;
}

weir_clerk_counts weir_clerk_count(const weir_clerk *clerk)
{
    return clerk->counts;
}

/* Starting and saving */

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
    clerk->origin = clerk->watermark = WEIR_NO_TIME;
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
    free(clerk);
}
