/* Renders decided batches, and writes each record and each line of statistics to its sink. */
#pragma once

#include "engine/batch.h"

#define WEIR_MAX_SINKS 4

/* A sink may stand in several places. */
typedef struct {
    weir_sink *by_decision[3]; /* NULL drops them */
    int only;                  /* the decision that is written untouched, or -1 */
    bool errors_diverted;      /* so that one which fails open or closed leaves a copy there */
    weir_sink *stats;          /* may be NULL */
} weir_routes;

typedef struct {
    const weir_plan *plan;
    weir_routes routes;
    weir_sink *sinks[WEIR_MAX_SINKS]; /* each once */
    size_t sink_count;
    bool headed[WEIR_MAX_SINKS]; /* it has its heading, if the format has one */
    size_t outlet[3];            /* by decision: an index into `sinks` */
    size_t stats_outlet;
} weir_router;

weir_router weir_router_of(const weir_plan *plan, weir_routes routes);

/* The largest event that every sink can take with its notes. */
size_t weir_router_most_bytes(const weir_router *router);

/* Has `stats` written before the batch's row `row`, or after the last. Takes over `stats`. */
void weir_router_report(weir_batch *batch, size_t row, json_t *stats);

/* Any thread may call, on a batch of its own. */
void weir_router_render(const weir_router *router, weir_batch *batch);

/* Takes each batch in order. */
bool weir_router_write(weir_router *router, weir_batch *batch, weir_error *error);

bool weir_router_sync(const weir_router *router, weir_error *error);

/* Frees a batch's `extra`. */
void weir_router_free_extra(void *extra);
