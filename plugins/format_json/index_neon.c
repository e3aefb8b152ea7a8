#include "format_json/index.h"

#ifdef __AARCH64EL__
#define WEIR_BITS_NEON
#include "format_json/index_pick.h"

WEIR_TARGET void weir_json_fill_neon(weir_json_index *index, const weir_cursor *cursor)
{
    fill(index, cursor);
}
#endif
