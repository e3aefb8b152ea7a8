/* Score bins, in which labels are counted. */
#pragma once

#include "base/time.h"

#define WEIR_BINS 2048

/*
 * Probabilities are binned by the leading bits of their distance from 0 or from 1, which makes a
 * bin about 1/20 of a logit wide and needs no logarithm. A bin includes its lower edge.
 */
static inline unsigned weir_probability_bin(double probability)
{
    bool upper = probability >= 0.5;
    double distance = upper ? 1 - probability : probability;
    distance = distance > 0x1p-64 ? distance : 0x1p-64;
    uint64_t bits;
    memcpy(&bits, &distance, sizeof bits);
    /* How many bins lie between the distance and a half, whose leading bits are 1022 * 16. */
    unsigned depth = 1022 * 16 - 1 - (unsigned)((bits - upper) >> 48);
    return upper ? WEIR_BINS / 2 + depth : WEIR_BINS / 2 - 1 - depth;
}

/* The lowest probability of a bin. */
double weir_probability_edge(unsigned bin);

#define WEIR_MAX_EDGES 511

/*
 * Bins for raw scores, whose scale is unknown: quantiles of a sample, closer together in the tails.
 * Edges fall between scores, so that no run of ties is split.
 */
typedef struct {
    double edges[WEIR_MAX_EDGES]; /* rising: bin n + 1 starts at edges[n] */
    size_t count;
} weir_scale;

/* Sorts `sample`. Up to 256 scores, each distinct one gets a bin. */
void weir_scale_fit(weir_scale *scale, double *sample, size_t count);

static inline unsigned weir_scale_bin(const weir_scale *scale, double score)
{
    unsigned bin = 0;
    for (unsigned stride = (WEIR_MAX_EDGES + 1) / 2; stride; stride /= 2)
        bin += bin + stride <= scale->count && scale->edges[bin + stride - 1] <= score ? stride : 0;
    return bin;
}
