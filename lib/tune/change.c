/*
 * Tries every split of the cohorts into before and after, and takes the one whose halves differ by
 * the most standard errors. Real events are not independent: fraud comes in bursts, and demand
 * follows the weather. So the errors are widened to match how the rates wander within each half.
 * Without that, every burst would make weir forget what it knows and chase it.
 */
#include "tune/change.h"

#include <math.h>

/* A change is believed at this many standard errors, and if the logit has moved this far. */
#define ERRORS 6
#define LEAST_SHIFT 0.5

/* Wandering is measured between about this many blocks of cohorts. */
#define BLOCKS 12

typedef struct {
    double squares, freedom;
} scatter;

static weir_surprise sum_of(const weir_surprise *cohorts, size_t count)
{
    weir_surprise sum = {0};
    for (size_t i = 0; i < count; i++)
        weir_surprise_add(&sum, cohorts[i]);
    return sum;
}

/* Adds the squared errors of blocks of cohorts, about their common level. */
static void add_scatter(scatter *sum, const weir_surprise *cohorts, size_t count, double block_size)
{
    weir_surprise half = sum_of(cohorts, count), block = {0};
    for (size_t i = 0; i < count; i++) {
        weir_surprise_add(&block, cohorts[i]);
        if (block.slope <= 0 || (block.slope < block_size && i + 1 < count))
            continue;
        double level = block.slope * half.excess / half.slope, error = block.excess - level;
        sum->squares += error * error / (block.variance + fmax(level, 0) + 1);
        sum->freedom += 1 - block.slope / half.slope;
        block = (weir_surprise){0};
    }
}

bool weir_find_change(const weir_surprise *cohorts, size_t count, weir_change *change)
{
    weir_surprise whole = sum_of(cohorts, count), after = {0};
    double best = 0;
    for (size_t i = count; i-- > 1;) {
        weir_surprise_add(&after, cohorts[i]);
        double share = after.slope / whole.slope, excess = after.excess - share * whole.excess;
        /* A few positives where hardly any were expected are less surprising than they look. */
        double variance = (1 - share) * (1 - share) * (after.variance + fmax(excess, 0) / 2) +
                          share * share * (whole.variance - after.variance) + 1;
        if (excess * excess > best * variance &&
            fabs(excess) > LEAST_SHIFT * after.slope * (1 - share)) {
            best = excess * excess / variance;
            *change = (weir_change){i, share};
        }
    }
    if (best < ERRORS * ERRORS)
        return false;
    scatter wander = {1, 1};
    add_scatter(&wander, cohorts, change->first, whole.slope / BLOCKS);
    add_scatter(&wander, cohorts + change->first, count - change->first, whole.slope / BLOCKS);
    return best >= ERRORS * ERRORS * wander.squares / wander.freedom;
}
