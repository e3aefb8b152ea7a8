#include "format_csv/index.h"

#include "base/simd.h"
#include "format_csv/index_pick.h"

static const weir_csv_path portable = {skim, scan_stretch};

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

void weir_csv_index_follow(weir_csv_index *index, const weir_cursor *cursor)
{
    size_t passed = (size_t)(cursor->next - index->text);
    if (passed >= index->doubt)
        return;
    while (*index->row_end < passed)
        index->row_end++;
    while (index->cell_end[1] < passed)
        index->cell_end++;
    index->next = cursor->next;
}
