#include "engine/label_queue.h"

#include "base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MANY ((size_t)1 << 18)

/* A file's labels are read before any event, so the page faults of a long queue hold up the run. */
static void grow(weir_label_queue *queue)
{
    queue->items =
        weir_grow(queue->items, &queue->capacity, queue->count + 1, sizeof *queue->items);
    size_t ragged = (uintptr_t)queue->items % (size_t)getpagesize();
    if (queue->capacity >= MANY)
        (void)madvise((char *)queue->items - ragged,
                      ragged + queue->capacity * sizeof *queue->items, MADV_HUGEPAGE);
}

void weir_label_queue_add(weir_label_queue *queue, weir_queued_label item)
{
    if (queue->count == queue->capacity)
        grow(queue);
    queue->items[queue->count++] = item;
}

static bool is_after(weir_queued_label a, weir_queued_label b)
{
    return weir_queued_time(a) > weir_queued_time(b);
}

/* Merges from the back, so that runs which barely overlap cost next to nothing. */
static void merge(weir_queued_label *items, size_t left, size_t right, weir_queued_label *spare)
{
    if (left == 0 || right == 0 || !is_after(items[left - 1], items[left]))
        return;
    memcpy(spare, items + left, right * sizeof *items);
    while (right) {
        weir_queued_label *into = &items[left + right - 1];
        *into =
            left && is_after(items[left - 1], spare[right - 1]) ? items[--left] : spare[--right];
    }
}

/* qsort is not stable, and takes as long on the usual input, which is in order. */
static void sort(weir_queued_label *items, size_t count, weir_queued_label *spare)
{
    for (size_t run = 1; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            merge(items + at, run, at + 2 * run < count ? run : count - at - run, spare);
}

void weir_label_queue_sort(weir_label_queue *queue)
{
    size_t added = queue->count - queue->sorted;
    if (added == 0)
        return;
    weir_queued_label *spare = weir_resize(NULL, added, sizeof *spare);
    sort(queue->items + queue->sorted, added, spare);
    merge(queue->items + queue->first, queue->sorted - queue->first, added, spare);
    free(spare);

    if (queue->first > queue->count / 2) {
        queue->count -= queue->first;
        memmove(queue->items, queue->items + queue->first, queue->count * sizeof *spare);
        queue->first = 0;
    }
    queue->sorted = queue->count;
}

void weir_label_queue_free(weir_label_queue *queue)
{
    free(queue->items);
    *queue = (weir_label_queue){0};
}
