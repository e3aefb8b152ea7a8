/* Finds half a record that a crash has left at the end of a file whose records have no line ends.
 */
#pragma once

#include "engine/format.h"

/* Its size. 0 if there is none, or if the file cannot be followed to its end. */
size_t weir_file_torn_tail(const char *path, const weir_format *format, const weir_shape *shape);
