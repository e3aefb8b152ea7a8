/* How each segment of a model departs from the pool. */
#include "learner/survey.h"

#include <math.h>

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
    for (size_t i = 0; i < WEIR_SEGMENT_SLOTS; i++)
        if (segments[i])
            weir_profile_take_fit(segments[i], segments[i]->fit);
}
