#include "tune/bins.h"

#include <stdlib.h>

double weir_probability_edge(unsigned bin)
{
    bool upper = bin >= WEIR_BINS / 2;
    uint64_t depth = upper ? bin - WEIR_BINS / 2 : WEIR_BINS / 2 - bin;
    uint64_t bits = (1022 * 16 - depth) << 48;
    double distance;
    memcpy(&distance, &bits, sizeof distance);
    return upper ? 1 - distance : distance;
}

static int by_score(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void weir_scale_fit(weir_scale *scale, double *sample, size_t count)
{
    qsort(sample, count, sizeof *sample, by_score);
    scale->count = 0;
    unsigned last = 0;
    for (size_t i = 1; i < count && scale->count < WEIR_MAX_EDGES; i++) {
        unsigned rank = weir_probability_bin((double)i / (double)count);
        if (sample[i] == sample[i - 1] || (rank == last && count > 256))
            continue;
        double between = sample[i - 1] / 2 + sample[i] / 2;
        scale->edges[scale->count++] = between > sample[i - 1] ? between : sample[i];
        last = rank;
    }
}
