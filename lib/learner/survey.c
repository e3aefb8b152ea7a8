#include "learner/survey.h"

#include "base/memory.h"
#include "tune/change.h"

#include <math.h>
#include <stdlib.h>

/* What came before a change in the rates weighs this share of what came after. */
#define FADED_SHARE 0.1

/* The first change found may hide a later one. */
#define MOST_CHANGES 2

static inline unsigned bin_of(const weir_profile *profile, const weir_cell *cell)
{
    const weir_scale *scale = profile->scale;
    unsigned bin = scale ? weir_scale_bin(scale, weir_cell_base(cell)) * weir_ranks_stride(scale)
                         : cell->key.bin;
    return profile->width == 1 ? bin : bin / WEIR_COARSE;
}

size_t weir_profile_place(const weir_profile *profile, const weir_cell *cell)
{
    return profile->places[bin_of(profile, cell)];
}

double weir_profile_edge(const weir_profile *profile, size_t place)
{
    unsigned bin = profile->numbers[place];
    if (!profile->scale)
        return weir_probability_edge(bin);
    bin /= weir_ranks_stride(profile->scale);
    return bin ? profile->scale->edges[bin - 1] : -INFINITY;
}

static weir_profile *profile_new(weir_survey *survey, unsigned model, unsigned width)
{
    const weir_learner_lane *lane = survey->lane;
    if (lane->settings.score_kind == WEIR_SCORE_RAW && !survey->scales[model]) {
        survey->scales[model] = weir_alloc(1, sizeof(weir_scale));
        if (model < WEIR_MAX_MODELS && lane->ranks[model])
            weir_ranks_scale(lane->ranks[model], survey->scales[model]);
    }
    weir_profile *profile = weir_alloc(1, sizeof *profile);
    *profile = (weir_profile){.scale = survey->scales[model],
                              .width = width,
                              .places = weir_alloc(WEIR_BINS / width, sizeof(uint16_t)),
                              .changed_at = WEIR_DAWN};
    return profile;
}

static void profile_free(weir_profile *profile)
{
    if (!profile)
        return;
    free(profile->places);
    free(profile->numbers);
    free(profile->bins);
    free(profile->rates);
    free(profile->odds);
    free(profile->curve.knots);
    weir_fit_free(profile->fit);
    free(profile);
}

/* Until they are sorted, bins stand in the order in which they were met, and places count from 1.
 */
static void meet(weir_profile *profile, const weir_cell *cell)
{
    uint16_t *place = &profile->places[bin_of(profile, cell)];
    if (!*place) {
        profile->bins =
            weir_grow(profile->bins, &profile->capacity, profile->count + 1, sizeof(weir_bin));
        profile->bins[profile->count++] = (weir_bin){0};
        *place = (uint16_t)profile->count;
    }
    profile->bins[*place - 1].base += cell->bases;
    profile->bins[*place - 1].events += (double)cell->events;
}

static void sort_bins(weir_profile *profile)
{
    weir_bin *sorted = weir_alloc(profile->count, sizeof *sorted);
    profile->numbers = weir_alloc(profile->count, sizeof *profile->numbers);
    uint16_t count = 0;
    for (unsigned bin = 0; bin < WEIR_BINS / profile->width; bin++) {
        if (profile->places[bin]) {
            sorted[count] = profile->bins[profile->places[bin] - 1];
            sorted[count].base /= sorted[count].events;
            profile->numbers[count++] = (uint16_t)bin;
        }
        profile->places[bin] = (uint16_t)(count ? count - 1 : 0);
    }
    free(profile->bins);
    profile->bins = sorted;
}

/* Makes a profile for each group that has events, with a bin for each score that they have. */
static void lay_out(weir_survey *survey, const weir_cohorts *all, weir_profile **profiles,
                    unsigned per_model)
{
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++)
        for (uint32_t i = cohort->recent || survey->judges_silence ? cohort->slice->count : 0;
             i-- > 0;) {
            const weir_cell *cell = &cohort->slice->cells[i];
            unsigned group = cell->key.group;
            if (cell->events <= 0)
                continue;
            if (!profiles[group])
                profiles[group] =
                    profile_new(survey, group / per_model, per_model == 1 ? 1 : WEIR_COARSE);
            meet(profiles[group], cell);
        }
    for (unsigned group = 0; group < WEIR_MODEL_SLOTS * per_model; group++)
        if (profiles[group])
            sort_bins(profiles[group]);
}

static bool is_used(const weir_cohort *cohort)
{
    return cohort->recent && (weir_exposure_counts(&cohort->exposure[WEIR_PASS]) ||
                              weir_exposure_counts(&cohort->exposure[WEIR_FLAG]));
}

static int64_t position_of(const weir_survey *survey, const weir_cohort *cohort)
{
    return cohort->slice->sums.newest.at[survey->lane->cohorts->in_events];
}

/* An explored event stands for those like it on the other side, if their labels are left out. */
static inline double weight_of(const weir_cohort *cohort, const weir_cell *cell)
{
    return cell->key.rarity && !weir_exposure_counts(&cohort->exposure[!cell->key.side])
               ? exp2(cell->key.rarity / 8.0)
               : 1;
}

/*
 * Counts each bin's exposure and positives. Unequal weights make a sample less sure than its size,
 * so each bin is scaled to the size of an unweighted one that would be as sure.
 */
static void gather(const weir_survey *survey, const weir_cohorts *all, weir_profile **profiles,
                   unsigned groups)
{
    for (unsigned group = 0; group < groups; group++) {
        weir_profile *profile = profiles[group];
        if (!profile)
            continue;
        free(profile->rates);
        profile->rates = weir_alloc(profile->count, sizeof(double)); /* for now, squared weights */
        profile->labels[0] = profile->labels[1] = 0;
        for (size_t i = 0; i < profile->count; i++)
            profile->bins[i].exposure = profile->bins[i].positives = 0;
    }
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++) {
        int64_t position = position_of(survey, cohort);
        for (uint32_t i = is_used(cohort) ? cohort->slice->count : 0; i-- > 0;) {
            const weir_cell *cell = &cohort->slice->cells[i];
            const weir_exposure *by = &cohort->exposure[cell->key.side];
            weir_profile *profile = profiles[cell->key.group];
            if (!profile || !weir_exposure_counts(by))
                continue;
            double exposure = weir_exposure_of(by, cell), positives = (double)cell->labels[1];
            double weight = weight_of(cohort, cell);
            double share = position < profile->changed_at ? weight * profile->faded : weight;
            size_t place = weir_profile_place(profile, cell);
            profile->bins[place].exposure += share * exposure;
            profile->bins[place].positives += share * positives;
            profile->rates[place] += share * weight * exposure;
            profile->labels[0] += exposure - positives;
            profile->labels[1] += positives;
        }
    }
    for (unsigned group = 0; group < groups; group++)
        for (size_t i = 0; profiles[group] && i < profiles[group]->count; i++) {
            weir_bin *bin = &profiles[group]->bins[i];
            double squares = profiles[group]->rates[i];
            double sureness = squares > 0 ? bin->exposure / squares : 1;
            bin->exposure = fmax(bin->exposure * sureness, 0);
            bin->positives = fmax(bin->positives * sureness, 0);
        }
}

static void take_fit(weir_profile *profile, weir_fit *fit)
{
    profile->fit = fit;
    for (size_t i = 0; i < profile->count; i++)
        profile->rates[i] = weir_fit_rate(fit, i);
}

static void fit_models(weir_survey *survey)
{
    gather(survey, &survey->pool, survey->models, WEIR_MODEL_SLOTS);
    for (unsigned model = 0; model < WEIR_MAX_MODELS; model++) {
        weir_profile *profile = survey->models[model];
        if (!profile || profile->labels[0] + profile->labels[1] <= 0)
            continue;
        weir_fit_free(profile->fit);
        take_fit(profile, weir_fit_new(profile->bins, profile->count, profile->scale != NULL));
    }
}

/* Fills `surprises`, which has a row of cohorts for each model. */
static void compare_cohorts(const weir_survey *survey, weir_surprise *surprises)
{
    const weir_cohorts *all = &survey->pool;
    for (size_t at = 0; at < all->count; at++) {
        const weir_cohort *cohort = &all->cohorts[at];
        for (uint32_t i = is_used(cohort) ? cohort->slice->count : 0; i-- > 0;) {
            const weir_cell *cell = &cohort->slice->cells[i];
            const weir_exposure *by = &cohort->exposure[cell->key.side];
            const weir_profile *profile = survey->models[cell->key.group];
            if (!profile || !profile->fit || !weir_exposure_counts(by))
                continue;
            double rate = profile->rates[weir_profile_place(profile, cell)];
            double expected = weir_exposure_of(by, cell) * rate;
            /* An event that is yet to be labelled adds the doubt of whether it will be. */
            double seen = by->events > 0 ? by->events : 1;
            weir_surprise_add(&surprises[cell->key.group * all->count + at],
                              (weir_surprise){(double)cell->labels[1] - expected,
                                              expected * (1 - rate * seen), expected * (1 - rate)});
        }
    }
}

/* Looks among the cohorts since the last change that was found. */
static bool find_change(const weir_survey *survey, weir_profile *profile,
                        const weir_surprise *surprises)
{
    const weir_cohorts *all = &survey->pool;
    size_t first = all->count;
    while (first && position_of(survey, &all->cohorts[first - 1]) >= profile->changed_at)
        first--;
    weir_change change;
    if (!weir_find_change(surprises + first, all->count - first, &change))
        return false;
    profile->changed_at = position_of(survey, &all->cohorts[first + change.first]);
    profile->faded = FADED_SHARE * fmin(change.share / (1 - change.share), 1);
    return true;
}

static bool find_changes(weir_survey *survey)
{
    size_t count = survey->pool.count, models = survey->lane->state.strata.model_count;
    weir_surprise *surprises = weir_alloc(models * count, sizeof *surprises);
    compare_cohorts(survey, surprises);
    bool found = false;
    for (unsigned model = 0; model < models; model++)
        if (survey->models[model] && survey->models[model]->fit)
            found |= find_change(survey, survey->models[model], &surprises[model * count]);
    free(surprises);
    return found;
}

static void survey_segments(weir_survey *survey)
{
    weir_cohorts_judge(&survey->coarse, survey->lane, &survey->lane->timelines[WEIR_BY_STRATUM]);
    survey->strata = weir_alloc(WEIR_STRATA, sizeof(weir_profile *));
    lay_out(survey, &survey->coarse, survey->strata, WEIR_SEGMENT_SLOTS);
    for (unsigned i = 0; i < WEIR_STRATA; i++) {
        const weir_profile *pool = survey->models[i / WEIR_SEGMENT_SLOTS];
        if (survey->strata[i] && pool) {
            survey->strata[i]->changed_at = pool->changed_at;
            survey->strata[i]->faded = pool->faded;
        }
    }
    gather(survey, &survey->coarse, survey->strata, WEIR_STRATA);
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
    weir_cohorts_judge(&survey->pool, lane, lane->cohorts);
    lay_out(survey, &survey->pool, survey->models, 1);
    fit_models(survey);
    for (int round = 0; round < MOST_CHANGES && find_changes(survey); round++)
        fit_models(survey);
    for (unsigned model = 0; model < WEIR_MAX_MODELS; model++)
        if (survey->models[model] && survey->models[model]->fit)
            survey->models[model]->curve = weir_fit_curve(survey->models[model]->fit);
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
        profile_free(survey->models[i]);
        free(survey->scales[i]);
    }
    for (size_t i = 0; survey->strata && i < WEIR_STRATA; i++)
        profile_free(survey->strata[i]);
    free(survey->strata);
    free(survey->mixes);
    free(survey->pool.cohorts);
    free(survey->coarse.cohorts);
    free(survey);
}
