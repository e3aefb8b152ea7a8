/* --help, and what it shares with the manual. */
#pragma once

#include "options/table.h"

/* With `overview`, it lists the other commands too. */
bool weir_print_help(weir_command_id id, bool overview, weir_error *error);

/* "-b, --brokers HOST:PORT,..." */
void weir_add_synopsis(weir_buffer *out, const weir_option_info *option);

/* "weir threshold [OPTIONS]" */
void weir_add_usage(weir_buffer *out, const weir_command_info *command);

/* Its default, or NULL. */
const char *weir_option_default(const weir_option_info *option);
