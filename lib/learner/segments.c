/* How each segment of a model departs from the pool. */
#include "learner/survey.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A segment that is less likely than this to differ from the pool gets no rule of its own. */
#define DISTINCT 0.1

#define SURELY_DISTINCT 0.99
#define ENOUGH_ALONE 100 /* labels of each class */

static double odds_over(double probability, double other)
{
    const double tiny = 1e-15;
    return (probability + tiny) / (other + tiny) * (1 - other + tiny) / (1 - probability + tiny);
}

/*
 * Most segments are like the pool, and a few differ. Finds what share differs, and so the chance
 * that each does. Evidence in many segments thus lowers the bar for a thin one.
 */
static void weigh_segments(weir_profile **segments)
{
    double share = 0.25;
    for (int round = 0; round < 8; round++) {
        double distinct = 0.25, count = 1;
        for (size_t i = 0; i < WEIR_MAX_SEGMENTS; i++)
            if (segments[i] && segments[i]->fit) {
                double against = exp(-weir_fit_support(segments[i]->fit));
                distinct += segments[i]->distinct = share / (share + (1 - share) * against);
                count++;
            }
        share = distinct / count;
    }
    for (size_t i = 0; i < WEIR_MAX_SEGMENTS; i++)
        if (segments[i] && segments[i]->fit)
            weir_fit_shrink(segments[i]->fit, segments[i]->distinct);
}

/*
 * Segments that differ bend the pool's curve wherever their mix changes with the score, and a mere
 * departure from it inherits the bends. So one that surely differs, and has the labels, stands
 * alone.
 */
static void stand_alone(weir_profile *segment, bool raw)
{
    double positives = 0, negatives = 0;
    for (const weir_bin *bin = segment->bins; bin < segment->bins + segment->count; bin++) {
        positives += bin->positives;
        negatives += bin->exposure - bin->positives;
    }
    if (segment->distinct < SURELY_DISTINCT || fmin(positives, negatives) < ENOUGH_ALONE)
        return;
    weir_fit_free(segment->fit);
    segment->fit = weir_fit_new(segment->bins, segment->count, raw);
}

/* The pool's curve is bent within a coarse bin, so it is scaled to fit all segments' labels there.
 */
void weir_profiles_fit_segments(weir_profile **segments, const weir_profile *pool)
{
    const double prior = 10;
    double seen[WEIR_BINS / WEIR_COARSE] = {0}, expected[WEIR_BINS / WEIR_COARSE] = {0};
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++)
        for (size_t j = 0; segments[i] && j < segments[i]->count; j++) {
            const weir_bin *bin = &segments[i]->bins[j];
            segments[i]->rates[j] = weir_curve_at(&pool->curve, bin->base);
            seen[segments[i]->numbers[j]] += bin->positives;
            expected[segments[i]->numbers[j]] += bin->exposure * segments[i]->rates[j];
        }
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++) {
        weir_profile *segment = segments[i];
        if (!segment)
            continue;
        for (size_t j = 0; j < segment->count; j++) {
            unsigned bin = segment->numbers[j];
            segment->rates[j] =
                weir_scale_odds(segment->rates[j], (seen[bin] + prior) / (expected[bin] + prior));
        }
        segment->fit = weir_fit_segment(segment->bins, segment->count, segment->rates);
    }
    weigh_segments(segments);
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++) {
        weir_profile *segment = segments[i];
        if (!segment)
            continue;
        stand_alone(segment, weir_fit_is_raw(pool->fit));
        segment->odds = weir_alloc(segment->count, sizeof *segment->odds);
        for (size_t j = 0; j < segment->count; j++)
            segment->odds[j] = odds_over(weir_fit_rate(segment->fit, j), segment->rates[j]);
    }
}

/* The lowest base at which a curve reaches a probability. */
static double base_at(const weir_curve *curve, double probability)
{
    const weir_knot *knots = curve->knots;
    for (size_t i = 0; i < curve->count; i++)
        if (knots[i].probability >= probability)
            return !i ? -INFINITY
                      : knots[i].base - (knots[i].base - knots[i - 1].base) *
                                            (knots[i].probability - probability) /
                                            (knots[i].probability - knots[i - 1].probability);
    return INFINITY;
}

/* A segment's cut is where it reaches the probability at which the pool is cut. */
bool weir_profile_add_segment_rule(const weir_profile *segment, uint64_t id, weir_rule pooled,
                                   weir_policy *policy)
{
    if (!segment || segment->distinct < DISTINCT || !id)
        return false;
    weir_rule rule = pooled;
    rule.segment = id;
    rule.curve = weir_fit_segment_curve(segment->fit, &pooled.curve);
    if (isfinite(rule.cut))
        rule.cut = base_at(&rule.curve, weir_curve_at(&pooled.curve, rule.cut));
    weir_policy_add(policy, rule);
    return true;
}

static double pooled_rate(const weir_survey *survey, const weir_cell *cell)
{
    return weir_curve_at(&survey->models[cell->key.group / WEIR_SEGMENT_SLOTS]->curve,
                         weir_cell_base(cell));
}

double weir_survey_stratum_rate(const weir_survey *survey, const weir_cell *cell)
{
    const weir_profile *segment = survey->strata[cell->key.group];
    return weir_scale_odds(pooled_rate(survey, cell),
                           segment->odds[weir_profile_place(segment, cell)]);
}

typedef struct {
    double weight, pooled, apart; /* the last two are expected positives */
} mix_sums;

static void add_to_mix(mix_sums *sum, double weight, double pooled, double apart)
{
    sum->weight += weight;
    sum->pooled += weight * pooled;
    sum->apart += weight * apart;
}

static double odds_of_mix(const mix_sums *sum)
{
    return sum->weight > 0 ? odds_over(sum->apart / sum->weight, sum->pooled / sum->weight) : 1;
}

static void mix_cohort(const weir_survey *survey, const weir_slice *slice,
                       weir_mix_of_segments *mixes)
{
    enum {
        BINS = WEIR_BINS / WEIR_COARSE
    };
    size_t count = survey->lane->state.strata.model_count * 2 * BINS;
    mix_sums *sums = weir_alloc(2 * count, sizeof *sums), *staked = sums + count;
    for (const weir_cell *cell = slice->cells; cell < slice->cells + slice->count; cell++) {
        const weir_profile *segment = survey->strata[cell->key.group];
        if (!segment || !segment->fit || cell->events <= 0)
            continue;
        size_t place = weir_profile_place(segment, cell),
               model = cell->key.group / WEIR_SEGMENT_SLOTS;
        double rate = pooled_rate(survey, cell), own = weir_scale_odds(rate, segment->odds[place]);
        size_t at = (model * 2 + cell->key.decision) * BINS + segment->numbers[place];
        const weir_costs *costs = &weir_stakes_of(slice, cell)->costs;
        add_to_mix(&sums[at], cell->events, rate, own);
        add_to_mix(&staked[at], fabs(costs->fn - costs->tn) + fabs(costs->tp - costs->fp), rate,
                   own);
    }
    for (size_t i = 0; i < count; i++) {
        weir_mix_of_segments *mix = &mixes[i / BINS / 2];
        mix->odds[i / BINS % 2][i % BINS] = odds_of_mix(&sums[i]);
        mix->cost_tilt[i / BINS % 2][i % BINS] =
            staked[i].weight > 0 ? odds_of_mix(&staked[i]) / odds_of_mix(&sums[i]) : 1;
    }
    free(sums);
}

void weir_survey_mix_segments(weir_survey *survey)
{
    size_t models = survey->lane->state.strata.model_count;
    survey->mixes = weir_alloc(survey->coarse.count * models, sizeof *survey->mixes);
    for (size_t i = 0; i < survey->coarse.count; i++)
        mix_cohort(survey, survey->coarse.cohorts[i].slice, &survey->mixes[i * models]);
}

const weir_mix_of_segments *weir_survey_mixes(const weir_survey *survey, const weir_cohort *cohort)
{
    bool unit = survey->lane->cohorts->in_events;
    for (size_t i = 0; i < survey->coarse.count; i++)
        if (survey->coarse.cohorts[i].slice->sums.newest.at[unit] >=
            cohort->slice->sums.newest.at[unit])
            return &survey->mixes[i * survey->lane->state.strata.model_count];
    return NULL;
}

double weir_survey_rate(const weir_survey *survey, const weir_mix_of_segments *mixes,
                        const weir_cell *cell)
{
    const weir_profile *model = survey->models[cell->key.group];
    size_t place = weir_profile_place(model, cell);
    if (!mixes)
        return model->rates[place];
    const double *odds = mixes[cell->key.group].odds[cell->key.decision];
    return weir_scale_odds(model->rates[place], odds[model->numbers[place] / WEIR_COARSE]);
}

double weir_survey_cost_tilt(const weir_survey *survey, const weir_mix_of_segments *mixes,
                             const weir_cell *cell)
{
    const weir_profile *model = survey->models[cell->key.group];
    unsigned bin = model->numbers[weir_profile_place(model, cell)] / WEIR_COARSE;
    return mixes[cell->key.group].cost_tilt[cell->key.decision][bin];
}
