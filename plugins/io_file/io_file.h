/* Files and pipes as sources and sinks. The name "-" is stdin or stdout. Names outlive them. */
#pragma once

#include "engine/io.h"
#include "engine/sniff.h"

/* A regular file is checked, but not opened until it is read: a run may have thousands. */
weir_source *weir_file_source(const char *name, weir_error *error);

typedef enum {
    WEIR_FILE_REPLACE,
    WEIR_FILE_APPEND,
    WEIR_FILE_TRACK /* append, and give positions that weir_file_rewind can go back to */
} weir_file_mode;

/* The descriptor that a name such as "-" or /dev/stderr stands for; or -1. */
int weir_file_standard(const char *name);

weir_sink *weir_file_sink(const char *name, weir_file_mode mode, weir_error *error);

/*
 * If the file holds one of these formats that has no line ends, its first write takes the place of
 * any half record at its end. That is no sooner, so that a run which is refused changes nothing.
 */
void weir_file_sink_mends(weir_sink *sink, weir_formats formats, const weir_shape *shape);

/* Whether a sink could be opened, once `folder`, which may be NULL, has been made. Makes nothing.
 */
bool weir_file_is_writable(const char *name, const char *folder, weir_error *error);

/* The one among sinks' `positions` that is this file's, or NULL. */
const json_t *weir_file_position_in(const json_t *positions, const char *name);

/* The size of a regular file; 0 for anything else. */
int64_t weir_file_size(const char *name);

/* Whether it is a device or a pipe, which keeps nothing. */
bool weir_file_is_special(const char *name);

/* Whether the file still holds what it did at `position`, and, with `exactly`, no more. */
bool weir_file_holds(const char *name, const json_t *position, bool exactly);

/* Cuts the file back to a position that it holds. */
bool weir_file_rewind(const char *name, const json_t *position, weir_error *error);

/* Whether writing to `sink` would change the regular file that `other` reads, or writes. */
bool weir_file_overlaps(const char *sink, const char *other, bool other_is_sink);
