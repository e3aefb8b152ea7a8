/* When each label of --labels reaches the ledger, and how far events may mature meanwhile. */
#include "engine/clerk_state.h"

#include "base/memory.h"

#include <stdlib.h>

#define CATCH_UP_STEPS 256     /* in a horizon */
#define AGES (3650 * WEIR_DAY) /* a label this far from the events has a stand-in for a time */

void weir_clerk_note_label(weir_clerk *clerk, uint64_t id, weir_time time, weir_label label)
{
    if (clerk->timing == TIMING_ARRIVAL && time != WEIR_WITH_ITS_EVENT)
        time = WEIR_NO_TIME;
    note(clerk,
         &(weir_entry){.kind = WEIR_ENTRY_LABEL, .id = id, .time = time, .label = (uint8_t)label});
}

/*
 * Whether a time in history says nothing. Sorting brings stand-ins such as 0 and 9999-12-31
 * together, where they would vouch for each other.
 */
static bool is_useless(const weir_clerk *clerk, weir_time time)
{
    weir_time now = clerk->clock.now;
    bool far =
        now != WEIR_NO_TIME && llabs(time - now) > AGES && llabs(time - now) > clerk->clock.leap;
    return (far || clerk->timing == TIMING_ARRIVAL) && !weir_labels_are_live(clerk->desk.labels);
}

static inline void take_up_to(weir_clerk *clerk, weir_time until)
{
    weir_label_queue *queue = clerk->queue;
    for (; queue && queue->first < queue->count; queue->first++) {
        weir_queued_label item = queue->items[queue->first];
        weir_time time = weir_queued_time(item);
        if (time > until)
            break;
        if (queue->first + 4 * WEIR_LOOK_AHEAD < queue->count)
            weir_prefetch(&queue->items[queue->first + 4 * WEIR_LOOK_AHEAD]);
        if (queue->first + WEIR_LOOK_AHEAD < queue->count)
            expect(clerk, queue->items[queue->first + WEIR_LOOK_AHEAD].id);
        if (time == WEIR_AT_ONCE)
            time = WEIR_NO_TIME;
        else if (time == WEIR_AHEAD || is_useless(clerk, time))
            time = WEIR_WITH_ITS_EVENT;
        else if (clerk->timing == TIMING_OWN && time - clerk->clock.leap <= clerk->clock.now)
            pass_time(clerk, time);
        weir_clerk_note_label(clerk, item.id, time, weir_queued_value(item));
    }
}

void weir_clerk_take_labels(weir_clerk *clerk, weir_time until)
{
    if (until > clerk->labels_until)
        clerk->labels_until = until;
    take_up_to(clerk, clerk->labels_until);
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

static void take_ahead(weir_clerk *clerk)
{
    const weir_label_queue *queue = clerk->queue;
    size_t first = queue->first;
    take_up_to(clerk, clerk->clock.now + clerk->clock.leap);
    weir_time newest =
        queue->first > first ? weir_queued_time(queue->items[queue->first - 1]) : WEIR_NO_TIME;
    clerk->used_ahead = newest > clerk->used_ahead ? newest : clerk->used_ahead;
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

bool weir_clerk_gather_labels(weir_clerk *clerk, weir_time last, weir_error *error)
{
    if (!collect_labels(clerk, clerk->desk.events_can_wait ? last : WEIR_NO_TIME, error))
        return false;
    weir_time now = clerk->clock.now;
    /* Where labels have taken the clock ahead, a watermark at `last` would make the batch late. */
    weir_time events = last == WEIR_NO_TIME || clerk->used_ahead > now ? now : last;
    take_overdue(clerk, clerk->events_ended ? WEIR_END_OF_TIME : events);

    /* Events without times give nothing to merge by, so every label is due. */
    if (clerk->timing == TIMING_ARRIVAL) {
        weir_clerk_take_labels(clerk, WEIR_END_OF_TIME);
        clerk->labels_until = WEIR_AT_ONCE;
    } else {
        weir_clerk_take_labels(clerk, WEIR_AT_ONCE);
    }
    bool idle = clerk->batch->count == 0 && now != WEIR_NO_TIME && !clerk->desk.events_can_wait;
    if (idle && needs_watermark(clerk) && !may_be_wild(clerk))
        take_ahead(clerk);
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
    weir_clerk_take_labels(clerk, spares ? clerk->clock.now + clerk->clock.leap : WEIR_END_OF_TIME);
    return true;
}
