/*
 * Runs batches through five stages, on several threads:
 *
 *     read  ->  scan  ->  decide  ->  render  ->  write
 *   in order   parallel  in order    parallel   in order
 *
 * No thread belongs to a stage. Each takes whatever work is ready, and prefers to see a batch
 * through, so its bytes stay in one core's cache and a lone event is answered by the thread that
 * read it, with no hand-over. The price is one lock, taken a few times for each batch.
 */
#pragma once

#include "engine/input.h"

#include <stdatomic.h>

/* All but `decide` may be NULL. A stage that fails ends the run, once earlier batches are written.
 */
typedef struct {
    void *context;
    void (*scanned)(void *context, weir_batch *batch); /* more work for the parallel stage */
    /* May set the batch's `last`, to end the run with it, and its `barrier`. */
    bool (*decide)(void *context, weir_batch *batch, weir_error *error);
    void (*render)(void *context, weir_batch *batch);
    bool (*write)(void *context, weir_batch *batch, weir_error *error);
    void (*free_extra)(void *extra);
} weir_stages;

typedef struct {
    weir_input *input;
    weir_reading reading;
    weir_stages stages;
    size_t threads;           /* the caller's among them; 1 for a source of messages */
    const atomic_bool *stop;  /* once set, the input drains; may be NULL */
    const atomic_bool *pause; /* once set, the run returns early, and can be run again; or NULL */
} weir_pipeline;

/* Returns when the last batch is written. */
bool weir_pipeline_run(const weir_pipeline *pipeline, weir_error *error);
