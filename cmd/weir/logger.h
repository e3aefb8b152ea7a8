/* Where weir_log goes: stderr, one line for each fact. */
#pragma once

#include "options.h"

/* Call it before any thread starts. `quiet` leaves out all but warnings and errors. */
void weir_logger_start(weir_log_format format, bool quiet);

/* Shows how far long work has come, if stderr is a terminal. A share may be NaN; no task ends it.
 */
void weir_logger_progress(const char *task, double share);

/* Says so without allocating, and exits. */
_Noreturn void weir_exit_out_of_memory(void);

/* Adds `text` so that it can neither break a line nor drive a terminal. */
void weir_add_printable(weir_buffer *out, weir_text text);
