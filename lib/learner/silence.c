/* What it says of an event that no label has come for it. */
#include "learner/survey.h"

#include "tune/isotonic.h"

#include <math.h>

#define SAMPLES INT64_C(16)

double weir_lane_belief(const weir_learner_lane *lane, unsigned model, const weir_cell *cell)
{
    const weir_rule *rule =
        model < WEIR_MAX_MODELS && lane->policy->rule_count
            ? weir_policy_rule(lane->policy, lane->state.strata.models[model].id, 0)
            : NULL;
    if (rule && rule->curve.count)
        return weir_curve_at(&rule->curve, weir_cell_base(cell));
    return lane->settings.score_kind == WEIR_SCORE_RAW ? NAN
                                                       : fmin(fmax(weir_cell_base(cell), 0), 1);
}

static bool needs_implied(const weir_side *side)
{
    return !side->timed || side->kind == WEIR_SIDE_UNTRIED || side->kind == WEIR_SIDE_BLIND;
}

/*
 * Where nothing else says what share of the positives has been reported, those in hand do: they are
 * set against those that were expected, age by age. Else a reported fraud would count twice.
 */
static void imply_reports(weir_survey *survey, int side)
{
    double seen[WEIR_DELAY_BINS] = {0}, expected[WEIR_DELAY_BINS] = {0};
    const weir_cohorts *all = &survey->pool;
    for (const weir_cohort *cohort = all->cohorts; cohort < all->cohorts + all->count; cohort++) {
        size_t age = weir_delay_bin(cohort->age);
        const weir_mix_of_segments *mixes = weir_survey_mixes(survey, cohort);
        for (uint32_t i = 0; i < cohort->slice->count; i++) {
            const weir_cell *cell = &cohort->slice->cells[i];
            const weir_profile *profile = survey->models[cell->key.group];
            if (cell->key.side != side)
                continue;
            double rate = profile && profile->fit
                              ? weir_survey_rate(survey, mixes, cell)
                              : weir_lane_belief(survey->lane, cell->key.group, cell);
            seen[age] += cell->labels[1];
            expected[age] += isnan(rate) ? 0 : rate * cell->events;
        }
    }
    double *shares = survey->implied[side].shares;
    for (size_t age = 0; age < WEIR_DELAY_BINS; age++)
        shares[age] = seen[age] / (expected[age] += 1e-9);
    weir_isotonic(shares, expected, WEIR_DELAY_BINS);
}

void weir_survey_imply_reports(weir_survey *survey)
{
    for (int side = 0; side < 2; side++)
        if (needs_implied(&survey->pool.sides[side]))
            imply_reports(survey, side);
}

bool weir_survey_went_unheard(const weir_survey *survey, const weir_cohort *cohort, int which)
{
    const weir_learner_lane *lane = survey->lane;
    return cohort->mature && survey->pool.sides[which].kind == WEIR_SIDE_ACQUITS &&
           cohort->slice->sums.oldest.at[lane->settings.horizon.in_events] <
               lane->state.feeds[which].trusted_from;
}

/* All that is silent of a mature cohort is what outages have touched, so those are averaged over.
 */
static double lost_when_mature(const weir_feed *feed, const weir_side *side, int64_t oldest,
                               int64_t newest)
{
    double lost = 0, weight = 0;
    for (const weir_outage *at = feed->outages; at < feed->outages + WEIR_OUTAGES; at++) {
        int64_t from = at->first_event > oldest ? at->first_event : oldest;
        int64_t span = (at->to < newest ? at->to : newest) - from + 1;
        for (int64_t i = 0; span > 0 && i < SAMPLES; i++) {
            int64_t position = from + span / (2 * SAMPLES) * (2 * i + 1);
            lost += (double)span * weir_feed_lost(feed, position, &side->reported[1]);
            weight += (double)span;
        }
    }
    return weight > 0 ? lost / weight : 1;
}

double weir_survey_silence(const weir_survey *survey, const weir_cohort *cohort, int which)
{
    const weir_side *side = &survey->pool.sides[which];
    const weir_feed *feed = &survey->lane->state.feeds[which];
    const weir_slice_sums *sums = &cohort->slice->sums;
    bool unit = survey->lane->settings.horizon.in_events;
    int64_t oldest = sums->oldest.at[unit], newest = sums->newest.at[unit];
    if (weir_survey_went_unheard(survey, cohort, which))
        return lost_when_mature(feed, side, oldest, newest);
    double age = cohort->age;
    if (feed->starved) /* its outage reaches only to the last inspection */
        age -= (double)(survey->lane->state.settled - feed->outages->to) / (double)feed->horizon;
    int64_t middle = oldest + (newest - oldest) / 2;
    if (side->kind == WEIR_SIDE_SAMPLED && (age >= 1 || !side->timed))
        return 1;
    /* The shares of the positives and of the negatives that have been reported. */
    double positives = weir_delay_share(&side->reported[1], age) -
                       weir_feed_lost(feed, middle, &side->reported[1]);
    double negatives = (double)sums->labels[which][0] /
                       fmax((double)(sums->events[which] - sums->labels[which][1]), 1);
    if (side->kind == WEIR_SIDE_SAMPLED) {
        positives *= side->coverage;
        negatives = side->coverage * (weir_delay_share(&side->reported[0], age) -
                                      weir_feed_lost(feed, middle, &side->reported[0]));
    } else if (needs_implied(side)) {
        positives = fmin(survey->implied[which].shares[weir_delay_bin(age)], fmax(negatives, 0.95));
    }
    /* Where nearly everything has been reported, what is left says little either way. */
    double few = side->kind == WEIR_SIDE_ACQUITS ? 0 : 1e-3;
    return (1 - positives + few) / fmax(1 - negatives + few, 1e-9);
}
