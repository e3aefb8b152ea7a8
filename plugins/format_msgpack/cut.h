/* Cuts a stream into pieces of whole values. See weir_format for each function's contract. */
#pragma once

#include "engine/format.h"

/* Release with free(). */
void *weir_msgpack_cutter_new(const weir_shape *shape);
void weir_msgpack_cutter_restart(void *state);
weir_cut weir_msgpack_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                          weir_error *error);
