#include "learner/report.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

json_t *weir_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *weir_time_json(weir_time time)
{
    char text[WEIR_TIME_SIZE];
    return time <= WEIR_DAWN ? json_null() : json_string(weir_time_format(time, text));
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static double known_cost(const weir_tally *tally, int decision, int as_if)
{
    return tally->known[decision][0].cost_if[as_if] + tally->known[decision][1].cost_if[as_if];
}

static double actual_cost(const weir_tally *tally)
{
    return known_cost(tally, WEIR_PASS, WEIR_PASS) + known_cost(tally, WEIR_FLAG, WEIR_FLAG);
}

static json_t *known_json(const weir_tally *tally, bool priced)
{
    json_int_t tp = tally->known[WEIR_FLAG][1].count, fp = tally->known[WEIR_FLAG][0].count;
    json_int_t fn = tally->known[WEIR_PASS][1].count, tn = tally->known[WEIR_PASS][0].count;
    return json_pack("{sIsIsIsIsososo}", "tp", tp, "fp", fp, "fn", fn, "tn", tn, "cost",
                     weir_figure(priced ? actual_cost(tally) : NAN), "recall",
                     weir_figure(ratio((double)tp, (double)(tp + fn))), "precision",
                     weir_figure(ratio((double)tp, (double)(tp + fp))));
}

static double savings_of(const weir_tally *tally, const weir_guess *guess, double cost)
{
    double baseline = INFINITY;
    for (int all = 0; all < 2; all++)
        baseline = fmin(baseline, known_cost(tally, WEIR_PASS, all) +
                                      known_cost(tally, WEIR_FLAG, all) + guess->cost_if[all]);
    return ratio(baseline - cost, baseline);
}

static double blind_share(const weir_tally *tally, const weir_guess *guess, double cost)
{
    double rest = fabs(cost - guess->unchecked_cost), unchecked = fabs(guess->unchecked_cost);
    if (rest + unchecked > 0)
        return unchecked / (rest + unchecked);
    return guess->unchecked > 0 ? guess->unchecked / (double)weir_tally_events(tally) : 0;
}

static json_t *estimated_json(const weir_tally *tally, const weir_guess *guess, bool priced,
                              bool has_curve)
{
    /* A figure times one of these is null if it should be. */
    double mapped = guess->unmapped > 0 ? NAN : 1, costed = priced ? mapped : NAN;
    bool verified = weir_tally_events(tally) ? 2 * guess->unverified <= guess->events : has_curve;
    double sure = verified ? 1 : NAN;

    double tp = ((double)tally->known[WEIR_FLAG][1].count + guess->positives[WEIR_FLAG]) * mapped;
    double fn = ((double)tally->known[WEIR_PASS][1].count + guess->positives[WEIR_PASS]) * mapped;
    double flagged = (double)tally->events[WEIR_FLAG];
    double cost = (actual_cost(tally) + guess->cost) * costed;
    double recall_variance = fn * fn * guess->variance[WEIR_FLAG] +
                             tp * tp * guess->variance[WEIR_PASS] - 2 * tp * fn * guess->covariance;
    return json_pack(
        "{sssosososososososo}", "basis", verified ? "labels" : "scores", "blind",
        weir_figure(blind_share(tally, guess, cost)), "cost", weir_figure(cost), "cost_sd",
        weir_figure(sqrt(fmax(guess->cost_variance, 0)) * costed * sure), "recall",
        weir_figure(ratio(tp, tp + fn)), "recall_sd",
        weir_figure(ratio(sqrt(fmax(recall_variance, 0)), (tp + fn) * (tp + fn)) * sure),
        "precision", weir_figure(ratio(tp, flagged)), "precision_sd",
        weir_figure(ratio(sqrt(fmax(guess->variance[WEIR_FLAG], 0)), flagged) * mapped * sure),
        "savings", weir_figure(savings_of(tally, guess, cost)));
}

json_t *weir_block_json(const weir_survey *survey, const weir_tally *tally, const weir_guess *guess)
{
    bool priced = survey->lane->settings.priced, has_curve = false;
    for (size_t i = 0; i < WEIR_MAX_MODELS; i++)
        has_curve |= survey->models[i] && survey->models[i]->fit;
    const weir_tally told = weir_tally_at_face_value(tally);
    json_int_t events = weir_tally_events(tally), known = 0;
    for (int decision = 0; decision < 2; decision++)
        known += told.known[decision][0].count + told.known[decision][1].count;
    return json_pack(
        "{sIsIsIsfsoso}", "events", events, "flagged", (json_int_t)tally->events[WEIR_FLAG],
        "passed", (json_int_t)tally->events[WEIR_PASS], "settled",
        events > 0 ? (double)known / (double)events : 0.0, "known", known_json(&told, priced),
        "estimated", estimated_json(tally, guess, priced, has_curve));
}

/* Fills in the block of each level of a timeline, and after them that of its totals. */
static void report_levels(const weir_survey *survey, const weir_timeline *timeline, json_t **blocks)
{
    weir_cohorts all;
    weir_cohorts_judge(&all, survey->lane, timeline);
    weir_estimate *estimate = weir_estimate_new(survey, false);
    weir_tally tally = {0};
    size_t left = all.count;
    for (size_t level = 0; level <= timeline->level_count; level++) {
        for (; left && all.cohorts[left - 1].level == level; left--) {
            weir_tally_add(&tally, &all.cohorts[left - 1].slice->sums.tally);
            weir_estimate_add(estimate, &all.cohorts[left - 1]);
        }
        weir_guess guess = {0};
        if (level == timeline->level_count)
            guess = survey->lane->state.archived;
        weir_estimate_read(estimate, 0, &guess);
        blocks[level] = weir_block_json(survey, &tally, &guess);
    }
    weir_estimate_free(estimate);
    free(all.cohorts);
}

static void report_windows(const weir_survey *survey, json_t *stats)
{
    const weir_learner_lane *lane = survey->lane;
    json_t *blocks[2][WEIR_MAX_LEVELS + 1] = {0}, *windows = json_object();
    for (int unit = 0; unit < 2; unit++)
        if (lane->timelines[unit].level_count)
            report_levels(survey, &lane->timelines[unit], blocks[unit]);
    for (size_t i = 0; i < lane->settings.window_count; i++) {
        weir_span span = lane->settings.windows[i].span;
        size_t level = weir_timeline_level(&lane->timelines[span.in_events], span.length);
        json_object_set(windows, lane->settings.windows[i].name, blocks[span.in_events][level]);
    }
    const weir_timeline *totals = weir_lane_totals(lane);
    json_object_set(stats, "total", blocks[totals->in_events][totals->level_count]);
    json_object_set_new(stats, "windows", windows);
    for (int unit = 0; unit < 2; unit++)
        for (size_t level = 0; level <= WEIR_MAX_LEVELS; level++)
            json_decref(blocks[unit][level]);
}

/* Names are cut to fit the ledger, so two can be the same; then the later one shows its hash. */
static void add_segment(json_t *segments, const weir_segment *segment, json_t *block)
{
    char name[WEIR_NAME_SIZE + 20];
    snprintf(name, sizeof name, "%s", segment->name);
    if (json_object_get(segments, name))
        snprintf(name, sizeof name, "%s #%016" PRIx64, segment->name, segment->id);
    json_object_set_new(segments, name, block);
}

static json_t *segments_json(const weir_survey *survey)
{
    static const weir_segment other = {.name = "(other)"};
    const weir_learner_lane *lane = survey->lane;
    json_t *segments = json_object();
    if (!lane->segments)
        return segments;
    weir_estimate *estimate = weir_estimate_new(survey, true);
    for (size_t i = 0; i < survey->coarse.count; i++)
        weir_estimate_add(estimate, &survey->coarse.cohorts[i]);
    for (unsigned i = 0; i < WEIR_SEGMENT_SLOTS; i++) {
        const weir_segment_totals *totals = &lane->segments[i];
        if (!weir_tally_events(&totals->tally))
            continue;
        weir_guess guess = totals->archived;
        weir_estimate_read(estimate, i, &guess);
        add_segment(segments, i < WEIR_MAX_SEGMENTS ? &lane->state.strata.segments[i] : &other,
                    weir_block_json(survey, &totals->tally, &guess));
    }
    weir_estimate_free(estimate);
    return segments;
}

/* Statistics are written with DBL_DIG digits, and a score equal to what is written must flag. */
static double rounded_up(double threshold)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", DBL_DIG, threshold);
    if (strtod(text, NULL) < threshold)
        snprintf(text, sizeof text, "%.*g", DBL_DIG, threshold + fabs(threshold) * 1e-14);
    return strtod(text, NULL);
}

static json_t *policy_json(const weir_learner_lane *lane)
{
    const char *reason = lane->state.reason;
    if (!lane->settings.retune.length && !lane->state.frozen)
        reason = "--retune is not set";
    else if (!reason[0])
        reason = "waiting for the next retune";
    return json_pack("{sIssso?soso*}", "version", (json_int_t)lane->policy->version, "state",
                     weir_lane_status(lane), "reason", json_string(reason), "threshold",
                     weir_figure(rounded_up(weir_policy_threshold(lane->policy, &lane->settings))),
                     "evidence", json_deep_copy(lane->policy->evidence));
}

void weir_stats_date_labels(json_t *stats, weir_time start)
{
    json_int_t matched =
        json_integer_value(json_object_get(json_object_get(stats, "labels"), "matched"));
    if (matched && json_is_null(json_object_get(stats, "last_label")))
        json_object_set_new(stats, "last_label", json_real((double)start / WEIR_SECOND));
}

void weir_lane_report(const weir_learner_lane *lane, json_t *stats)
{
    if (lane->clock->jumps)
        weir_stats_date_labels(stats, lane->clock->landing);
    weir_survey *survey = weir_survey_new(lane, true);
    json_object_set_new(stats, "policy", policy_json(lane));
    report_windows(survey, stats);
    json_object_set_new(stats, "segments", segments_json(survey));
    weir_survey_free(survey);
}
