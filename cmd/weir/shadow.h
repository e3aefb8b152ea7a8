/* --shadow NAME:OPTIONS */
#pragma once

#include "options.h"

/* The options of the shadow whose OPTIONS are `line`, with what it inherits from `run`. */
weir_options *weir_shadow_options(const weir_options *run, const char *line, weir_error *error);
