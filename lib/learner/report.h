/* A lane's figures, as JSON. The caller frees what these return. */
#pragma once

#include "learner/estimate.h"

/* Null unless it is finite. */
json_t *weir_figure(double value);

/* RFC 3339, or null. */
json_t *weir_time_json(weir_time time);

/* The counts, and the known and estimated figures, of some events. */
json_t *weir_block_json(const weir_survey *survey, const weir_tally *tally,
                        const weir_guess *guess);

/* Adds the lane's policy, totals, windows and segments to `stats`. */
void weir_lane_report(const weir_learner_lane *lane, json_t *stats);

/* See weir_learner_details. */
json_t *weir_lane_series(const weir_learner_lane *lane);
json_t *weir_lane_details(const weir_learner_lane *lane);

/* If every label came before the clock had a time, gives `last_label` the clock's `start`. */
void weir_stats_date_labels(json_t *stats, weir_time start);
