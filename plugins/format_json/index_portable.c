#include "format_json/index.h"

#include "format_json/index_pick.h"

WEIR_TARGET void weir_json_fill_portable(weir_json_index *index, const weir_cursor *cursor)
{
    fill(index, cursor);
}
