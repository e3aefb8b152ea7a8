/* JSON strings, to and from their characters. */
#pragma once

#include "base/buffer.h"

/*
 * Adds the characters that stand between the quotes of a valid string. They take no more bytes
 * than it does. Half a surrogate pair is encoded as it is, so that distinct ids stay distinct.
 */
void weir_json_unescape(weir_text escaped, weir_buffer *out);

/* Adds `text`, which is UTF-8, as a string with its quotes. */
void weir_json_quote(weir_text text, weir_buffer *out);
