#include "format_csv/index.h"

#include "base/simd.h"
#include "format_csv/index_pick.h"

static const weir_csv_path portable = {skim, scan};

const weir_csv_path *weir_csv_path_chosen(void)
{
    static const weir_csv_path *const paths[WEIR_SIMD_COUNT] = {
        [WEIR_PORTABLE] = &portable,
#if defined(__x86_64__)
        [WEIR_AVX2] = &weir_csv_avx2,
        [WEIR_AVX512] = &weir_csv_avx512,
#elif defined(__AARCH64EL__)
        [WEIR_NEON] = &weir_csv_neon,
#endif
    };
    return paths[weir_simd_chosen()];
}
