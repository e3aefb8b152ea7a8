/* Which vector instructions to use. Every path gives the same results. */
#pragma once

#include <stdbool.h>

typedef enum {
    WEIR_PORTABLE,
    WEIR_NEON,
    WEIR_AVX2,
    WEIR_AVX512, /* with VBMI2 and GFNI: from Ice Lake and Zen 4 */
    WEIR_SIMD_COUNT
} weir_simd;

extern const char *const weir_simd_names[WEIR_SIMD_COUNT];

bool weir_simd_usable(weir_simd path);

/* The path that the environment's WEIR_SIMD names, if it is usable; or else the fastest. */
weir_simd weir_simd_chosen(void);
