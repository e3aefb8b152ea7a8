/* Reads a list of sources in turn, and hands out their records in batches. */
#pragma once

#include "engine/batch.h"
#include "engine/sniff.h"

/* Streams, or one source of messages. */
typedef struct {
    weir_source *const *sources;
    size_t count;
    const weir_format *format; /* NULL: go by each source's name, or else by its first bytes */
    weir_formats formats;
} weir_sources;

/* Refuses a source of this `format` in a list that began with another kind. */
bool weir_format_follows(const weir_format *format, const weir_format *first, weir_error *error);

typedef struct weir_input weir_input;

/* The sources and the shape outlive it. One thread at a time may use it. */
weir_input *weir_input_new(weir_sources sources, const weir_shape *shape);
void weir_input_free(weir_input *input);

/*
 * Makes batches carry a hash of what was read, and passes over what an earlier run read: `read`
 * has a place for each source. A source that no longer begins with those bytes is refused.
 */
bool weir_input_resume(weir_input *input, const weir_place *read, weir_error *error);

/*
 * Fills the first part of a batch, which is empty if nothing came for a short while. With
 * `draining` it reads no more, and the input ends with the whole records that it holds.
 */
bool weir_input_next(weir_input *input, weir_batch *batch, bool draining, weir_error *error);
