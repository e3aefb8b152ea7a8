/* Small files, read or written whole. */
#pragma once

#include "base/buffer.h"

/* Adds the file to `bytes`. It is one that an option names, so a failure is WEIR_BAD_USAGE. */
bool weir_read_file(const char *path, size_t limit, weir_buffer *bytes, weir_error *error);

/* Whoever reads `path`, even after a crash, finds the old bytes or the new. "-" is stdout. */
bool weir_replace_file(const char *path, weir_text bytes, weir_error *error);

/* Writes to stdout, and flushes it. */
bool weir_print(weir_text bytes, weir_error *error);
