/* What the silent events of some cohorts probably were, and probably cost. */
#pragma once

#include "learner/survey.h"

/* Sums over the cohorts that have been added, for each group of cells. */
typedef struct weir_estimate weir_estimate;

/* The groups are strata if `by_stratum`, and else models. The caller frees it. */
weir_estimate *weir_estimate_new(const weir_survey *survey, bool by_stratum);
void weir_estimate_free(weir_estimate *estimate);

void weir_estimate_add(weir_estimate *estimate, const weir_cohort *cohort);

/* Adds to `guess` the groups of every model in one segment; by model, the segment is 0. */
void weir_estimate_read(const weir_estimate *estimate, unsigned segment, weir_guess *guess);
