#include "window/slice.h"

#include "base/memory.h"

#include <stdlib.h>

#define AT_ONCE 64 /* cells */

static void add_outcome(weir_outcome *sum, const weir_outcome *more)
{
    sum->count += more->count;
    sum->cost_if[WEIR_PASS] += more->cost_if[WEIR_PASS];
    sum->cost_if[WEIR_FLAG] += more->cost_if[WEIR_FLAG];
}

void weir_tally_add(weir_tally *sum, const weir_tally *more)
{
    for (int decision = 0; decision < 2; decision++) {
        sum->events[decision] += more->events[decision];
        add_outcome(&sum->unheard[decision], &more->unheard[decision]);
        for (int positive = 0; positive < 2; positive++)
            add_outcome(&sum->known[decision][positive], &more->known[decision][positive]);
    }
}

weir_tally weir_tally_at_face_value(const weir_tally *tally)
{
    weir_tally all = *tally;
    for (int decision = 0; decision < 2; decision++) {
        add_outcome(&all.known[decision][0], &all.unheard[decision]);
        all.unheard[decision] = (weir_outcome){0};
    }
    return all;
}

void weir_slice_grow(weir_slice *slice)
{
    const weir_slice old = *slice;
    size_t capacity = slice->capacity = old.capacity ? 2 * old.capacity : 8;
    size_t index_size = 4 * capacity * sizeof *old.index;
    slice->stakes = weir_must(aligned_alloc(
        sizeof(weir_stakes), capacity * (sizeof(weir_stakes) + sizeof(weir_cell)) + index_size));
    slice->cells = (weir_cell *)(slice->stakes + capacity);
    slice->index = memset(slice->cells + capacity, 0, index_size);
    for (uint32_t i = 0; i < old.count; i++) {
        slice->stakes[i] = old.stakes[i];
        slice->cells[i] = old.cells[i];
        *weir_slice_probe(slice, old.cells[i].key) = i + 1;
    }
    free(old.stakes);
}

const weir_cell *weir_slice_cell(weir_slice *slice, weir_cell_key key)
{
    weir_slice_count(slice, &(weir_cell){.key = key}, &(weir_stakes){0});
    return &slice->cells[*weir_slice_probe(slice, key) - 1];
}

/* Both slices have left the cache, so each step is taken for many cells before the next. */
static void add_cells(weir_slice *slice, const weir_slice *from, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        weir_prefetch(&from->stakes[i]);
        weir_slice_expect_slot(slice, from->cells[i].key);
    }
    for (uint32_t i = first; i < end; i++)
        weir_slice_expect_cell(slice, from->cells[i].key);
    for (uint32_t i = first; i < end; i++)
        weir_slice_count(slice, &from->cells[i], &from->stakes[i]);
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
    for (uint32_t i = 0; i < from->count; i += AT_ONCE)
        add_cells(slice, from, i, from->count - i < AT_ONCE ? from->count : i + AT_ONCE);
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
        weir_cell cell = slice->cells[i];
        if (cell.key.group - first < count)
            cell.key.group = (uint16_t)(cell.key.group - first + to);
        weir_slice_count(&moved, &cell, &slice->stakes[i]);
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
    free(slice->stakes);
}
