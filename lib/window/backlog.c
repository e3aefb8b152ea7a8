#include "window/backlog.h"

void weir_backlog_clear(weir_backlog *backlog)
{
    const weir_addition *end = backlog->additions + backlog->count;
    for (const weir_addition *each = backlog->additions; each < end; each++)
        weir_slice_expect_cell(each->slice, each->cell.key);
    for (const weir_addition *each = backlog->additions; each < end; each++)
        weir_slice_count(each->slice, &each->cell, &each->stakes);
    backlog->count = 0;
}
