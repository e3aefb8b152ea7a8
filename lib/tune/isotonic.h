/* The closest rising sequence to a weighted one. */
#pragma once

#include <stddef.h>

/* Replaces `values` by their least-squares fit that never falls. Weights must be above 0. */
void weir_isotonic(double *values, const double *weights, size_t count);
