/* Every format plugin. The first is the one for messages, unless another is named. */
#pragma once

#include "engine/format.h"

extern const weir_format *const weir_all_formats[];
