/*
 * A message of the internal topics: a MessagePack array of four.
 *
 *   [format, checksum, head, body]
 *
 * `head` is a JSON object, as text, and `body` is bytes. `checksum` is the XXH3 of all that follows
 * it. Every later format will start with an array and its number, so this one can refuse it.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

typedef struct {
    json_t *head;   /* the reader frees it */
    weir_text body; /* points into the message */
} weir_letter;

/* Replaces the contents of `out`, and frees `head`. */
weir_text weir_letter_seal(json_t *head, weir_text body, weir_buffer *out);

/* Any bytes are safe: a newer or damaged message is refused. */
bool weir_letter_open(weir_text message, weir_letter *letter, weir_error *error);

static inline int64_t weir_letter_number(const weir_letter *letter, const char *key)
{
    return json_integer_value(json_object_get(letter->head, key));
}
