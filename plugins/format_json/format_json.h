/* JSON Lines: one object on each line. */
#pragma once

#include "engine/format.h"

extern const weir_format weir_format_json;
