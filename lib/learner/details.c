/* What a page needs to draw a lane's history, curves and feeds. */
#include "learner/report.h"

#include <math.h>
#include <stdlib.h>

#define SERIES_STEPS 60
#define CURVE_BINS 40

/* Takes over a block. */
static json_t *cost_alone(json_t *block)
{
    json_t *brief = json_pack("{sO sO}", "events", json_object_get(block, "events"), "cost",
                              json_object_get(json_object_get(block, "estimated"), "cost"));
    json_decref(block);
    return brief;
}

static json_t *step_json(const weir_survey *survey, const weir_cohort *cohorts, size_t count)
{
    weir_estimate *estimate = weir_estimate_new(survey, false);
    weir_tally tally = {0};
    for (size_t i = 0; i < count; i++) {
        weir_tally_add(&tally, &cohorts[i].slice->sums.tally);
        weir_estimate_add(estimate, &cohorts[i]);
    }
    weir_guess guess = {0};
    weir_estimate_read(estimate, 0, &guess);
    weir_estimate_free(estimate);
    json_t *step = weir_block_json(survey, &tally, &guess);
    if (survey->lane->shadow)
        step = cost_alone(step);
    json_object_set_new(step, "time", weir_time_json(cohorts[count - 1].slice->sums.newest.at[0]));
    return step;
}

/*
 * Steps are whole multiples of the oldest slices, so that all but the ends are equally long. An
 * end of under half a step would be all noise, and joins its neighbour.
 */
static json_t *steps_json(const weir_survey *survey, const weir_timeline *timeline,
                          const weir_cohort *from, const weir_cohort *end)
{
    json_t *steps = json_array();
    if (from == end)
        return steps;
    bool unit = timeline->in_events;
    int64_t start = from->slice->sums.oldest.at[unit], now = survey->lane->state.now.at[unit];
    int64_t step = timeline->levels[from->level].step;
    step *= (now - start) / step / (SERIES_STEPS - 2) + 1;
    for (const weir_cohort *to = from; from < end; from = to) {
        int64_t limit = (weir_floor_divide(from->slice->sums.newest.at[unit] - 1, step) + 1) * step;
        if (limit - start < step / 2)
            limit += step;
        while (to < end && (to->slice->sums.newest.at[unit] <= limit || now - limit < step / 2))
            to++;
        json_array_append_new(steps, step_json(survey, from, (size_t)(to - from)));
    }
    return steps;
}

static json_t *series_json(const weir_survey *survey)
{
    const weir_learner_lane *lane = survey->lane;
    json_t *series = json_object();
    for (size_t i = 0; i < lane->settings.window_count; i++) {
        const weir_window_setting *window = &lane->settings.windows[i];
        const weir_timeline *timeline = &lane->timelines[window->span.in_events];
        size_t level = weir_timeline_level(timeline, window->span.length);
        weir_cohorts all;
        weir_cohorts_judge(&all, lane, timeline);
        const weir_cohort *from = all.cohorts, *end = from + all.count;
        while (from < end && from->level > level)
            from++;
        json_object_set_new(series, window->name, steps_json(survey, timeline, from, end));
        free(all.cohorts);
    }
    return series;
}

static json_t *bins_json(const weir_profile *profile)
{
    json_t *bins = json_array();
    size_t width = (profile->count + CURVE_BINS - 1) / CURVE_BINS;
    for (size_t first = 0; first < profile->count; first += width) {
        weir_bin sum = {0};
        for (size_t i = first; i < first + width && i < profile->count; i++) {
            sum.base += profile->bins[i].base * profile->bins[i].events;
            sum.events += profile->bins[i].events;
            sum.exposure += profile->bins[i].exposure;
            sum.positives += profile->bins[i].positives;
        }
        double rate = sum.exposure > 0 ? fmin(sum.positives / sum.exposure, 1) : NAN;
        json_array_append_new(
            bins, json_pack("{sosfsfso}", "base", weir_figure(sum.base / sum.events), "events",
                            sum.events, "exposure", sum.exposure, "rate", weir_figure(rate)));
    }
    return bins;
}

static json_t *curves_json(const weir_survey *survey)
{
    json_t *curves = json_array();
    for (size_t model = 0; model < WEIR_MAX_MODELS; model++) {
        const weir_profile *profile = survey->models[model];
        if (!profile)
            continue;
        json_t *knots = json_array();
        for (size_t i = 0; i < profile->curve.count; i++)
            json_array_append_new(knots, json_pack("[ff]", profile->curve.knots[i].base,
                                                   profile->curve.knots[i].probability));
        json_array_append_new(curves,
                              json_pack("{so?soso}", "model",
                                        json_string(survey->lane->state.strata.models[model].name),
                                        "knots", knots, "bins", bins_json(profile)));
    }
    return curves;
}

static json_t *side_json(const weir_survey *survey, int which)
{
    static const char *const silence[] = {[WEIR_SIDE_UNTRIED] = "untried",
                                          [WEIR_SIDE_ACQUITS] = "negative",
                                          [WEIR_SIDE_SAMPLED] = "sampled",
                                          [WEIR_SIDE_BLIND] = "blind"};
    const weir_side *side = &survey->pool.sides[which];
    const weir_feed *feed = &survey->lane->state.feeds[which];
    return json_pack(
        "{sssosbsfsfso?}", "silence", silence[side->kind], "labelled",
        weir_figure(feed->matured > 0 ? side->coverage : NAN), "starved", feed->starved, "used",
        side->used, "left_out", side->left_out, "delays",
        side->timed ? weir_delay_curve_to_json(&side->reported[1], survey->lane->settings.horizon)
                    : NULL);
}

static json_t *history_json(const weir_learner_lane *lane)
{
    json_t *history = json_array();
    for (size_t i = 0; i <= WEIR_PAST_POLICIES; i++) {
        const weir_policy *policy = lane->past[i];
        if (policy)
            json_array_append_new(
                history, json_pack("{sIsososo?}", "version", (json_int_t)policy->version, "time",
                                   weir_time_json(policy->time), "threshold",
                                   weir_figure(weir_policy_threshold(policy, &lane->settings)),
                                   "evidence", json_deep_copy(policy->evidence)));
    }
    return history;
}

static json_t *turns_json(const weir_lane_state *state)
{
    json_t *turns = json_array();
    for (const weir_turn *turn = state->turns; turn < state->turns + WEIR_TURNS; turn++)
        if (turn->status[0])
            json_array_append_new(
                turns, json_pack("{so ss so?}", "time", weir_time_json(turn->time), "state",
                                 turn->status, "reason", json_string(turn->reason)));
    return turns;
}

static json_t *span_json(weir_span span)
{
    return span.in_events ? json_pack("{sI}", "events", (json_int_t)span.length)
                          : json_pack("{sf}", "seconds", (double)span.length / WEIR_SECOND);
}

json_t *weir_lane_series(const weir_learner_lane *lane)
{
    weir_survey *survey = weir_survey_new(lane, true);
    json_t *series = series_json(survey);
    weir_survey_free(survey);
    return series;
}

json_t *weir_lane_details(const weir_learner_lane *lane)
{
    weir_survey *survey = weir_survey_new(lane, true);
    json_t *details = json_pack(
        "{so so s{so so} so so sb so?}", "series", series_json(survey), "curves",
        curves_json(survey), "sides", weir_side_name(WEIR_PASS), side_json(survey, WEIR_PASS),
        weir_side_name(WEIR_FLAG), side_json(survey, WEIR_FLAG), "history", history_json(lane),
        "turns", turns_json(&lane->state), "raw", lane->settings.score_kind == WEIR_SCORE_RAW,
        "horizon", lane->join ? span_json(lane->settings.horizon) : NULL);
    weir_survey_free(survey);
    return details;
}
