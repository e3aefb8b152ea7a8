/* Small files, read or written whole. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* Adds the file to `bytes`. It is one that an option names, so a failure is WEIR_BAD_USAGE. */
bool weir_read_file(const char *path, size_t limit, weir_buffer *bytes, weir_error *error);

/* Whoever reads `path`, even after a crash, finds the old bytes or the new. "-" is stdout. */
bool weir_replace_file(const char *path, weir_text bytes, weir_error *error);

/* Likewise, for a document and a line end. The flags are jansson's. */
bool weir_write_json(const char *path, const json_t *document, size_t flags, weir_error *error);

/* Writes to stdout, and flushes it. */
bool weir_print(weir_text bytes, weir_error *error);
