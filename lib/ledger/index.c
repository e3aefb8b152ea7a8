#include "ledger/index.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>

#define CHECK_MASK ((1U << WEIR_ROW_CHECK_BITS) - 1)
#define PAGE_WORDS (WEIR_PAGE_SIZE / sizeof(uint64_t))

#define COLD_LOAD 0.8
#define FILTER_SLOTS_PER_WORD 4

static inline size_t shard_of(uint64_t hash)
{
    return hash >> 58;
}

/* Never 0. The bit that this hides is among those that the row keeps. */
static inline uint32_t print_of(uint64_t hash)
{
    return (uint32_t)(hash >> 26) | 1;
}

/* Tables in the spill. */

static inline uint64_t *filter_word(const weir_cold_shard *cold, uint32_t print)
{
    size_t word = scale(print, cold->filter_page_count * PAGE_WORDS);
    return &cold->filter[word / PAGE_WORDS][word % PAGE_WORDS];
}

static inline uint64_t filter_bits(uint32_t print)
{
    uint64_t mixed = weir_mix(print);
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++, mixed >>= 6)
        bits |= UINT64_C(1) << (mixed & 63);
    return bits;
}

static void make_filter(weir_index *index, const weir_shard *table, weir_cold_shard *cold)
{
    size_t wanted = table->page_count * PAGE_SLOTS / FILTER_SLOTS_PER_WORD / PAGE_WORDS + 1;
    size_t count = wanted < index->filter_pages ? wanted : index->filter_pages;
    cold->filter_page_count = (uint32_t)count;
    cold->filter = (uint64_t **)weir_alloc(count, sizeof *cold->filter);
    for (size_t i = 0; i < count; i++)
        cold->filter[i] = memset(weir_pool_take(index->queue->pool), 0, WEIR_PAGE_SIZE);
    for (size_t i = 0; i < table->page_count * PAGE_BUCKETS; i++) {
        const uint32_t *prints = bucket_at(table, i)->prints;
        for (unsigned slot = 0; slot < SLOTS && prints[slot]; slot++)
            *filter_word(cold, prints[slot]) |= filter_bits(prints[slot]);
    }
}

static void free_cold(weir_pool *pool, weir_cold_shard *cold)
{
    for (size_t i = 0; i < cold->page_count; i++)
        weir_pool_release(pool, cold->places[i]);
    for (size_t i = 0; i < cold->filter_page_count; i++)
        weir_pool_give(pool, cold->filter[i]);
    free(cold->places);
    free((void *)cold->filter);
    *cold = (weir_cold_shard){0};
}

/* Shows `visit` each page of a shard, from the spill and from memory. */
typedef void page_visitor(const weir_queue *queue, const weir_bucket *page, void *context);

static bool visit_shard(const weir_index *index, size_t shard, page_visitor *visit, void *context)
{
    const weir_cold_shard *cold = &index->cold[shard];
    weir_bucket page[PAGE_BUCKETS];
    for (size_t i = 0; i < cold->page_count; i++) {
        if (!weir_pool_read(index->queue->pool, cold->places[i], page, sizeof page))
            return false;
        visit(index->queue, page, context);
    }
    for (size_t i = 0; i < index->hot[shard].page_count; i++)
        visit(index->queue, index->hot[shard].pages[i], context);
    return true;
}

static void count_page(const weir_queue *queue, const weir_bucket *page, void *count)
{
    *(uint64_t *)count += weir_slots_count_live(queue, page);
}

static bool store_table(weir_pool *pool, const weir_shard *table, weir_cold_shard *cold)
{
    cold->places = weir_alloc(table->page_count, sizeof *cold->places);
    for (; cold->page_count < table->page_count; cold->page_count++)
        if (!weir_pool_store(pool, table->pages[cold->page_count], &cold->places[cold->page_count]))
            return false;
    return true;
}

/* The old tables stay until the new one is whole, so a disk that fails loses nothing here. */
static bool spill_shard(weir_index *index, size_t shard)
{
    weir_pool *pool = index->queue->pool;
    uint64_t live = 0;
    if (!visit_shard(index, shard, count_page, &live))
        return false;
    weir_draft both = weir_draft_new(index->queue, live, COLD_LOAD);
    bool copied = visit_shard(index, shard, weir_draft_add_page, &both);
    weir_shard merged = weir_draft_finish(&both);
    weir_cold_shard cold = {.end = index->queue->tail};
    bool stored = copied && store_table(pool, &merged, &cold);
    if (stored) {
        weir_shard_free(index->queue, &index->hot[shard]);
        free_cold(pool, &index->cold[shard]);
        make_filter(index, &merged, &cold);
        index->cold[shard] = cold;
    } else {
        free_cold(pool, &cold);
    }
    weir_shard_free(index->queue, &merged);
    return stored;
}

size_t weir_index_resident(const weir_index *index)
{
    size_t pages = 0;
    for (size_t i = 0; i < WEIR_SHARDS; i++)
        pages += index->hot[i].page_count;
    return pages;
}

bool weir_index_spill(weir_index *index)
{
    size_t largest = 0;
    for (size_t i = 1; i < WEIR_SHARDS; i++)
        if (index->hot[i].page_count > index->hot[largest].page_count)
            largest = i;
    return index->hot[largest].page_count && spill_shard(index, largest);
}

/* Finding and adding. */

static inline int64_t find_in(weir_queue *queue, const weir_bucket *bucket, uint64_t hash,
                              weir_row *row)
{
    for (unsigned slots = slots_with(bucket, print_of(hash)); slots; slots &= slots - 1) {
        int64_t number = number_of(queue, bucket->rows[__builtin_ctz(slots)]);
        if (number >= queue->tail)
            continue;
        weir_queue_get(queue, number, row);
        if (row->check == (hash & CHECK_MASK) && row->label != WEIR_ROW_GONE)
            return number;
    }
    return -1;
}

static int64_t find_cold(weir_queue *queue, weir_cold_shard *cold, uint64_t hash, weir_row *row)
{
    if (cold->end <= queue->head) {
        free_cold(queue->pool, cold);
        return -1;
    }
    uint32_t print = print_of(hash);
    if (~*filter_word(cold, print) & filter_bits(print))
        return -1;
    /* A read costs the same for one bucket as for a few, and a search seldom goes further. */
    weir_bucket buckets[8];
    size_t at = scale(print, cold->page_count * PAGE_BUCKETS);
    for (;;) {
        size_t left = PAGE_BUCKETS - at % PAGE_BUCKETS;
        size_t count = left < WEIR_COUNT(buckets) ? left : WEIR_COUNT(buckets);
        uint64_t place = cold->places[at / PAGE_BUCKETS] + at % PAGE_BUCKETS * sizeof *buckets;
        if (!weir_pool_read(queue->pool, place, buckets, count * sizeof *buckets))
            return -1;
        for (size_t i = 0; i < count; i++, at = next_bucket(at, cold->page_count)) {
            int64_t number = find_in(queue, &buckets[i], hash, row);
            if (number >= 0 || !is_full(&buckets[i]))
                return number;
        }
    }
}

int64_t weir_index_find(weir_index *index, uint64_t hash, weir_row *row)
{
    const weir_shard *table = &index->hot[shard_of(hash)];
    size_t at = scale(print_of(hash), table->page_count * PAGE_BUCKETS);
    for (bool more = table->page_count; more; at = next_bucket(at, table->page_count)) {
        const weir_bucket *bucket = bucket_at(table, at);
        int64_t number = find_in(index->queue, bucket, hash, row);
        if (number >= 0)
            return number;
        more = is_full(bucket);
    }
    weir_cold_shard *cold = &index->cold[shard_of(hash)];
    return cold->page_count ? find_cold(index->queue, cold, hash, row) : -1;
}

void weir_index_push(weir_index *index, uint64_t hash, weir_row *row)
{
    weir_shard *table = &index->hot[shard_of(hash)];
    if (!table->room)
        weir_shard_rebuild(index->queue, table);
    weir_shard_insert(table, print_of(hash), (uint32_t)index->queue->tail);
    row->check = hash & CHECK_MASK;
    weir_queue_push(index->queue, row);
}

void weir_index_renew(weir_index *index, uint64_t hash, int64_t old, weir_row *row)
{
    const weir_shard *table = &index->hot[shard_of(hash)];
    size_t at = scale(print_of(hash), table->page_count * PAGE_BUCKETS);
    for (bool more = table->page_count; more; at = next_bucket(at, table->page_count)) {
        weir_bucket *bucket = bucket_at(table, at);
        for (unsigned slot = 0; slot < SLOTS; slot++)
            if (bucket->prints[slot] == print_of(hash) && bucket->rows[slot] == (uint32_t)old) {
                bucket->rows[slot] = (uint32_t)index->queue->tail;
                row->check = hash & CHECK_MASK;
                weir_queue_push(index->queue, row);
                return;
            }
        more = is_full(bucket);
    }
    weir_index_push(index, hash, row);
}

static inline const weir_bucket *home_of(const weir_index *index, uint64_t hash)
{
    static const weir_bucket none[2];
    const weir_shard *table = &index->hot[shard_of(hash)];
    if (!table->page_count)
        return none;
    return bucket_at(table, scale(print_of(hash), table->page_count * PAGE_BUCKETS));
}

void weir_index_expect(const weir_index *index, const uint64_t newer[WEIR_HINT_BURST],
                       const uint64_t older[WEIR_HINT_BURST])
{
    for (size_t i = 0; i < WEIR_HINT_BURST; i++) {
        weir_prefetch(home_of(index, newer[i]));
        const weir_cold_shard *cold = &index->cold[shard_of(newer[i])];
        if (cold->page_count)
            weir_prefetch(filter_word(cold, print_of(newer[i])));
    }
    for (size_t i = 0; i < WEIR_HINT_BURST; i++) {
        const weir_bucket *bucket = home_of(index, older[i]);
        weir_prefetch(bucket + is_full(bucket));
        unsigned slots = slots_with(bucket, print_of(older[i]));
        if (!slots)
            continue;
        int64_t number = number_of(index->queue, bucket->rows[__builtin_ctz(slots)]);
        if (number < index->queue->tail)
            weir_queue_expect(index->queue, number);
    }
}

void weir_index_free(weir_index *index)
{
    for (size_t i = 0; i < WEIR_SHARDS; i++) {
        weir_shard_free(index->queue, &index->hot[i]);
        free_cold(index->queue->pool, &index->cold[i]);
    }
}

/* Snapshots: for each shard, a count and then its live slots. */

static void save_page(const weir_queue *queue, const weir_bucket *page, void *writer)
{
    weir_slot live[PAGE_SLOTS];
    weir_put(writer, live, weir_slots_gather_live(queue, page, live) * sizeof *live);
}

void weir_index_save(const weir_index *index, weir_writer *writer)
{
    for (size_t shard = 0; shard < WEIR_SHARDS; shard++) {
        uint64_t live = 0;
        bool counted = visit_shard(index, shard, count_page, &live);
        weir_put(writer, &live, sizeof live);
        if (!counted || !visit_shard(index, shard, save_page, writer))
            writer->failed = true;
    }
}

static bool load_shard(weir_index *index, weir_shard *table, weir_reader *reader)
{
    uint64_t left = 0;
    if (!weir_get(reader, &left, sizeof left) || left > UINT32_MAX)
        return false;
    if (!left)
        return true;
    weir_draft fresh = weir_draft_new(index->queue, left, weir_shard_starting_load(index->queue));
    weir_slot saved[PAGE_SLOTS];
    while (left) {
        size_t count = left < PAGE_SLOTS ? left : PAGE_SLOTS;
        if (!weir_get(reader, saved, count * sizeof *saved))
            break;
        for (size_t i = 0; i < count; i++)
            weir_draft_add(&fresh, saved[i].print, saved[i].row);
        left -= count;
    }
    *table = weir_draft_finish(&fresh);
    return !left;
}

bool weir_index_load(weir_index *index, weir_reader *reader, void (*make_room)(void *context),
                     void *context)
{
    for (size_t shard = 0; shard < WEIR_SHARDS; shard++) {
        make_room(context);
        if (!load_shard(index, &index->hot[shard], reader))
            return false;
    }
    return true;
}
