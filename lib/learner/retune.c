/* From a survey to the next policy. */
#include "base/buffer.h"
#include "base/log.h"
#include "base/memory.h"
#include "learner/report.h"
#include "tune/cut.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Of each class, before a model's rule is replaced. */
#define ENOUGH_LABELS 30

static bool has_enough(const weir_profile *profile)
{
    return profile && profile->fit && fmin(profile->labels[0], profile->labels[1]) >= ENOUGH_LABELS;
}

static bool needs_cut(const weir_settings *settings)
{
    return settings->tuner == WEIR_TUNER_THRESHOLD ||
           weir_goal_needs_cut(settings->goal, settings->priced);
}

/* Each bin's outcomes in hand, and what the fit expects of its silent events. */
static void fill_bands(const weir_survey *survey, unsigned model, weir_band *bands)
{
    const weir_profile *profile = survey->models[model];
    const weir_cohorts *all = &survey->pool;
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++) {
        const weir_slice *slice = cohort->slice;
        bool faded = slice->sums.newest.at[survey->lane->cohorts->in_events] < profile->changed_at;
        double weight = faded ? profile->faded : 1;
        double silence[] = {weir_survey_silence(survey, cohort, WEIR_PASS),
                            weir_survey_silence(survey, cohort, WEIR_FLAG)};
        for (uint32_t i = 0; cohort->recent && i < slice->count; i++) {
            const weir_cell *cell = &slice->cells[i];
            if (cell->key.group != model)
                continue;
            const weir_stakes *stakes = &slice->stakes[i];
            size_t place = weir_profile_place(profile, cell);
            double chance = weir_scale_odds(profile->rates[place], silence[cell->key.side]);
            double positives = cell->labels[1] + chance * stakes->silent;
            bands[place].positives += weight * positives;
            bands[place].negatives += weight * (cell->events - positives);
            bands[place].savings += weight * (stakes->savings[0] + stakes->savings[1] +
                                              chance * (stakes->costs.fn - stakes->costs.tp) +
                                              (1 - chance) * (stakes->costs.tn - stakes->costs.fp));
        }
    }
}

static weir_cutoff find_cut(const weir_survey *survey, unsigned model)
{
    const weir_profile *profile = survey->models[model];
    const weir_settings *settings = &survey->lane->settings;
    weir_band *bands = weir_alloc(profile->count, sizeof *bands);
    for (size_t i = 0; i < profile->count; i++)
        bands[i].edge = weir_profile_edge(profile, i);
    fill_bands(survey, model, bands);
    weir_cutoff cut = weir_best_cut(bands, profile->count, settings->goal, settings->priced);
    free(bands);
    return cut;
}

/* Raw scores have no starting map, so nothing is known below the lowest that has exposure. */
static double floor_of(const weir_profile *profile)
{
    size_t lowest = 0;
    while (profile->scale && lowest + 1 < profile->count && profile->bins[lowest].exposure <= 0)
        lowest++;
    return lowest ? weir_profile_edge(profile, lowest) : -INFINITY;
}

static size_t add_segment_rules(const weir_survey *survey, unsigned model, weir_rule pooled,
                                weir_policy *policy)
{
    const weir_strata *strata = &survey->lane->state.strata;
    size_t added = 0;
    for (size_t i = 0; survey->strata && i < strata->segment_count; i++)
        added += weir_profile_add_segment_rule(survey->strata[model * WEIR_SEGMENT_SLOTS + i],
                                               strata->segments[i].id, pooled, policy);
    return added;
}

static weir_curve copy_curve(weir_curve curve)
{
    weir_curve copy = {weir_alloc(curve.count, sizeof(weir_knot)), curve.count};
    for (size_t i = 0; i < curve.count; i++)
        copy.knots[i] = curve.knots[i];
    return copy;
}

/* Adds a model's rules to the policy, and returns the evidence for them. */
static json_t *add_rules(const weir_survey *survey, unsigned model, weir_policy *policy)
{
    const weir_learner_lane *lane = survey->lane;
    const weir_settings *settings = &lane->settings;
    const weir_profile *profile = survey->models[model];
    json_t *evidence = json_pack("{sIsI}", "positives", (json_int_t)llround(profile->labels[1]),
                                 "negatives", (json_int_t)llround(profile->labels[0]));
    if (settings->by_model)
        json_object_set_new(evidence, "model", json_string(lane->state.strata.models[model].name));
    if (profile->changed_at != WEIR_DAWN)
        json_object_set_new(evidence, "drift_since",
                            lane->cohorts->in_events ? json_integer(profile->changed_at)
                                                     : weir_time_json(profile->changed_at));
    weir_rule rule = {.model = lane->state.strata.models[model].id,
                      .curve = copy_curve(profile->curve),
                      .cut = NAN,
                      .floor = floor_of(profile)};
    if (needs_cut(settings)) {
        weir_cutoff cut = find_cut(survey, model);
        rule.cut = cut.base;
        json_object_set_new(evidence, "recall", json_real(round(cut.recall * 1e4) / 1e4));
        json_object_set_new(evidence, "precision", json_real(round(cut.precision * 1e4) / 1e4));
        if (!cut.meets)
            json_object_set_new(evidence, "meets_constraints", json_false());
    }
    weir_policy_add(policy, rule);
    size_t distinct = add_segment_rules(survey, model, rule, policy);
    if (survey->strata)
        json_object_set_new(evidence, "distinct_segments", json_integer((json_int_t)distinct));
    return evidence;
}

/* A model that was not refitted keeps its rules, unless it has lost its slot to a newer one. */
static void keep_rules(const weir_survey *survey, bool refitted, weir_policy *policy)
{
    const weir_strata *strata = &survey->lane->state.strata;
    const weir_policy *old = survey->lane->policy;
    for (size_t i = 0; i < old->rule_count; i++) {
        weir_rule rule = old->rules[i];
        unsigned model = weir_strata_find_model(strata, rule.model);
        if (model < WEIR_MAX_MODELS ? refitted && has_enough(survey->models[model])
                                    : strata->model_count == WEIR_MAX_MODELS)
            continue;
        rule.curve = copy_curve(rule.curve);
        weir_policy_add(policy, rule);
    }
}

static json_t *delays_json(const weir_survey *survey)
{
    const weir_learner_lane *lane = survey->lane;
    weir_span horizon = lane->settings.horizon;
    const weir_side *sides = survey->pool.sides;
    if (!sides[WEIR_PASS].measured && !sides[WEIR_FLAG].measured)
        return json_deep_copy(lane->policy->delays);
    json_t *curves = json_object();
    for (int side = 0; side < 2; side++)
        if (sides[side].timed)
            json_object_set_new(curves, weir_side_name(side),
                                weir_delay_curve_to_json(&sides[side].reported[1], horizon));
    return json_pack("{so}", horizon.in_events ? "events" : "seconds", curves);
}

/* Exploring helps only if the other side's labels can be learned from. */
static bool wants_exploring(const weir_survey *survey, int side)
{
    const weir_side *sides = survey->pool.sides;
    return sides[side].kind == WEIR_SIDE_BLIND && sides[!side].kind != WEIR_SIDE_BLIND;
}

static void issue_policy(weir_learner_lane *lane, const weir_survey *survey, bool refit)
{
    weir_policy *policy = weir_policy_new();
    policy->version = ++lane->state.last_version;
    policy->time = lane->clock->now;
    policy->delays = delays_json(survey);
    keep_rules(survey, refit, policy);
    json_t *fits = json_array(), *left_out = json_object();
    for (unsigned model = 0; refit && model < WEIR_MAX_MODELS; model++)
        if (has_enough(survey->models[model]))
            json_array_append_new(fits, add_rules(survey, model, policy));
    for (int side = 0; side < 2; side++) {
        policy->blind[side] = wants_exploring(survey, side);
        json_object_set_new(left_out, weir_side_name(side),
                            json_integer((json_int_t)survey->pool.sides[side].left_out));
    }
    char window[WEIR_TIME_SIZE];
    policy->evidence =
        json_pack("{sssIsoso}", "window", weir_span_format(lane->settings.retune_window, window),
                  "events", (json_int_t)lane->state.now.at[1], "fits", fits, "left_out", left_out);
    weir_lane_enforce(lane, policy);
    weir_lane_remember(lane, weir_policy_copy(policy));
}

static void log_policy(const weir_learner_lane *lane)
{
    const weir_policy *policy = lane->policy;
    char time[WEIR_TIME_SIZE];
    weir_buffer line = {0};
    weir_buffer_printf(&line, "policy %" PRIu32, policy->version);
    if (policy->time != WEIR_NO_TIME)
        weir_buffer_printf(&line, " at %s", weir_time_format(policy->time, time));
    double threshold = weir_policy_threshold(policy, &lane->settings);
    if (!isnan(threshold))
        weir_buffer_printf(&line, " flags from score %.4g", threshold);
    char *evidence = weir_must(json_dumps(policy->evidence, JSON_COMPACT | JSON_REAL_PRECISION(6)));
    weir_buffer_printf(&line, ": %s", evidence);
    weir_lane_log(lane, WEIR_LOG_INFO, weir_buffer_string(&line));
    free(evidence);
    weir_buffer_free(&line);
}

/* Says why a side's events are left out, if most are, and what would help. */
static void explain_side(const weir_survey *survey, int which, weir_buffer *reason)
{
    const weir_side *side = &survey->pool.sides[which];
    const char *name = weir_side_name(which);
    if (side->left_out <= side->used)
        return;
    if (side->kind == WEIR_SIDE_BLIND)
        weir_buffer_printf(reason,
                           "; %s events are left out, as only %.3g%% of them get a label and "
                           "--unlabelled does not say what silence means%s",
                           name, 100 * side->coverage,
                           !wants_exploring(survey, which) ? ""
                           : survey->lane->settings.explore > 0
                               ? " (those that --explore samples stand for them)"
                               : " (--explore would sample them)");
    else if (side->kind == WEIR_SIDE_UNTRIED)
        weir_buffer_printf(reason,
                           "; %s events are left out until they are wholly labelled, as "
                           "--unlabelled does not say what silence means",
                           name);
    else if (survey->lane->state.feeds[which].newest == WEIR_DAWN)
        weir_buffer_printf(reason, "; no label has come for a %s event (see --labels)", name);
    else if (!side->timed)
        weir_buffer_printf(reason,
                           "; young %s events are left out until enough have passed --horizon to "
                           "measure their delays (--label-delay would stand in)",
                           name);
    else
        weir_buffer_printf(reason,
                           "; most %s events in --retune-window are too young to learn from, or "
                           "date from a failure of the feed",
                           name);
}

static void explain(const weir_survey *survey, bool enough, char *out, size_t size)
{
    double labels[2] = {0};
    for (unsigned model = 0; model < WEIR_MAX_MODELS; model++)
        for (int positive = 0; positive < 2 && survey->models[model]; positive++)
            labels[positive] += survey->models[model]->labels[positive];
    weir_buffer reason = {0};
    if (enough)
        weir_buffer_printf(&reason, "fitted on %.0f positives and %.0f negatives", labels[1],
                           labels[0]);
    else
        weir_buffer_printf(&reason,
                           "waiting for %d positives and %d negatives%s in --retune-window, which "
                           "has %.0f and %.0f to learn from",
                           ENOUGH_LABELS, ENOUGH_LABELS,
                           survey->lane->settings.by_model ? " of one model" : "", labels[1],
                           fmax(labels[0], 0));
    explain_side(survey, WEIR_PASS, &reason);
    explain_side(survey, WEIR_FLAG, &reason);
    snprintf(out, size, "%s", weir_buffer_string(&reason));
    weir_buffer_free(&reason);
}

static void log_hold(weir_learner_lane *lane, weir_hold hold)
{
    weir_lane_state *state = &lane->state;
    if (hold == state->hold)
        return;
    if (hold != WEIR_NO_HOLD) {
        char line[WEIR_REASON_SIZE + 32];
        snprintf(line, sizeof line, "holding the policy: %s", state->reason);
        weir_lane_log(lane, hold == WEIR_HOLD_GUARDED ? WEIR_LOG_WARNING : WEIR_LOG_INFO, line);
    }
    state->hold = hold;
    weir_lane_turn(lane, state->reason);
}

static bool refit(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    weir_backlog_clear(&lane->backlog);
    weir_cohorts cohorts;
    weir_cohorts_judge(&cohorts, lane, lane->cohorts);
    bool sound = weir_guard(lane, &cohorts, state->reason, sizeof state->reason);
    free(cohorts.cohorts);
    if (!sound) {
        log_hold(lane, WEIR_HOLD_GUARDED);
        return false;
    }
    /* Exposure runs to the newest label, so without a new one there is nothing new to learn. */
    if (state->labels == state->labels_at_retune && state->hold == WEIR_NO_HOLD && state->labels)
        return false;
    state->labels_at_retune = state->labels;

    weir_survey *survey = weir_survey_new(lane, needs_cut(&lane->settings));
    bool enough = false, explores_anew = false;
    for (unsigned model = 0; model < WEIR_MAX_MODELS; model++)
        enough |= has_enough(survey->models[model]);
    for (int side = 0; side < 2 && lane->settings.explore > 0; side++)
        explores_anew |= wants_exploring(survey, side) != lane->policy->blind[side];
    explain(survey, enough, state->reason, sizeof state->reason);
    log_hold(lane, enough ? WEIR_NO_HOLD : WEIR_HOLD_WAITING);
    if (enough || explores_anew) {
        issue_policy(lane, survey, enough);
        log_policy(lane);
    }
    weir_survey_free(survey);
    return enough || explores_anew;
}

/* Retunes fall on whole multiples of their span, so they do not depend on when weir started. */
bool weir_lane_retune(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    weir_span every = lane->settings.retune;
    bool first = state->next_retune == WEIR_DAWN;
    state->next_retune =
        (weir_floor_divide(state->now.at[every.in_events], every.length) + 1) * every.length;
    return !first && !state->frozen && refit(lane);
}
