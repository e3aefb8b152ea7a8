/*
 * Changes to cells that are yet to be made. A late label lands in a cell that has left the cache,
 * and so has the index that finds it. Made in a batch, such changes wait for memory all at once.
 * They are made in order, so sums do not depend on when the backlog is cleared.
 */
#pragma once

#include "window/slice.h"

#define WEIR_BACKLOG 48

/* Zeroed, it is empty. Clear it before any of its slices is moved, or has its cells read. */
typedef struct {
    size_t count;
    weir_slice *slices[WEIR_BACKLOG];
    weir_cell changes[WEIR_BACKLOG];
} weir_backlog;

void weir_backlog_clear(weir_backlog *backlog);

/* Returns a change for the caller to fill in whole: what to add to the slice's cell of its key. */
static inline weir_cell *weir_backlog_add(weir_backlog *backlog, weir_slice *slice,
                                          weir_cell_key key)
{
    if (backlog->count == WEIR_BACKLOG)
        weir_backlog_clear(backlog);
    if (slice->count)
        __builtin_prefetch(&slice->index[weir_slice_home(slice, key)]);
    backlog->slices[backlog->count] = slice;
    return &backlog->changes[backlog->count++];
}
