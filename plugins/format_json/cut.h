/* Cuts JSON Lines at line ends. See weir_format for each function's contract. */
#pragma once

#include "engine/format.h"

void *weir_json_cutter_new(const weir_shape *shape);
void weir_json_cutter_restart(void *state);
weir_cut weir_json_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                       weir_error *error);

/* Fails, saying that a record is past WEIR_MAX_RECORD. */
void weir_json_too_long(weir_error *error);
