/* UTF-8, for bytes that weir must show as text. */
#pragma once

#include "base/buffer.h"

/* The length of the well-formed character that starts `text`, or 0 if there is none. */
size_t weir_utf8_length(weir_text text);

/* Adds `text`, with U+FFFD for each bad byte, in at most `limit` bytes and whole characters. */
void weir_utf8_mend(weir_text text, size_t limit, weir_buffer *out);

#define WEIR_EXCERPT_SIZE 64

/* The start of `text` for a message: mended, and with "..." if it was cut. Returns `out`. */
const char *weir_utf8_excerpt(weir_text text, char out[WEIR_EXCERPT_SIZE]);
