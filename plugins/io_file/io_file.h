/* Files and pipes as sources and sinks. The path "-" is stdin or stdout. */
#pragma once

#include "engine/io.h"

weir_source *weir_file_source(const char *path, weir_error *error);
weir_sink *weir_file_sink(const char *path, weir_error *error);
