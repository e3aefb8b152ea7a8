#include "learner/profile.h"

#include "base/memory.h"
#include "tune/change.h"

#include <math.h>
#include <stdlib.h>

/* What came before a change in the rates weighs this share of what came after. */
#define FADED_SHARE 0.1

/* The first change found may hide a later one. */
#define MOST_CHANGES 2

weir_profile *weir_profile_new(const weir_scale *scale, unsigned width)
{
    weir_profile *profile = weir_alloc(1, sizeof *profile);
    *profile = (weir_profile){.scale = scale,
                              .width = width,
                              .places = weir_alloc(WEIR_BINS / width, sizeof(uint16_t)),
                              .changed_at = WEIR_DAWN};
    return profile;
}

void weir_profile_free(weir_profile *profile)
{
    if (!profile)
        return;
    free(profile->places);
    free(profile->numbers);
    free(profile->bins);
    free(profile->sums);
    free(profile->sorted);
    free(profile->marked);
    free(profile->marks);
    free(profile->rates);
    free(profile->odds);
    free(profile->curve.knots);
    weir_fit_free(profile->fit);
    free(profile);
}

void weir_profile_open(weir_profile *profile, unsigned bin)
{
    profile->sums =
        weir_grow(profile->sums, &profile->capacity, profile->count + 1, sizeof *profile->sums);
    profile->sums[profile->count++] = (weir_bin_sums){0};
    profile->places[bin] = (uint16_t)profile->count;
}

void weir_profile_mark(weir_profile *profile, int64_t position)
{
    if (!profile->unmarked)
        return;
    profile->unmarked = false;
    profile->marks = weir_grow(profile->marks, &profile->mark_capacity, profile->mark_count + 1,
                               sizeof *profile->marks);
    profile->marks[profile->mark_count++] =
        (weir_mark){position, profile->marked_count, profile->count};
    profile->marked = weir_grow(profile->marked, &profile->marked_capacity,
                                profile->marked_count + profile->count, sizeof *profile->marked);
    for (size_t i = 0; i < profile->count; i++)
        profile->marked[profile->marked_count++] = profile->sums[i].evidence;
}

/*
 * Fills a bin from all its evidence, of which only the `newer` part is not `faded`. Unequal weights
 * make a sample less sure than its size, so it is scaled to an unweighted one that is as sure.
 */
static void weigh(weir_bin *bin, const weir_evidence *all, const weir_evidence *newer, double faded)
{
    double exposure = faded * all->weighted_exposure + (1 - faded) * newer->weighted_exposure;
    double positives = faded * all->weighted_positives + (1 - faded) * newer->weighted_positives;
    double squares = faded * all->squared_weights + (1 - faded) * newer->squared_weights;
    double sureness = squares > 0 ? exposure / squares : 1;
    bin->exposure = exposure > 0 ? exposure * sureness : 0;
    bin->positives = positives > 0 ? positives * sureness : 0;
}

void weir_profile_sort(weir_profile *profile)
{
    profile->bins = weir_alloc(profile->count, sizeof *profile->bins);
    profile->rates = weir_alloc(profile->count, sizeof *profile->rates);
    profile->numbers = weir_alloc(profile->count, sizeof *profile->numbers);
    profile->sorted = weir_alloc(profile->count, sizeof *profile->sorted);
    uint16_t count = 0;
    for (unsigned bin = 0; bin < WEIR_BINS / profile->width; bin++) {
        if (profile->places[bin]) {
            const weir_bin_sums *sums = &profile->sums[profile->places[bin] - 1];
            profile->bins[count] = (weir_bin){sums->bases / sums->events, sums->events, 0, 0};
            weigh(&profile->bins[count], &sums->evidence, &sums->evidence, 1);
            profile->labels[0] += sums->evidence.exposure - sums->evidence.positives;
            profile->labels[1] += sums->evidence.positives;
            profile->sorted[profile->places[bin] - 1] = count;
            profile->numbers[count++] = (uint16_t)bin;
        }
        profile->places[bin] = (uint16_t)(count ? count - 1 : 0);
    }
}

static void fit(weir_profile *profile)
{
    weir_fit_free(profile->fit);
    profile->fit = weir_fit_new(profile->bins, profile->count, profile->scale != NULL);
    for (size_t i = 0; i < profile->count; i++)
        profile->rates[i] = weir_fit_rate(profile->fit, i);
}

/* An event that is yet to be labelled adds the doubt of whether it will be. */
static weir_surprise surprise_of(const weir_profile *profile, const weir_mark *mark)
{
    weir_surprise sum = {0};
    for (size_t i = 0; i < mark->count; i++) {
        const weir_evidence *bin = &profile->marked[mark->first + i];
        double rate = profile->rates[profile->sorted[i]], expected = bin->exposure * rate;
        weir_surprise_add(&sum, (weir_surprise){bin->positives - expected,
                                                expected - bin->reported * rate * rate,
                                                expected * (1 - rate)});
    }
    return sum;
}

/* Drops the marks from before the change, if it finds one. */
static bool find_change(weir_profile *profile)
{
    size_t count = profile->mark_count;
    weir_surprise *between = weir_alloc(count, sizeof *between), newer = {0};
    for (size_t i = 0; i < count; i++) {
        weir_surprise all = surprise_of(profile, &profile->marks[i]);
        between[count - 1 - i] = (weir_surprise){
            all.excess - newer.excess, all.variance - newer.variance, all.slope - newer.slope};
        newer = all;
    }
    weir_change change;
    bool found = weir_find_change(between, count, &change);
    free(between);
    if (found) {
        profile->mark_count -= change.first;
        profile->changed_at = profile->marks[profile->mark_count - 1].position;
        profile->faded = FADED_SHARE * fmin(change.share / (1 - change.share), 1);
    }
    return found;
}

static void fade(weir_profile *profile)
{
    static const weir_evidence none;
    const weir_mark *mark = &profile->marks[profile->mark_count - 1];
    for (size_t i = 0; i < profile->count; i++)
        weigh(&profile->bins[profile->sorted[i]], &profile->sums[i].evidence,
              i < mark->count ? &profile->marked[mark->first + i] : &none, profile->faded);
}

void weir_profile_fit(weir_profile *profile)
{
    if (profile->labels[0] + profile->labels[1] <= 0)
        return;
    fit(profile);
    for (int round = 0; round < MOST_CHANGES && find_change(profile); round++) {
        fade(profile);
        fit(profile);
    }
    profile->curve = weir_fit_curve(profile->fit);
}

double weir_profile_edge(const weir_profile *profile, size_t place)
{
    unsigned bin = profile->numbers[place];
    if (!profile->scale)
        return weir_probability_edge(bin);
    bin /= weir_ranks_stride(profile->scale);
    return bin ? profile->scale->edges[bin - 1] : -INFINITY;
}
