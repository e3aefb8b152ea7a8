#include "base/simd.h"

#include "base/log.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const char *const weir_simd_names[WEIR_SIMD_COUNT] = {
    [WEIR_PORTABLE] = "portable",
    [WEIR_NEON] = "neon",
    [WEIR_AVX2] = "avx2",
    [WEIR_AVX512] = "avx512",
};

bool weir_simd_usable(weir_simd path)
{
    switch (path) {
#if defined(__x86_64__)
    case WEIR_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2");
    case WEIR_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
               __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni") &&
               weir_simd_usable(WEIR_AVX2);
#elif defined(__AARCH64EL__)
    case WEIR_NEON:
#endif
    case WEIR_PORTABLE:
        return true;
    default:
        return false;
    }
}

weir_simd weir_simd_chosen(void)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const char *wanted = getenv("WEIR_SIMD");
    weir_simd best = WEIR_PORTABLE;
    for (weir_simd path = 0; path < WEIR_SIMD_COUNT; path++) {
        if (!weir_simd_usable(path))
            continue;
        if (wanted && strcmp(wanted, weir_simd_names[path]) == 0)
            return path;
        best = path;
    }
    if (wanted && *wanted && !atomic_flag_test_and_set(&warned))
        weir_log(WEIR_LOG_WARNING, "WEIR_SIMD: this processor has no path \"%s\"; using %s", wanted,
                 weir_simd_names[best]);
    return best;
}
