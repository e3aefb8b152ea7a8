#include "format_json/index.h"

#ifdef __x86_64__
#define WEIR_BITS_AVX512
#include "format_json/index_pick.h"

WEIR_TARGET void weir_json_fill_avx512(weir_json_index *index, const weir_cursor *cursor)
{
    fill(index, cursor);
}
#endif
