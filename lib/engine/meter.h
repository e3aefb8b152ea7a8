/* What one instance has done since it started. */
#pragma once

#include "engine/batch.h"

/* The last bucket has no bound, and the cell after it holds the sum of the scores. */
#define WEIR_SCORE_BUCKETS 16

typedef struct {
#define METER(member, cells, ...) double member[cells];
#include "engine/metrics.def"
} weir_meter;

/* By weir_fault; the first is NULL. */
extern const char *const weir_fault_names[WEIR_FAULT_COUNT];

/* The upper bounds of the buckets. */
const double *weir_score_bounds(weir_score_kind kind);

/* Counts a decided batch. Scores are put in buckets only if someone will look. */
void weir_meter_count(weir_meter *meter, const weir_plan *plan, const weir_batch *batch,
                      bool with_scores);
