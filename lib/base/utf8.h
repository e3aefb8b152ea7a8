/* UTF-8, for bytes that weir must show as text. */
#pragma once

#include "base/buffer.h"

/* The length of the well-formed character that starts `text`, or 0 if there is none. */
size_t weir_utf8_length(weir_text text);

/* Adds `text`, with U+FFFD for each bad byte, in at most `limit` bytes and whole characters. */
void weir_utf8_mend(weir_text text, size_t limit, weir_buffer *out);
