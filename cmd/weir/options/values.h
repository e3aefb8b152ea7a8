/* From an option's words to its typed value. */
#pragma once

#include "options/table.h"

/* Whether `word` is a value of the option. The message follows the option's name. */
bool weir_option_check(const weir_option_info *option, const char *word, weir_error *error);

/* Sets each typed member from its words, which were checked, or else from its default. */
void weir_options_resolve(weir_options *options);
