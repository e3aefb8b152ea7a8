/*
 * The flags spent in every period there has been, in bounded space. When the table is full, the
 * two most alike neighbours become one run with the larger count. So a count may be
 * overstated, but never understated, in whatever order the periods come.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define WEIR_SPENDING_RUNS 256

/* Periods up to the next run's first, in each of which at most `spent` was spent. */
typedef struct {
    int64_t first;
    int64_t spent;
} weir_spending_run;

/* Zeroed, nothing is spent. Periods are within 2^62 of zero. */
typedef struct {
    size_t count;
    weir_spending_run runs[WEIR_SPENDING_RUNS + 2]; /* in order; a change adds up to two */
} weir_spending;

int64_t weir_spending_in(const weir_spending *spending, int64_t period);
void weir_spending_set(weir_spending *spending, int64_t period, int64_t spent);

/* Joins runs until there are no more than `runs`, sparing those near the `present` period. */
void weir_spending_shrink(weir_spending *spending, size_t runs, int64_t present);

/* The sum over the periods from `first` to `last`, or `most` if that is less. */
int64_t weir_spending_sum(const weir_spending *spending, int64_t first, int64_t last, int64_t most);

json_t *weir_spending_save(const weir_spending *spending);
bool weir_spending_load(weir_spending *spending, const json_t *saved);
