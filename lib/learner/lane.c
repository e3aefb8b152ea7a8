#include "learner/lane.h"

#include "base/memory.h"

#include <stdlib.h>

#define FINE_STEPS 100
#define COARSE_STEPS 16

typedef struct {
    int64_t lengths[WEIR_MAX_LEVELS];
    size_t count;
} length_list;

static void add_length(length_list *list, bool in_events, weir_span span)
{
    if (span.in_events == in_events)
        list->lengths[list->count++] = span.length;
}

/*
 * Cohorts need fine steps over the horizon and the retune window. If one of those is in the other
 * unit, nobody can say how far back it reaches, so levels of ever longer steps stand ready.
 */
static void add_cohort_lengths(length_list *list, bool in_events, const weir_settings *settings)
{
    weir_span horizon = settings->horizon, window = settings->retune_window;
    add_length(list, in_events, horizon);
    add_length(list, in_events, (weir_span){2 * horizon.length, horizon.in_events});
    add_length(list, in_events, window);
    if (horizon.in_events == window.in_events || !in_events)
        return;
    int64_t length = horizon.in_events ? 2 * horizon.length : window.length;
    for (int i = 0; i < 5 && length < INT64_MAX / 8; i++)
        list->lengths[list->count++] = length *= 8;
}

static void start_timelines(weir_learner_lane *lane)
{
    const weir_settings *settings = &lane->settings;
    bool cohorts_in_events = settings->horizon.in_events || settings->retune_window.in_events;
    lane->cohorts = &lane->timelines[cohorts_in_events];
    for (size_t i = 0; i < WEIR_TIMELINES; i++) {
        bool coarse = i == WEIR_BY_STRATUM;
        bool in_events = coarse ? cohorts_in_events : i == WEIR_BY_EVENTS;
        length_list list = {0};
        if (coarse ? settings->segmented
                   : in_events == cohorts_in_events || in_events == settings->horizon.in_events)
            add_cohort_lengths(&list, in_events, settings);
        for (size_t j = 0; j < settings->window_count && !coarse; j++)
            add_length(&list, in_events, settings->windows[j].span);
        weir_timeline_start(&lane->timelines[i], in_events, list.lengths, list.count,
                            coarse ? COARSE_STEPS : FINE_STEPS);
        weir_timeline_advance(&lane->timelines[i], &lane->state.now);
    }
}

/* What the user says outranks what a saved policy measured elsewhere. */
static void assume_delays(weir_learner_lane *lane, const weir_policy *start)
{
    weir_span horizon = lane->settings.horizon, median = lane->settings.label_delay;
    const json_t *saved = json_object_get(start->delays, horizon.in_events ? "events" : "seconds");
    for (int side = 0; side < 2; side++) {
        weir_delay_curve curve = lane->assumed[side] = (weir_delay_curve){0};
        if (median.length && median.in_events == horizon.in_events)
            lane->assumed[side] =
                weir_delay_curve_exponential((double)median.length / (double)horizon.length);
        else if (weir_delay_curve_from_json(&curve, json_object_get(saved, weir_side_name(side)),
                                            horizon))
            lane->assumed[side] = curve;
    }
}

/* Gives a span that is "none" its default, and keeps sums of any other from overflowing. */
static weir_span span_or(weir_span span, weir_span otherwise)
{
    const int64_t longest = INT64_C(1) << 58;
    return !span.length
               ? otherwise
               : (weir_span){span.length < longest ? span.length : longest, span.in_events};
}

static weir_settings completed(const weir_settings *given)
{
    weir_settings settings = *given;
    settings.horizon = span_or(given->horizon, (weir_span){30 * WEIR_DAY, false});
    settings.retune_window = span_or(given->retune_window, settings.horizon);
    settings.retune = span_or(given->retune, (weir_span){0});
    return settings;
}

weir_learner_lane *weir_lane_new(const weir_settings *settings, const weir_policy *policy,
                                 const weir_clock *clock, weir_join_limits limits)
{
    weir_learner_lane *lane = weir_alloc(1, sizeof *lane);
    lane->settings = completed(settings);
    weir_span horizon = lane->settings.horizon;
    lane->clock = clock;
    lane->model = WEIR_MAX_MODELS;
    lane->policy = weir_policy_copy(policy);
    lane->past[WEIR_PAST_POLICIES] = weir_policy_copy(policy);
    if (settings->segmented)
        lane->segments = weir_alloc(WEIR_SEGMENT_SLOTS, sizeof *lane->segments);

    weir_lane_state *state = &lane->state;
    state->now.at[0] = WEIR_DAWN;
    state->settled = state->next_tidy = state->next_inspection = horizon.in_events ? 0 : WEIR_DAWN;
    state->feeds[WEIR_PASS] = state->feeds[WEIR_FLAG] = weir_feed_start(horizon);
    state->next_retune = settings->retune.length ? WEIR_DAWN : INT64_MAX;
    state->last_version = policy->version;
    state->start = settings->start;
    start_timelines(lane);
    assume_delays(lane, policy);
    if (settings->join)
        lane->join = weir_join_new(horizon, clock, weir_lane_observer(lane), limits);
    return lane;
}

void weir_lane_free(weir_learner_lane *lane)
{
    weir_join_free(lane->join);
    for (size_t i = 0; i < WEIR_TIMELINES; i++)
        weir_timeline_free(&lane->timelines[i]);
    for (size_t i = 0; i < WEIR_COUNT(lane->ranks); i++)
        free(lane->ranks[i]);
    for (size_t i = 0; i < WEIR_COUNT(lane->past); i++)
        weir_policy_free(lane->past[i]);
    weir_policy_free(lane->policy);
    free(lane->segments);
    free(lane);
}

const char *weir_lane_conflict(const weir_settings *before, const weir_settings *after)
{
    if ((before->score_kind == WEIR_SCORE_RAW) != (after->score_kind == WEIR_SCORE_RAW))
        return "--score-kind";
    if (before->segmented != after->segmented)
        return "--segment";
    if (before->by_model != after->by_model)
        return "--model-field";
    if (before->join != after->join)
        return "the join (--labels, --horizon or --retune)";
    if (before->horizon.in_events != after->horizon.in_events)
        return "the unit of --horizon";
    return NULL;
}

bool weir_lane_fits(const weir_learner_lane *lane, const weir_settings *settings)
{
    const weir_settings *before = &lane->settings, after = completed(settings);
    bool fits = !weir_lane_conflict(before, &after) &&
                weir_span_same(before->horizon, after.horizon) &&
                weir_span_same(before->retune_window, after.retune_window) &&
                before->window_count == after.window_count;
    for (size_t i = 0; fits && i < after.window_count; i++)
        fits = weir_span_same(before->windows[i].span, after.windows[i].span);
    return fits;
}

void weir_lane_reload(weir_learner_lane *lane, const weir_settings *settings,
                      const weir_policy *policy)
{
    weir_settings before = lane->settings, *after = &lane->settings;
    *after = completed(settings);
    after->score_kind = before.score_kind;
    after->segmented = before.segmented;
    after->by_model = before.by_model;
    after->join = before.join;
    after->horizon = before.horizon;
    after->retune_window = before.retune_window;
    after->window_count = before.window_count;
    memcpy(after->windows, before.windows, sizeof after->windows);

    weir_lane_state *state = &lane->state;
    if (!weir_span_same(before.retune, after->retune))
        state->next_retune = after->retune.length ? WEIR_DAWN : INT64_MAX;
    state->labels_at_retune = 0;
    weir_lane_start_over(lane, policy);
    assume_delays(lane, policy);
}
