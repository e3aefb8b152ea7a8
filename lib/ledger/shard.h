/* One shard of an index in memory: buckets of slots, in pages of its queue's pool. See index.h. */
#pragma once

#include "ledger/queue.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define SLOTS 8U
#define PAGE_BUCKETS (WEIR_PAGE_SIZE / sizeof(weir_bucket))
#define PAGE_SLOTS (PAGE_BUCKETS * SLOTS)

typedef struct {
    uint32_t prints[8]; /* they fill from the front; 0 is free */
    uint32_t rows[8];
} weir_bucket;

typedef struct {
    weir_bucket **pages;
    uint32_t page_count;
    uint32_t room; /* slots that may still be filled */
} weir_shard;

/* A table being filled in bulk. Counts spare it from reading a bucket that it has just written. */
typedef struct {
    weir_shard table;
    uint8_t *filled; /* of each bucket */
} weir_draft;

typedef struct {
    uint32_t print;
    uint32_t row;
} weir_slot;

/* With room for this many slots, which will fill this share of it. */
weir_draft weir_draft_new(const weir_queue *queue, size_t slots, double load);
/* Adds the live slots of a page to the draft `into`. */
void weir_draft_add_page(const weir_queue *queue, const weir_bucket *page, void *into);
weir_shard weir_draft_finish(weir_draft *done);

/* Drops the dead slots, and makes room for more. */
void weir_shard_rebuild(const weir_queue *queue, weir_shard *table);
void weir_shard_free(const weir_queue *queue, weir_shard *table);
double weir_shard_starting_load(const weir_queue *queue);

/* Of one page. `live` has room for all of its slots. */
uint32_t weir_slots_count_live(const weir_queue *queue, const weir_bucket *page);
size_t weir_slots_gather_live(const weir_queue *queue, const weir_bucket *page,
                              weir_slot *restrict live);

/* Maps prints onto [0, count) in their order. */
static inline size_t scale(uint32_t print, size_t count)
{
    return (size_t)((uint64_t)print * count >> 32);
}

static inline size_t next_bucket(size_t bucket, size_t page_count)
{
    return bucket + 1 < page_count * PAGE_BUCKETS ? bucket + 1 : 0;
}

static inline weir_bucket *bucket_at(const weir_shard *table, size_t bucket)
{
    return &table->pages[bucket / PAGE_BUCKETS][bucket % PAGE_BUCKETS];
}

/* A bit for each slot that holds this print. */
static inline unsigned slots_with(const weir_bucket *bucket, uint32_t print)
{
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi32((int)print);
    __m128i low = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)bucket->prints), wanted);
    __m128i high = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)bucket->prints + 1), wanted);
    return (unsigned)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(low, high), _mm_setzero_si128()));
#else
    unsigned slots = 0;
    for (unsigned i = 0; i < SLOTS; i++)
        slots |= (unsigned)(bucket->prints[i] == print) << i;
    return slots;
#endif
}

static inline bool is_full(const weir_bucket *bucket)
{
    return bucket->prints[SLOTS - 1] != 0;
}

/* A slot's row by its whole number. That of a dead slot is past the tail. */
static inline int64_t number_of(const weir_queue *queue, uint32_t low_half)
{
    return queue->head + (uint32_t)(low_half - (uint32_t)queue->head);
}

static inline void weir_shard_insert(weir_shard *table, uint32_t print, uint32_t row)
{
    size_t at = scale(print, table->page_count * PAGE_BUCKETS);
    while (is_full(bucket_at(table, at)))
        at = next_bucket(at, table->page_count);
    weir_bucket *bucket = bucket_at(table, at);
    int slot = __builtin_ctz(slots_with(bucket, 0));
    bucket->prints[slot] = print;
    bucket->rows[slot] = row;
    table->room--;
}

static inline void weir_draft_add(const weir_draft *into, uint32_t print, uint32_t row)
{
    size_t at = scale(print, into->table.page_count * PAGE_BUCKETS);
    while (into->filled[at] == SLOTS)
        at = next_bucket(at, into->table.page_count);
    weir_bucket *bucket = bucket_at(&into->table, at);
    unsigned slot = into->filled[at]++;
    bucket->prints[slot] = print;
    bucket->rows[slot] = row;
}
