/* The record that a checkpoint leaves of how far a job has read and written. */
#pragma once

#include "engine/input.h"
#include "engine/router.h"

/* How far one source has been decided. */
typedef struct {
    weir_place place;
    uint64_t lines;
    uint64_t errors; /* of the last job that had it among its sources */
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
    json_t *clerk;  /* taken over */
    json_t *labels; /* likewise; may be NULL */
    uint64_t errors;
    bool advanced;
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

/* How many bytes of a file have been decided; -1 if the progress does not know it. */
int64_t weir_progress_offset(const json_t *progress, const weir_source *source);

/* Whether the job has decided any input since it began. */
bool weir_progress_advanced(const json_t *progress);

/* The positions that the job's sinks gave, as an array; NULL if it could not be repeated. */
const json_t *weir_progress_outputs(const json_t *progress);

/* The last positions of the files that earlier jobs wrote, as an array. */
const json_t *weir_progress_past_outputs(const json_t *progress);

/* Records of files, in arrays. */

/* Gives a record the file's name as given and its true path, and returns the record. */
json_t *weir_progress_named(json_t *record, const char *name, const char *path);

/* The file's record, or NULL. Either name will do: a folder may move, or a path be spelt anew. */
const json_t *weir_progress_find(const json_t *records, const char *name, const char *path);

/* Adds copies of the newest `earlier` records, if they are of other files. */
void weir_progress_keep(json_t *records, const json_t *earlier);
