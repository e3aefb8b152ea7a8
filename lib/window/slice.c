#include "window/slice.h"

#include "base/memory.h"

#include <stdlib.h>

void weir_tally_add(weir_tally *sum, const weir_tally *more)
{
    for (int decision = 0; decision < 2; decision++) {
        sum->events[decision] += more->events[decision];
        for (int positive = 0; positive < 2; positive++) {
            weir_outcome *to = &sum->known[decision][positive];
            const weir_outcome *from = &more->known[decision][positive];
            to->count += from->count;
            to->cost_if[WEIR_PASS] += from->cost_if[WEIR_PASS];
            to->cost_if[WEIR_FLAG] += from->cost_if[WEIR_FLAG];
        }
    }
}

static void grow(weir_slice *slice)
{
    slice->capacity = slice->capacity ? 2 * slice->capacity : 4;
    slice->cells = weir_resize(slice->cells, slice->capacity, sizeof *slice->cells);
    free(slice->index);
    slice->index = weir_alloc(4 * (size_t)slice->capacity, sizeof *slice->index);
    for (uint32_t i = 0; i < slice->count; i++)
        *weir_slice_probe(slice, slice->cells[i].key) = i + 1;
}

weir_cell *weir_slice_open(weir_slice *slice, weir_cell_key key)
{
    static const weir_cell empty;
    if (slice->count == slice->capacity)
        grow(slice);
    *weir_slice_probe(slice, key) = slice->count + 1;
    weir_cell *cell = &slice->cells[slice->count++];
    *cell = empty;
    cell->key = key;
    return cell;
}

void weir_slice_add(weir_slice *slice, const weir_slice *from)
{
    weir_slice_reach(slice, from->sums.oldest, from->sums.newest);
    weir_tally_add(&slice->sums.tally, &from->sums.tally);
    for (int side = 0; side < 2; side++) {
        slice->sums.events[side] += from->sums.events[side];
        for (int positive = 0; positive < 2; positive++)
            slice->sums.labels[side][positive] += from->sums.labels[side][positive];
    }
    for (uint32_t i = 0; i < from->count; i++)
        weir_cell_add(weir_slice_cell(slice, from->cells[i].key), &from->cells[i]);
}

void weir_slice_absorb(weir_slice *slice, weir_slice *from)
{
    static const weir_slice_sums nothing;
    weir_slice_add(slice, from);
    weir_slice_drop_cells(from);
    from->sums = nothing;
}

void weir_slice_regroup(weir_slice *slice, unsigned first, unsigned count, unsigned to)
{
    weir_slice moved = {.sums = slice->sums};
    for (uint32_t i = 0; i < slice->count; i++) {
        weir_cell_key key = slice->cells[i].key;
        if (key.group - first < count)
            key.group = (uint16_t)(key.group - first + to);
        weir_cell_add(weir_slice_cell(&moved, key), &slice->cells[i]);
    }
    weir_slice_free(slice);
    *slice = moved;
}

void weir_slice_drop_cells(weir_slice *slice)
{
    if (slice->count)
        memset(slice->index, 0, 4 * (size_t)slice->capacity * sizeof *slice->index);
    slice->count = 0;
}

void weir_slice_free(weir_slice *slice)
{
    free(slice->cells);
    free(slice->index);
}
