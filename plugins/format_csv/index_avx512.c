#include "format_csv/index.h"

#ifdef __x86_64__
#define WEIR_BITS_AVX512
#include "format_csv/index_pick.h"

const weir_csv_path weir_csv_avx512 = {skim, scan_stretch};
#endif
