/*
 * The interfaces of sources and sinks. Each is a stream of bytes or a series of messages, and sets
 * the calls of its kind. One thread at a time calls each, unless a call says otherwise.
 */
#pragma once

#include "base/buffer.h"
#include "base/time.h"

#include <jansson.h>

/* The longest that a source waits, so that an idle engine still sees to its other work. */
#define WEIR_PATIENCE_MS 100

typedef struct {
    size_t start; /* of its value, in the batch's bytes */
    size_t size;
    size_t overhead;   /* what a sink adds to it: its key and headers */
    bool tombstone;    /* it has no value, as opposed to an empty one */
    bool is_label;     /* it came from --labels */
    const char *topic; /* these three name it in an error */
    int32_t partition;
    int64_t offset;
    void *handle; /* the source's own */
} weir_message;

/* The source owns a batch, which is valid until its next poll. */
typedef struct {
    weir_buffer bytes;
    weir_message *items;
    size_t count;
    bool ended; /* no more will come after these */
    /* What is still to be read is no older than this; WEIR_END_OF_TIME when it has caught up. */
    weir_time watermark;
} weir_messages;

typedef struct weir_source weir_source;

typedef struct {
    /* Streams. Waits a short while for up to `most` bytes, and adds them; there may be none. */
    bool (*read)(weir_source *source, weir_buffer *into, size_t most, bool *ended,
                 weir_error *error);

    /* Messages. Waits a short while for some; there may be none. */
    weir_messages *(*poll)(weir_source *source, weir_error *error);
    /*
     * The first `count` messages of the last poll have gone to the sinks and the keeper, so the
     * source may commit them once they are delivered. With `last`, it must, and no poll follows.
     */
    bool (*done)(weir_source *source, size_t count, bool last, weir_error *error);

    void (*close)(weir_source *source);
} weir_source_calls;

struct weir_source {
    const weir_source_calls *calls;
    const char *name;
    const char *path; /* the one true name of a file that can be read again; or NULL */
    bool live;        /* it can keep a reader waiting, as a file cannot */

    /* Set by the engine. A source calls it before it commits: it syncs every sink. */
    bool (*deliver)(void *engine, weir_error *error);
    void *engine;
};

typedef struct weir_sink weir_sink;

typedef struct {
    /* Streams. Nothing stays buffered. */
    bool (*write)(weir_sink *sink, weir_text bytes, weir_error *error);

    /* Messages. `origin`, if not NULL, gives the key and headers, and the frame if `untouched`. */
    bool (*send)(weir_sink *sink, weir_text value, const weir_message *origin, bool untouched,
                 weir_error *error);

    /* Returns once all that it took would survive a crash. A store calls it from its own thread. */
    bool (*sync)(weir_sink *sink, weir_error *error);
    /* How much it holds, in a form that its plugin can go on from; or NULL. May itself be NULL. */
    json_t *(*position)(weir_sink *sink);
    /* Delivers what is left, and frees the sink even if that fails. */
    bool (*close)(weir_sink *sink, weir_error *error);
} weir_sink_calls;

struct weir_sink {
    const weir_sink_calls *calls;
    const char *name;
    size_t limit; /* of a message, with its overhead; SIZE_MAX for a stream */
    bool begun;   /* it goes on from an earlier run, and so has its heading */
    /* If it is begun and can be read: its first bytes, and whether its last is not a line end. */
    weir_text opening;
    bool ragged;
};
