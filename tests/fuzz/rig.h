/* What the fuzz targets share: the whole filter, run from memory to memory. */
#pragma once

#include "engine/plan.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void rig_fail(const char *claim, const char *file, int line);

#define CLAIM(condition) ((condition) ? (void)0 : rig_fail(#condition, __FILE__, __LINE__))

/* Compiles options, given up to a NULL. Returns NULL if they are refused. Free it with rig_free. */
const weir_plan *rig_plan(const char *const *arguments);
void rig_free(const weir_plan *plan);

/* Adds the output to `out`. The source gives `read_size` bytes at a time. */
weir_status rig_filter(const weir_plan *plan, const char *format, weir_text input, size_t read_size,
                       weir_buffer *out);

/*
 * Runs `input` under several sets of options, and claims that the sizes of reads change nothing.
 * Leaves in `out` what `--threshold 0.5 --explain` wrote, and returns how that ended.
 */
weir_status rig_exercise(const char *format, weir_text input, weir_buffer *out);
