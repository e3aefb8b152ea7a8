/* The record that a checkpoint leaves of how far a job has read and written. */
#pragma once

#include "engine/input.h"
#include "engine/router.h"

/* How far one source has been decided. */
typedef struct {
    weir_place place;
    uint64_t lines;
    bool ended;
} weir_bookmark;

/* Gives a bookmark for each source. `progress` may be NULL. Refuses to drop an unfinished file. */
bool weir_progress_bookmarks(const json_t *progress, weir_sources sources, weir_bookmark *bookmarks,
                             weir_error *error);

typedef struct {
    const json_t *earlier; /* the progress that the run began with, or NULL */
    weir_sources sources;
    const weir_bookmark *bookmarks;
    const weir_router *router;
    json_t *clerk; /* taken over */
    uint64_t errors;
    bool finished;
} weir_standing;

/* The caller frees it. */
json_t *weir_progress_of(weir_standing standing);

/* Whether the job was done. If not, its outputs may hold more than was recorded. */
bool weir_progress_finished(const json_t *progress);

/* Whether each source is a file that can be read again, so that outputs can be cut back. */
bool weir_sources_repeat(weir_sources sources);

/* Whether the progress knows any of these sources. */
bool weir_progress_knows(const json_t *progress, weir_sources sources);

/* The positions that sinks gave, as an array; NULL if the job could not be repeated. */
const json_t *weir_progress_outputs(const json_t *progress);

/* A file's "name" as given or its true "path", which may be any bytes, for its record. */
json_t *weir_progress_name(const char *name);

/* Either name will do: a folder may have moved, or a path be spelt anew. */
bool weir_progress_is_of(const json_t *record, const char *name, const char *path);
