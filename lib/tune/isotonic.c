#include "tune/isotonic.h"

#include "base/memory.h"

#include <stdlib.h>

typedef struct {
    double mean, weight;
    size_t end;
} pool;

void weir_isotonic(double *values, const double *weights, size_t count)
{
    pool *pools = weir_alloc(count, sizeof *pools);
    size_t depth = 0;
    for (size_t i = 0; i < count; i++) {
        pool top = {values[i], weights[i], i + 1};
        for (; depth && pools[depth - 1].mean > top.mean; depth--) {
            const pool *below = &pools[depth - 1];
            top.weight += below->weight;
            top.mean += (below->mean - top.mean) * below->weight / top.weight;
        }
        pools[depth++] = top;
    }
    for (size_t i = 0, at = 0; at < depth; at++)
        while (i < pools[at].end)
            values[i++] = pools[at].mean;
    free(pools);
}
