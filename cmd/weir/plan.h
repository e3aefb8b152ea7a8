/* From options to a plan: defaults that depend on other options, cross-checks, and compiling. */
#pragma once

#include "engine/plan.h"
#include "options.h"

/*
 * `summary` says that the caller wants statistics even if no option asks for them, as for the
 * summary on a terminal. The plan's note keys point into `options`, which must outlive it.
 */
weir_plan *weir_plan_compile(const weir_options *options, bool summary, weir_error *error);
