/*
 * A figure is in doubt for three reasons, whose variances add. Each silent event is a toss of a
 * coin. The curve is fitted, and errs for all events of a score alike. The delay curve is measured,
 * and errs for all events of a side alike. For the last two it keeps the figure's slope.
 */
#include "learner/estimate.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* The figures: the positives among the passed and the flagged, by weir_decision, and the cost. */
enum {
    COST = 2,
    FIGURES
};

typedef struct {
    weir_guess guess;
    double by_delay[2][FIGURES]; /* by side: what one standard error of its delays changes */
    double slopes[];             /* for each figure, by each bin's logit */
} group_sums;

struct weir_estimate {
    const weir_survey *survey;
    weir_profile *const *profiles;
    unsigned per_model;
    const weir_mix_of_segments *mixes; /* of the cohort that is being added */
    group_sums *groups[];
};

weir_estimate *weir_estimate_new(const weir_survey *survey, bool by_stratum)
{
    unsigned per_model = by_stratum ? WEIR_SEGMENT_SLOTS : 1;
    weir_estimate *estimate =
        weir_alloc(1, sizeof *estimate + WEIR_MODEL_SLOTS * per_model * sizeof(group_sums *));
    estimate->survey = survey;
    estimate->profiles = by_stratum ? survey->strata : survey->models;
    estimate->per_model = per_model;
    return estimate;
}

void weir_estimate_free(weir_estimate *estimate)
{
    for (size_t i = 0; i < WEIR_MODEL_SLOTS * estimate->per_model; i++)
        free(estimate->groups[i]);
    free(estimate);
}

/* Of the slopes for one figure; weir_fit_doubt wants a spare. */
static size_t row_size(const weir_profile *profile)
{
    return profile && profile->fit ? profile->count + 1 : 0;
}

typedef struct {
    double odds;        /* what silence multiplies them by */
    double delay_error; /* in the logit of a silent event */
    bool unchecked;
} silence;

static silence silence_of(const weir_survey *survey, const weir_cohort *cohort, int which)
{
    const weir_side *side = &survey->pool.sides[which];
    silence found = {.odds = weir_survey_silence(survey, cohort, which)};
    if (side->kind == WEIR_SIDE_SAMPLED)
        found.unchecked =
            cohort->mature && survey->lane->settings.unlabelled != WEIR_SILENCE_RANDOM;
    else if (side->kind != WEIR_SIDE_ACQUITS)
        found.unchecked = cohort->mature || side->kind == WEIR_SIDE_BLIND;
    if (side->kind == WEIR_SIDE_ACQUITS) {
        found.unchecked = weir_survey_went_unheard(survey, cohort, which);
        /* That of a share measured on so many labels, and a little for the curve's exposure. */
        double left = fmin(fmax(found.odds, 0.01), 1);
        double labels =
            side->measured ? survey->lane->state.feeds[which].delays[1].total : WEIR_FEW_LABELS;
        found.delay_error = sqrt(((1 - left) / left + 0.1) / labels);
    }
    return found;
}

static void add_cell(weir_estimate *estimate, const weir_cell *cell, const weir_stakes *stakes,
                     const silence *silent)
{
    unsigned group = cell->key.group, decision = cell->key.decision;
    const weir_profile *profile = estimate->profiles[group];
    size_t row = row_size(profile);
    if (!estimate->groups[group])
        estimate->groups[group] =
            weir_alloc(1, sizeof(group_sums) + FIGURES * row * sizeof(double));
    group_sums *sums = estimate->groups[group];
    weir_guess *guess = &sums->guess;

    size_t place = row ? weir_profile_place(profile, cell) : 0;
    const weir_survey *survey = estimate->survey;
    double rate = !row ? weir_lane_belief(survey->lane, group / estimate->per_model, cell)
                  : estimate->per_model > 1 ? weir_survey_stratum_rate(survey, cell)
                                            : weir_survey_rate(survey, estimate->mixes, cell);
    double events = stakes->silent;
    guess->events += events;
    guess->unverified += row ? 0 : events;
    guess->unchecked += silent->unchecked ? events : 0;
    if (isnan(rate)) {
        guess->unmapped += events;
        return;
    }
    const weir_costs *costs = &stakes->costs;
    double chance = weir_scale_odds(rate, silent->odds), spread = chance * (1 - chance);
    double stake[] = {costs->fn - costs->tn, costs->tp - costs->fp};
    double staked = chance;
    if (row && estimate->per_model == 1 && estimate->mixes)
        staked = weir_scale_odds(chance, weir_survey_cost_tilt(survey, estimate->mixes, cell));
    double cost_if[] = {costs->tn + staked * stake[WEIR_PASS],
                        costs->fp + staked * stake[WEIR_FLAG]};
    guess->positives[decision] += chance * events;
    guess->cost += cost_if[decision];
    guess->unchecked_cost += silent->unchecked ? cost_if[decision] : 0;
    guess->cost_if[WEIR_PASS] += cost_if[WEIR_PASS];
    guess->cost_if[WEIR_FLAG] += cost_if[WEIR_FLAG];
    guess->cost_variance += spread * stakes->squares;
    guess->variance[decision] += spread * events;
    sums->by_delay[cell->key.side][decision] += silent->delay_error * spread * events;
    sums->by_delay[cell->key.side][COST] += silent->delay_error * spread * stake[decision];
    if (row) {
        sums->slopes[decision * row + place] += spread * events;
        sums->slopes[COST * row + place] += spread * stake[decision];
    }
}

void weir_estimate_add(weir_estimate *estimate, const weir_cohort *cohort)
{
    const silence sides[] = {silence_of(estimate->survey, cohort, WEIR_PASS),
                             silence_of(estimate->survey, cohort, WEIR_FLAG)};
    estimate->mixes = weir_survey_mixes(estimate->survey, cohort);
    const weir_slice *slice = cohort->slice;
    for (uint32_t i = 0; i < slice->count; i++)
        if (slice->stakes[i].silent != 0)
            add_cell(estimate, &slice->cells[i], &slice->stakes[i],
                     &sides[slice->cells[i].key.side]);
}

/* One independent source of doubt, given what a standard error of it does to each figure. */
static void add_doubt(weir_guess *guess, double passed, double flagged, double cost)
{
    guess->variance[WEIR_PASS] += passed * passed;
    guess->variance[WEIR_FLAG] += flagged * flagged;
    guess->covariance += passed * flagged;
    guess->cost_variance += cost * cost;
}

static void add_guess(weir_guess *sum, const weir_guess *more)
{
    sum->events += more->events;
    sum->unverified += more->unverified;
    sum->unmapped += more->unmapped;
    sum->unchecked += more->unchecked;
    sum->cost += more->cost;
    sum->unchecked_cost += more->unchecked_cost;
    sum->cost_variance += more->cost_variance;
    for (int decision = 0; decision < 2; decision++) {
        sum->positives[decision] += more->positives[decision];
        sum->cost_if[decision] += more->cost_if[decision];
        sum->variance[decision] += more->variance[decision];
    }
}

static void add_curve_doubt(weir_guess *guess, const weir_profile *profile, const double *slopes)
{
    size_t row = row_size(profile);
    double *errors = weir_alloc(FIGURES * row, sizeof *errors);
    memcpy(errors, slopes, FIGURES * row * sizeof *errors);
    for (size_t figure = 0; figure < FIGURES; figure++)
        weir_fit_doubt(profile->fit, &errors[figure * row]);
    for (size_t i = 0; i < row; i++)
        add_doubt(guess, errors[WEIR_PASS * row + i], errors[WEIR_FLAG * row + i],
                  errors[COST * row + i]);
    free(errors);
}

void weir_estimate_read(const weir_estimate *estimate, unsigned segment, weir_guess *guess)
{
    for (unsigned model = 0; model < WEIR_MODEL_SLOTS; model++) {
        unsigned group = model * estimate->per_model + segment;
        const group_sums *sums = estimate->groups[group];
        if (!sums)
            continue;
        add_guess(guess, &sums->guess);
        for (int side = 0; side < 2; side++)
            add_doubt(guess, sums->by_delay[side][WEIR_PASS], sums->by_delay[side][WEIR_FLAG],
                      sums->by_delay[side][COST]);
        if (row_size(estimate->profiles[group]))
            add_curve_doubt(guess, estimate->profiles[group], sums->slopes);
    }
}

/* An archive may be closed only when the join has let go of all that is in it. */
static bool can_close(const weir_learner_lane *lane, const weir_slice *archive)
{
    weir_span horizon = lane->settings.horizon;
    int64_t age = lane->state.settled - archive->sums.newest.at[horizon.in_events];
    bool waiting = horizon.in_events && lane->clock->settled < lane->clock->now;
    return archive->count && (lane->join ? age > horizon.length + horizon.length / 2 && !waiting
                                         : lane->state.doubted_count == 0);
}

static void guess_archive(weir_learner_lane *lane, const weir_survey *survey, size_t which)
{
    bool by_stratum = which == WEIR_BY_STRATUM;
    weir_cohort cohort = {.slice = &lane->timelines[which].archive, .age = 2, .mature = true};
    weir_estimate *estimate = weir_estimate_new(survey, by_stratum);
    weir_estimate_add(estimate, &cohort);
    for (unsigned i = 0; i < estimate->per_model; i++)
        weir_estimate_read(estimate, i,
                           by_stratum ? &lane->segments[i].archived : &lane->state.archived);
    weir_estimate_free(estimate);
}

void weir_lane_close_archives(weir_learner_lane *lane)
{
    weir_survey *survey = NULL;
    for (size_t i = 0; i < WEIR_TIMELINES; i++) {
        weir_timeline *timeline = &lane->timelines[i];
        if (!can_close(lane, &timeline->archive))
            continue;
        if (i == WEIR_BY_STRATUM || timeline == weir_lane_totals(lane)) {
            survey = survey ? survey : weir_survey_new(lane, true);
            guess_archive(lane, survey, i);
        }
        weir_slice_drop_cells(&timeline->archive);
    }
    if (survey)
        weir_survey_free(survey);
}
