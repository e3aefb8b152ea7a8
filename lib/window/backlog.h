/*
 * Changes to cells that are yet to be made. A late label lands in a cell that has left the cache,
 * and so has the index that finds it. Made in a batch, such changes wait for memory all at once.
 * They are made in order, so sums do not depend on when the backlog is cleared.
 */
#pragma once

#include "window/slice.h"

#define WEIR_BACKLOG 48

/* What to add to the slice's cell of the same key. */
typedef struct {
    weir_slice *slice;
    weir_cell cell;
    weir_stakes stakes;
} weir_addition;

/* Zeroed, it is empty. Clear it before any of its slices is moved, or has its cells read. */
typedef struct {
    size_t count;
    weir_addition additions[WEIR_BACKLOG];
} weir_backlog;

void weir_backlog_clear(weir_backlog *backlog);

/* The caller fills in the rest. */
static inline weir_addition *weir_backlog_add(weir_backlog *backlog, weir_slice *slice,
                                              weir_cell_key key)
{
    if (backlog->count == WEIR_BACKLOG)
        weir_backlog_clear(backlog);
    weir_slice_expect_slot(slice, key);
    weir_addition *added = &backlog->additions[backlog->count++];
    added->slice = slice;
    added->cell.key = key;
    return added;
}
