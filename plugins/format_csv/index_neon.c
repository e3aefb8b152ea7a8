#include "format_csv/index.h"

#ifdef __AARCH64EL__
#define WEIR_BITS_NEON
#include "format_csv/index_pick.h"

const weir_csv_path weir_csv_neon = {skim, scan_stretch};
#endif
