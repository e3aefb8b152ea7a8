/* The metrics of engine/metrics.def, in Prometheus's text format. */
#pragma once

#include "engine/watch.h"

#define WEIR_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/*
 * Adds the page to `out`. `stats` is what --stats writes, or NULL. The learner's figures are left
 * out on an instance that follows, so that a group reports each once, and so is whatever is
 * undefined.
 */
void weir_metrics_write(const weir_pulse *pulse, const json_t *stats, weir_score_kind score_kind,
                        weir_buffer *out);

/* Adds a table in Markdown: of the learner's metrics, or else of those that each instance has. */
void weir_metrics_describe(bool of_learner, weir_buffer *out);
