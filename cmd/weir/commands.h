/*
 * The commands of commands.def. One that fails ends weir with the error's status as the exit code,
 * and its message on stderr unless that is empty.
 */
#pragma once

#include "options.h"

#define COMMAND(name, ...)                                                                         \
    bool weir_##name##_command(const weir_options *options, weir_error *error);
#include "commands.def"
