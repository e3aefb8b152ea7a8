/* From options to a plan: defaults that depend on other options, cross-checks, and compiling. */
#pragma once

#include "engine/plan.h"
#include "options.h"

/* The plan's note keys point into `options`, which must outlive it. */
weir_plan *weir_plan_compile(const weir_options *options, weir_error *error);
