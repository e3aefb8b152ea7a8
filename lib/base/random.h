/* Seeded random numbers (SplitMix64), the same on every machine. Not for secrets. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state; /* the seed, at first */
} weir_random;

/* A one-to-one scramble in which every bit moves every other. */
static inline uint64_t weir_mix(uint64_t x)
{
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

static inline uint64_t weir_random_next(weir_random *random)
{
    return weir_mix(random->state += 0x9e3779b97f4a7c15U);
}

/* In [0, limit). */
static inline uint64_t weir_random_below(weir_random *random, uint64_t limit)
{
    return weir_random_next(random) % limit;
}

/* In [0, 1). */
static inline double weir_random_unit(weir_random *random)
{
    return (double)(weir_random_next(random) >> 11) * 0x1p-53;
}
