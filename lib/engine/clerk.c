#include "engine/clerk_state.h"

#include "base/log.h"
#include "engine/faults.h"
#include "engine/router.h"
#include "policy/budget.h"

#define RUN 64 /* rows that are judged at once */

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
void weir_clerk_report_if_due(weir_clerk *clerk, int64_t reached)
{
    int64_t every = clerk->desk.stats_every.length;
    if (reached < clerk->next_report || reached == WEIR_NO_TIME)
        return;
    if (clerk->next_report != WEIR_NO_TIME)
        weir_router_report(clerk->batch, clerk->row, weir_clerk_stats(clerk));
    clerk->next_report = reached - (reached % every + every) % every + every;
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
    weir_clerk_take_labels(clerk, clock->now);
    pass_time(clerk, clock->now);
}

static inline void decide_event(weir_clerk *clerk, weir_row *row)
{
    if (clerk->desk.stats_every.in_events)
        weir_clerk_report_if_due(clerk, clerk->clock.events++);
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
        weir_clerk_note_label(clerk, row->event.id, row->event.time, row->label);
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
    if (clerk->timing != TIMING_OWN && weir_clerk_settle_timing(clerk))
        for (weir_row held; weir_clerk_release_label(clerk, &held);)
            take_row(clerk, &held);
    weir_time last = WEIR_NO_TIME;
    for (size_t i = batch->count; i-- > 0;) {
        const weir_row *row = &batch->rows[i];
        if (row->kind != WEIR_ROW_EVENT || row->event.time == WEIR_NO_TIME)
            continue;
        last = last == WEIR_NO_TIME ? row->event.time : last;
        if (clerk->clock.now != WEIR_NO_TIME && clerk->origin != WEIR_NO_TIME)
            break;
        clerk->origin = row->event.time;
    }
    return last;
}

static void tick(weir_clerk *clerk)
{
    weir_span period = clerk->desk.plan->lanes[0].settings.budget.period;
    if (clerk->arrival == 0 && clerk->desk.events_can_wait && period.length && !period.in_events)
        weir_log(WEIR_LOG_WARNING, "the events have no time, so --budget runs on the wall clock; "
                                   "name one with --time-field, or use a share or N/5000ev");
    weir_time now = weir_wall_clock();
    clerk->arrival = now > clerk->arrival ? now : clerk->arrival;
    if (clerk->arrival - clerk->ticked < (clerk->batch->count ? WEIR_MILLISECOND : WEIR_SECOND))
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
        !weir_clerk_gather_labels(clerk, last, error))
        return false;
    if (clerk->timing == TIMING_ARRIVAL)
        tick(clerk);

    for (; clerk->row < batch->count; clerk->row++) {
        if (clerk->row + WEIR_LOOK_AHEAD < batch->count)
            expect(clerk, batch->rows[clerk->row + WEIR_LOOK_AHEAD].event.id);
        take_row(clerk, &batch->rows[clerk->row]);
    }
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
