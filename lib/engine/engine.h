/* The filter: sources, through the pipeline, to sinks, with checkpoints if the keeper takes them.
 */
#pragma once

#include "engine/input.h"
#include "engine/keeper.h"
#include "engine/router.h"
#include "engine/watch.h"

#include <stdatomic.h>

/* All that it points to outlives the engine. */
typedef struct {
    const weir_plan *plan;
    weir_sources events;
    weir_sources labels;              /* those that do not come among the events */
    const weir_format *labels_format; /* of those that come among the events' messages, or NULL */
    weir_keeper *keeper;              /* NULL unless the plan keeps a ledger */
    weir_span stats_every;
    size_t threads;
    weir_watch *watch; /* may be NULL */
} weir_job;

/* How an operator steers a run. */
typedef struct {
    const atomic_bool *stop; /* once set, the engine drains and returns */
    atomic_bool *reload;     /* once set, the engine clears it and calls `replan` between batches */
    /* A plan that differs only in what can be reloaded, or NULL to go on with the old. */
    const weir_plan *(*replan)(void *context);
    void *context;
} weir_controls;

typedef struct weir_engine weir_engine;

/* Finds its place in the inputs, and reads any files of labels. It writes nothing. */
weir_engine *weir_engine_new(const weir_job *job, weir_error *error);
void weir_engine_free(weir_engine *engine);

/* If it is done but some records could not be used, it fails with WEIR_BAD_RECORD. */
bool weir_engine_run(weir_engine *engine, weir_routes routes, weir_controls controls,
                     weir_error *error);

/* Ends the threads that read labels, so that the sources can be closed. */
void weir_engine_halt(weir_engine *engine);
