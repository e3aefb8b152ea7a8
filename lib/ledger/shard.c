#include "ledger/shard.h"

#include "base/memory.h"

#include <stdlib.h>

#define EVENT_BYTES 62.5 /* what a row and its share of the slots may take */
#define SPARSEST 0.36    /* the share of a new table's slots that are filled */
#define DENSEST 0.87
#define GROWTH 0.55 /* the share of a new table's free slots that may be filled */

static inline bool is_live(const weir_queue *queue, const weir_bucket *bucket, unsigned slot)
{
    uint32_t from_head = bucket->rows[slot] - (uint32_t)queue->head;
    return (bucket->prints[slot] != 0) & (from_head < (uint32_t)(queue->tail - queue->head));
}

weir_draft weir_draft_new(const weir_queue *queue, size_t slots, double load)
{
    size_t page_count = (size_t)((double)slots / load) / PAGE_SLOTS + 1;
    size_t capacity = page_count * PAGE_SLOTS;
    weir_shard table = {
        .pages = (weir_bucket **)weir_alloc(page_count, sizeof(weir_bucket *)),
        .page_count = (uint32_t)page_count,
        .room = (uint32_t)((double)capacity * (load + (1 - load) * GROWTH) - (double)slots),
    };
    for (size_t i = 0; i < page_count; i++)
        table.pages[i] = memset(weir_pool_take(queue->pool), 0, WEIR_PAGE_SIZE);
    if (page_count > queue->pool->reserve)
        queue->pool->reserve = page_count;
    return (weir_draft){table, weir_alloc(page_count, PAGE_BUCKETS)};
}

weir_shard weir_draft_finish(weir_draft *done)
{
    free(done->filled);
    return done->table;
}

void weir_shard_free(const weir_queue *queue, weir_shard *table)
{
    for (size_t i = 0; i < table->page_count; i++)
        weir_pool_give(queue->pool, table->pages[i]);
    free((void *)table->pages);
    *table = (weir_shard){0};
}

uint32_t weir_slots_count_live(const weir_queue *queue, const weir_bucket *page)
{
    uint32_t count = 0;
    for (size_t i = 0; i < PAGE_BUCKETS; i++)
        for (unsigned slot = 0; slot < SLOTS; slot++)
            count += is_live(queue, &page[i], slot);
    return count;
}

/* Without a branch, as whether a slot is live is a toss of a coin. */
size_t weir_slots_gather_live(const weir_queue *queue, const weir_bucket *page,
                              weir_slot *restrict live)
{
    size_t count = 0;
    for (size_t i = 0; i < PAGE_BUCKETS; i++)
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            live[count] = (weir_slot){page[i].prints[slot], page[i].rows[slot]};
            count += is_live(queue, &page[i], slot);
        }
    return count;
}

void weir_draft_add_page(const weir_queue *queue, const weir_bucket *page, void *into)
{
    weir_slot live[PAGE_SLOTS];
    size_t count = weir_slots_gather_live(queue, page, live);
    const weir_draft fresh = *(weir_draft *)into;
    for (size_t i = 0; i < count; i++)
        weir_draft_add(&fresh, live[i].print, live[i].row);
}

/* Narrow rows leave room for a sparse table, which is quicker and is rebuilt less often. */
double weir_shard_starting_load(const weir_queue *queue)
{
    double load = sizeof(weir_bucket) / (SLOTS * (EVENT_BYTES - (double)weir_queue_width(queue)));
    if (load < SPARSEST)
        return SPARSEST;
    return load < DENSEST ? load : DENSEST;
}

void weir_shard_rebuild(const weir_queue *queue, weir_shard *table)
{
    size_t live = 0;
    for (size_t i = 0; i < table->page_count; i++)
        live += weir_slots_count_live(queue, table->pages[i]);
    weir_draft fresh = weir_draft_new(queue, live, weir_shard_starting_load(queue));
    for (size_t i = 0; i < table->page_count; i++)
        weir_draft_add_page(queue, table->pages[i], &fresh);
    weir_shard_free(queue, table);
    *table = weir_draft_finish(&fresh);
}
