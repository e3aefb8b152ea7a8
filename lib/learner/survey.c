#include "learner/survey.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define AHEAD 32 /* cells */

static const weir_scale *scale_of(weir_survey *survey, unsigned model)
{
    const weir_learner_lane *lane = survey->lane;
    if (lane->settings.score_kind == WEIR_SCORE_RAW && !survey->scales[model]) {
        survey->scales[model] = weir_alloc(1, sizeof(weir_scale));
        if (model < WEIR_MAX_MODELS && lane->ranks[model])
            weir_ranks_scale(lane->ranks[model], survey->scales[model]);
    }
    return survey->scales[model];
}

static weir_profile *stratum_new(weir_survey *survey, unsigned stratum)
{
    unsigned model = stratum / WEIR_SEGMENT_SLOTS;
    weir_profile *profile = weir_profile_new(scale_of(survey, model), WEIR_COARSE);
    if (survey->models[model]) {
        profile->changed_at = survey->models[model]->changed_at;
        profile->faded = survey->models[model]->faded;
    }
    return profile;
}

static int64_t position_of(const weir_survey *survey, const weir_cohort *cohort)
{
    return cohort->slice->sums.newest.at[survey->lane->cohorts->in_events];
}

/* What a cohort's labels on one side are worth. */
typedef struct {
    weir_exposure by;
    bool counts;
    double reported; /* the share of its positives */
} side_worth;

static side_worth worth_of(const weir_cohort *cohort, int side)
{
    weir_exposure by = cohort->exposure[side];
    return (side_worth){by, cohort->recent && weir_exposure_counts(&by),
                        by.events > 0 ? by.events : 1};
}

static inline __attribute__((always_inline)) void
count_cohort(weir_survey *survey, const weir_cohort *cohort, bool by_stratum)
{
    if (!cohort->recent && !survey->judges_silence)
        return;
    const side_worth sides[] = {worth_of(cohort, WEIR_PASS), worth_of(cohort, WEIR_FLAG)};
    weir_profile **profiles = by_stratum ? survey->strata : survey->models;
    int64_t position = position_of(survey, cohort);
    const weir_cell *cell = cohort->slice->cells;
    for (const weir_cell *end = cell + cohort->slice->count; cell < end; cell++) {
        weir_prefetch(cell + AHEAD);
        unsigned group = cell->key.group;
        if (cell->events <= 0)
            continue;
        if (!profiles[group])
            profiles[group] = by_stratum ? stratum_new(survey, group)
                                         : weir_profile_new(scale_of(survey, group), 1);
        weir_profile *profile = profiles[group];
        weir_bin_sums *sums = weir_profile_sums(profile, cell);
        sums->bases += cell->bases;
        sums->events += cell->events;
        const side_worth *side = &sides[cell->key.side];
        if (!side->counts)
            continue;
        /* An explored event stands for those like it on the other side, if they are left out. */
        double weight =
            cell->key.rarity && !sides[!cell->key.side].counts ? exp2(cell->key.rarity / 8.0) : 1;
        double share =
            by_stratum && position < profile->changed_at ? weight * profile->faded : weight;
        double exposure = weir_exposure_of(&side->by, cell), positives = cell->labels[1];
        weir_evidence *evidence = &sums->evidence;
        evidence->exposure += exposure;
        evidence->positives += positives;
        evidence->reported += exposure * side->reported;
        evidence->weighted_exposure += share * exposure;
        evidence->weighted_positives += share * positives;
        evidence->squared_weights += share * weight * exposure;
        profile->unmarked = true;
    }
}

static double events_used(const weir_cohort *cohort)
{
    double events = 0;
    for (int side = 0; side < 2; side++)
        events += worth_of(cohort, side).counts ? (double)cohort->slice->sums.events[side] : 0;
    return events;
}

/* Marks are closest among the newest cohorts, where a change leaves the least to learn from. */
static void survey_models(weir_survey *survey)
{
    weir_cohorts *all = &survey->pool;
    weir_cohorts_judge(all, survey->lane, survey->lane->cohorts);
    double total = all->sides[WEIR_PASS].used + all->sides[WEIR_FLAG].used, counted = 0, due = 0;
    for (size_t i = all->count; i-- > 0;) {
        count_cohort(survey, &all->cohorts[i], false);
        counted += events_used(&all->cohorts[i]);
        if (counted < due && i > 0)
            continue;
        due = counted + fmin(fmax(counted / 8, total / 512), total / 32);
        for (unsigned model = 0; model < WEIR_MAX_MODELS; model++)
            if (survey->models[model])
                weir_profile_mark(survey->models[model], position_of(survey, &all->cohorts[i]));
    }
    for (unsigned model = 0; model < WEIR_MODEL_SLOTS; model++) {
        if (survey->models[model])
            weir_profile_sort(survey->models[model]);
        if (survey->models[model] && model < WEIR_MAX_MODELS)
            weir_profile_fit(survey->models[model]);
    }
}

static void survey_segments(weir_survey *survey)
{
    weir_cohorts_judge(&survey->coarse, survey->lane, &survey->lane->timelines[WEIR_BY_STRATUM]);
    survey->strata = weir_alloc(WEIR_STRATA, sizeof(weir_profile *));
    for (size_t i = 0; i < survey->coarse.count; i++)
        count_cohort(survey, &survey->coarse.cohorts[i], true);
    for (unsigned i = 0; i < WEIR_STRATA; i++)
        if (survey->strata[i])
            weir_profile_sort(survey->strata[i]);
    for (unsigned model = 0; model < WEIR_MAX_MODELS; model++)
        if (survey->models[model] && survey->models[model]->fit)
            weir_profiles_fit_segments(&survey->strata[model * WEIR_SEGMENT_SLOTS],
                                       survey->models[model]);
}

weir_survey *weir_survey_new(const weir_learner_lane *lane, bool judge_silence)
{
    weir_survey *survey = weir_alloc(1, sizeof *survey);
    survey->lane = lane;
    survey->judges_silence = judge_silence;
    survey_models(survey);
    if (lane->segments)
        survey_segments(survey);
    if (judge_silence && lane->segments)
        weir_survey_mix_segments(survey);
    if (judge_silence)
        weir_survey_imply_reports(survey);
    return survey;
}

void weir_survey_free(weir_survey *survey)
{
    for (size_t i = 0; i < WEIR_MODEL_SLOTS; i++) {
        weir_profile_free(survey->models[i]);
        free(survey->scales[i]);
    }
    for (size_t i = 0; survey->strata && i < WEIR_STRATA; i++)
        weir_profile_free(survey->strata[i]);
    free(survey->strata);
    free(survey->mixes);
    free(survey->pool.cohorts);
    free(survey->coarse.cohorts);
    free(survey);
}
