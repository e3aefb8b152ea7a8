#include "window/backlog.h"

static void expect_cell(const weir_slice *slice, weir_cell_key key)
{
    uint32_t place = slice->count ? slice->index[weir_slice_home(slice, key)] : 0;
    if (place) {
        __builtin_prefetch(&slice->cells[place - 1], 1);
        __builtin_prefetch(&slice->cells[place - 1].savings[1], 1);
    }
}

void weir_backlog_clear(weir_backlog *backlog)
{
    size_t count = backlog->count;
    for (size_t i = 0; i < count; i++)
        expect_cell(backlog->slices[i], backlog->changes[i].key);
    for (size_t i = 0; i < count; i++)
        weir_cell_add(weir_slice_cell(backlog->slices[i], backlog->changes[i].key),
                      &backlog->changes[i]);
    backlog->count = 0;
}
