#include "history/train.h"

#include "base/memory.h"
#include "learner/survey.h"
#include "tune/isotonic.h"

#include <math.h>
#include <stdlib.h>

#define ANY_MODEL WEIR_MODEL_SLOTS
#define COARSE_BINS (WEIR_BINS / WEIR_COARSE)
#define RAW_SAMPLE 65536
#define SHRINK 0x1p-40 /* keeps a sum of raw scores finite */

static inline bool teaches(const weir_lesson *lesson, unsigned model, const weir_example *item)
{
    return weir_folds_teach(lesson->folds, lesson->held_out, item->fold) &&
           (item->model == model || model == ANY_MODEL);
}

/* Cuts */

typedef struct {
    weir_band *items;
    size_t count, capacity;
} band_list;

/* Reads a run of tied bases, and returns the example after it. */
static inline const weir_example *read_run(const weir_lesson *lesson, unsigned model,
                                           const weir_example *item, weir_band *run)
{
    const weir_examples *examples = lesson->examples;
    *run = (weir_band){.edge = item->base};
    for (; item < examples->items + examples->count && item->base == run->edge; item++) {
        double weight = weir_example_weight(examples, item) * teaches(lesson, model, item);
        run->negatives += weight * !item->positive;
        run->positives += weight * item->positive;
        run->savings += weight * item->saving;
    }
    return item;
}

/*
 * A run with no positive and no saving is never the lowest that a best cut flags, whatever the
 * goal. It joins the band below, which leaves about one band for each positive.
 */
static band_list bands_of(const weir_lesson *lesson, unsigned model)
{
    const weir_example *item = lesson->examples->items, *end = item + lesson->examples->count;
    band_list bands = {0};
    while (item < end) {
        weir_band run;
        item = read_run(lesson, model, item, &run);
        if (bands.count && run.positives == 0 && run.savings <= 0) {
            bands.items[bands.count - 1].negatives += run.negatives;
            bands.items[bands.count - 1].savings += run.savings;
        } else if (run.positives + run.negatives > 0) {
            bands.items = weir_grow(bands.items, &bands.capacity, bands.count + 1, sizeof run);
            bands.items[bands.count++] = run;
        }
    }
    return bands;
}

static weir_cutoff best_cut(const weir_lesson *lesson, unsigned model)
{
    const weir_settings *settings = lesson->examples->settings;
    band_list bands = bands_of(lesson, model);
    weir_cutoff cut = weir_best_cut(bands.items, bands.count, settings->goal, settings->priced);
    free(bands.items);
    return cut;
}

weir_cutoff weir_train_cut(const weir_examples *examples)
{
    return best_cut(&(weir_lesson){.examples = examples, .held_out = WEIR_NO_FOLD}, ANY_MODEL);
}

/* Curves */

/* A model's examples by bin. A bin's base is a sum, times SHRINK. */
typedef struct {
    weir_bin pool[WEIR_BINS];
    weir_bin *segments[WEIR_SEGMENT_SLOTS]; /* COARSE_BINS each, or NULL */
    double labels[2];
} tally;

static void draw_scale(const weir_lesson *lesson, unsigned model, weir_scale *scale)
{
    const weir_examples *examples = lesson->examples;
    size_t taught = 0, count = 0;
    for (size_t i = 0; i < examples->count; i++)
        taught += teaches(lesson, model, &examples->items[i]);
    double *sample = weir_alloc(RAW_SAMPLE, sizeof *sample);
    for (size_t i = 0, nth = 0, stride = taught / RAW_SAMPLE + 1; i < examples->count; i++)
        if (teaches(lesson, model, &examples->items[i]) && nth++ % stride == 0)
            sample[count++] = examples->items[i].base;
    weir_scale_fit(scale, sample, count);
    free(sample);
}

static inline void count_in(weir_bin *bin, const weir_example *item, double weight)
{
    bin->base += weight * SHRINK * item->base;
    bin->events += weight;
    bin->positives += weight * item->positive;
}

static void count_bins(const weir_lesson *lesson, unsigned model, tally *counts)
{
    const weir_examples *examples = lesson->examples;
    bool raw = examples->settings->score_kind == WEIR_SCORE_RAW;
    weir_scale scale;
    if (raw)
        draw_scale(lesson, model, &scale);
    for (const weir_example *item = examples->items; item < examples->items + examples->count;
         item++) {
        double weight = weir_example_weight(examples, item) * teaches(lesson, model, item);
        unsigned bin = raw ? weir_scale_bin(&scale, item->base) * weir_ranks_stride(&scale)
                           : weir_probability_bin(item->base);
        count_in(&counts->pool[bin], item, weight);
        if (!examples->settings->segmented || weight == 0)
            continue;
        weir_bin **segment = &counts->segments[item->segment];
        if (!*segment)
            *segment = weir_alloc(COARSE_BINS, sizeof **segment);
        count_in(&(*segment)[bin / WEIR_COARSE], item, weight);
    }
    for (const weir_bin *bin = counts->pool; bin < counts->pool + WEIR_BINS; bin++) {
        counts->labels[0] += bin->events - bin->positives;
        counts->labels[1] += bin->positives;
    }
}

/* Of the bins that have events. They are `width` of the pool's wide. */
static weir_profile *profile_of(const weir_bin *bins, unsigned width)
{
    weir_profile *profile = weir_profile_new(NULL, width);
    size_t count = WEIR_BINS / width;
    profile->bins = weir_alloc(count, sizeof *profile->bins);
    profile->numbers = weir_alloc(count, sizeof *profile->numbers);
    profile->rates = weir_alloc(count, sizeof *profile->rates);
    for (size_t i = 0; i < count; i++) {
        weir_bin bin = bins[i];
        if (bin.events == 0)
            continue;
        bin.base = bin.base / bin.events / SHRINK;
        bin.exposure = bin.events;
        profile->numbers[profile->count] = (uint16_t)i;
        profile->bins[profile->count++] = bin;
    }
    return profile;
}

static void add_segment_rules(const weir_strata *strata, const tally *counts,
                              const weir_profile *pool, weir_rule pooled, weir_policy *policy)
{
    weir_profile *segments[WEIR_SEGMENT_SLOTS] = {0};
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++)
        if (counts->segments[i])
            segments[i] = profile_of(counts->segments[i], WEIR_COARSE);
    weir_profiles_fit_segments(segments, pool);
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++) {
        weir_profile_add_segment_rule(segments[i], strata->segments[i].id, pooled, policy);
        weir_profile_free(segments[i]);
    }
}

static void add_rules(const weir_lesson *lesson, unsigned model, const tally *counts,
                      weir_policy *policies[2])
{
    const weir_examples *examples = lesson->examples;
    const weir_settings *settings = examples->settings;
    weir_profile *pool = profile_of(counts->pool, 1);
    pool->fit = weir_fit_new(pool->bins, pool->count, settings->score_kind == WEIR_SCORE_RAW);
    pool->curve = weir_fit_curve(pool->fit);

    weir_rule rule = {.model = examples->strata.models[model].id,
                      .cut = best_cut(lesson, model).base,
                      .floor = -INFINITY};
    /* A cut needs its curve only once it is live, for a budget and for --explain. */
    if (lesson->held_out == WEIR_NO_FOLD)
        rule.curve = weir_fit_curve(pool->fit);
    weir_policy_add(policies[WEIR_TUNER_THRESHOLD], rule);
    rule.curve = weir_fit_curve(pool->fit);
    if (!weir_goal_needs_cut(settings->goal, settings->priced))
        rule.cut = NAN;
    weir_policy_add(policies[WEIR_TUNER_CALIBRATE], rule);
    if (settings->segmented)
        add_segment_rules(&examples->strata, counts, pool, rule, policies[WEIR_TUNER_CALIBRATE]);
    weir_profile_free(pool);
}

void weir_train(weir_lesson lesson, weir_policy *policies[2])
{
    policies[WEIR_TUNER_CALIBRATE] = weir_policy_new();
    policies[WEIR_TUNER_THRESHOLD] = weir_policy_new();
    for (unsigned model = 0; model < lesson.examples->strata.model_count; model++) {
        tally *counts = weir_alloc(1, sizeof *counts);
        count_bins(&lesson, model, counts);
        if (counts->labels[0] > 0 && counts->labels[1] > 0)
            add_rules(&lesson, model, counts, policies);
        for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++)
            free(counts->segments[i]);
        free(counts);
    }
}

/* Hindsight */

/* A knot at each end of each level of the isotonic fit. No example lies between two levels. */
static weir_curve isotonic_curve(const weir_lesson *lesson, unsigned model)
{
    const weir_examples *examples = lesson->examples;
    double *bases = weir_alloc(3 * examples->count, sizeof *bases);
    double *rates = bases + examples->count, *weights = rates + examples->count;
    size_t runs = 0;
    for (const weir_example *item = examples->items; item < examples->items + examples->count;) {
        weir_band run;
        item = read_run(lesson, model, item, &run);
        if ((weights[runs] = run.positives + run.negatives) == 0)
            continue;
        bases[runs] = run.edge;
        rates[runs] = run.positives / weights[runs];
        runs++;
    }
    weir_isotonic(rates, weights, runs);

    weir_curve curve = {0};
    for (size_t i = 0, capacity = 0; i < runs; i++) {
        if (i > 0 && i + 1 < runs && rates[i - 1] == rates[i + 1])
            continue;
        curve.knots = weir_grow(curve.knots, &capacity, curve.count + 1, sizeof *curve.knots);
        curve.knots[curve.count++] = (weir_knot){bases[i], rates[i]};
    }
    free(bases);
    return curve;
}

weir_policy *weir_train_hindsight(const weir_examples *examples)
{
    const weir_lesson all = {.examples = examples, .held_out = WEIR_NO_FOLD};
    weir_policy *policy = weir_policy_new();
    for (unsigned model = 0; model < examples->strata.model_count; model++) {
        weir_rule rule = {
            .model = examples->strata.models[model].id, .cut = NAN, .floor = -INFINITY};
        if (weir_goal_needs_cut(examples->settings->goal, examples->settings->priced))
            rule.cut = best_cut(&all, model).base;
        else
            rule.curve = isotonic_curve(&all, model);
        weir_policy_add(policy, rule);
    }
    return policy;
}
