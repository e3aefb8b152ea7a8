/* MessagePack: one map after another. */
#pragma once

#include "engine/format.h"

extern const weir_format weir_format_msgpack;
