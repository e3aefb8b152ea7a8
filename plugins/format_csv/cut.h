/* Cuts a table into pieces of whole rows. See weir_format for each function's contract. */
#pragma once

#include "engine/format.h"

/* `separator` is that of a table of one column. */
void *weir_csv_cutter_new(const weir_shape *shape, char separator);
void weir_csv_cutter_free(void *state);
void weir_csv_cutter_restart(void *state);
weir_cut weir_csv_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                      weir_error *error);

/* Says why a row cannot be scanned. */
void weir_csv_too_long(weir_error *error);
void weir_csv_unclosed(weir_error *error);
