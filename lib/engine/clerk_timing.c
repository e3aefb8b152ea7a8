/*
 * Whether events have times of their own. The wall clock cannot be taken back, so one event without
 * a time does not start it: the first events wait at no time, for the clock that a later one starts
 * or for patience to run out. Labels are not to start it either, until an event has shown that
 * their times are on the same clock. So what a read happens to hold changes nothing.
 */
#include "engine/clerk_state.h"

#include "base/log.h"
#include "learner/report.h"

#define MOST_EVENTS 1000
#define MOST_TIME (10 * WEIR_SECOND)
#define LABELS_PATIENCE (60 * WEIR_SECOND) /* longer, since they can match nothing meanwhile */

static int64_t within(int64_t most, weir_span span, bool in_events)
{
    return span.length && span.in_events == in_events && span.length < most ? span.length : most;
}

/* Until this many events have come, none matures and nothing is retuned. */
static int64_t events_to_wait(const weir_clerk *clerk)
{
    const weir_settings *settings = &clerk->desk.plan->lanes[0].settings;
    const weir_allowance *budget = &settings->budget;
    int64_t most = MOST_EVENTS;
    if (budget->period.length && !budget->period.in_events && budget->count / 20 + 2 < most)
        most =
            budget->count / 20 + 2; /* with no clock to pace it, the first comers would take all */
    weir_span horizon = settings->horizon;
    if (clerk->queue)
        horizon.length = horizon.length / 100 + 1; /* the labels' wait must not pass for a delay */
    return within(within(most, horizon, true), settings->retune, true);
}

/* A tenth of the shortest span that a clock would measure. */
static weir_time time_to_wait(const weir_clerk *clerk)
{
    const weir_settings *settings = &clerk->desk.plan->lanes[0].settings;
    weir_time shortest = within(10 * MOST_TIME, clerk->desk.stats_every, false);
    shortest = within(within(shortest, settings->horizon, false), settings->retune, false);
    shortest = within(shortest, settings->budget.period, false);
    for (size_t i = 0; i < settings->window_count; i++)
        shortest = within(shortest, settings->windows[i].span, false);
    return shortest / 10;
}

/* A source of messages commits what it has handed over, and shares its clock with others. */
static bool can_wait(const weir_clerk *clerk, weir_time patience)
{
    return !clerk->batch->messages && !clerk->batch->last &&
           weir_wall_clock() - clerk->waiting_since < patience;
}

/* The events so far go to when the first came, and their flags are charged to the present. */
static void start_wall_clock(weir_clerk *clerk)
{
    clerk->timing = TIMING_ARRIVAL;
    if (clerk->counts.events == 0)
        return;
    note_moment(clerk, WEIR_ENTRY_LABEL, clerk->waiting_since); /* a tick starts no clock */
    for (size_t i = 0; i < clerk->desk.plan->lane_count; i++) {
        json_t *budget = weir_decider_budget(clerk->deciders[i]);
        weir_decider_set_spent(clerk->deciders[i], weir_wall_clock(),
                               json_integer_value(json_object_get(budget, "spent")));
        json_decref(budget);
    }
}

static void take_own_times(weir_clerk *clerk, weir_time first)
{
    if (clerk->timing == TIMING_ARRIVAL && clerk->desk.keeper &&
        first < weir_wall_clock() - WEIR_HOUR)
        weir_log(WEIR_LOG_WARNING, "the first events had no time, so the clock is at the present; "
                                   "those that now come with older times are counted at the clock");
    clerk->timing = TIMING_OWN;
}

/* The rows stay, as ones that do nothing. */
static void hold_labels(weir_clerk *clerk)
{
    weir_batch *batch = clerk->batch;
    for (weir_row *row = batch->rows; row < batch->rows + batch->count; row++)
        if (row->kind == WEIR_ROW_LABEL) {
            weir_label_queue_add(&clerk->held,
                                 weir_queued(row->event.id, row->event.time, row->label));
            row->kind = WEIR_ROW_BAD_LABEL;
        }
}

static void drop_label_times(weir_clerk *clerk, const weir_row *end)
{
    for (weir_row *row = clerk->batch->rows; row < end; row++)
        if (row->kind == WEIR_ROW_LABEL)
            row->event.time = WEIR_NO_TIME;
    for (size_t i = 0; i < clerk->held.count; i++) {
        weir_queued_label *item = &clerk->held.items[i];
        *item = weir_queued(item->id, WEIR_NO_TIME, weir_queued_value(*item));
    }
}

bool weir_clerk_settle_timing(weir_clerk *clerk)
{
    const weir_row *row = clerk->batch->rows, *end = row + clerk->batch->count;
    uint64_t timeless = clerk->counts.events;
    for (; row < end && (row->kind != WEIR_ROW_EVENT || row->event.time == WEIR_NO_TIME); row++)
        timeless += row->kind == WEIR_ROW_EVENT;
    if (clerk->timing == TIMING_UNKNOWN && timeless && !clerk->batch->messages)
        drop_label_times(clerk, row);
    if (row < end)
        take_own_times(clerk, row->event.time);
    if (clerk->timing != TIMING_UNKNOWN)
        return true;

    bool first_record = !clerk->waiting_since && (timeless || clerk->batch->count);
    bool first_event = timeless && !clerk->counts.events;
    if (first_record || first_event)
        clerk->waiting_since = weir_wall_clock();
    if (!timeless && can_wait(clerk, LABELS_PATIENCE)) {
        hold_labels(clerk);
        return false;
    }
    if (timeless &&
        (!can_wait(clerk, time_to_wait(clerk)) || timeless >= (uint64_t)events_to_wait(clerk)))
        start_wall_clock(clerk);
    return true;
}

bool weir_clerk_release_label(weir_clerk *clerk, weir_row *row)
{
    weir_label_queue *held = &clerk->held;
    if (held->first == held->count) {
        weir_label_queue_free(held);
        *held = (weir_label_queue){0};
        return false;
    }
    weir_queued_label item = held->items[held->first++];
    weir_time time = weir_queued_time(item);
    *row = (weir_row){.kind = WEIR_ROW_LABEL,
                      .event = {.id = item.id, .time = time == WEIR_AT_ONCE ? WEIR_NO_TIME : time},
                      .label = (uint8_t)weir_queued_value(item)};
    return true;
}

bool weir_clerk_holds_labels(const weir_clerk *clerk)
{
    return clerk->held.count > 0;
}

json_t *weir_clerk_live_stats(const weir_clerk *clerk)
{
    json_t *stats = weir_clerk_stats(clerk);
    if (stats && clerk->timing == TIMING_UNKNOWN && clerk->counts.events) {
        json_object_set_new(stats, "time", weir_time_json(weir_wall_clock()));
        weir_stats_date_labels(stats, clerk->waiting_since);
    }
    return stats;
}
