#include "ledger/index.h"

#include "base/memory.h"
#include "base/random.h"

#include <stdlib.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define CHECK_MASK ((1U << WEIR_ROW_CHECK_BITS) - 1)
#define SLOTS 8U
#define PAGE_BUCKETS (WEIR_PAGE_SIZE / sizeof(weir_bucket))
#define PAGE_SLOTS (PAGE_BUCKETS * SLOTS)
#define PAGE_WORDS (WEIR_PAGE_SIZE / sizeof(uint64_t))

#define EVENT_BYTES 62.5 /* what a row and its share of the slots may take */
#define SPARSEST 0.36    /* the share of a new table's slots that are filled */
#define DENSEST 0.87
#define COLD_LOAD 0.8
#define GROWTH 0.55 /* the share of a new table's free slots that may be filled */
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

/* Maps prints onto [0, count) in their order. */
static inline size_t scale(uint32_t print, size_t count)
{
    return (size_t)((uint64_t)print * count >> 32);
}

static inline size_t next_bucket(size_t bucket, size_t page_count)
{
    return bucket + 1 < page_count * PAGE_BUCKETS ? bucket + 1 : 0;
}

static inline weir_bucket *bucket_at(const weir_table *table, size_t bucket)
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

static inline bool is_live(const weir_queue *queue, const weir_bucket *bucket, unsigned slot)
{
    uint32_t from_head = bucket->rows[slot] - (uint32_t)queue->head;
    return (bucket->prints[slot] != 0) & (from_head < (uint32_t)(queue->tail - queue->head));
}

/* Tables in memory. */

/* A table being filled in bulk. Counts spare it from reading a bucket that it has just written. */
typedef struct {
    weir_table table;
    uint8_t *filled; /* of each bucket */
} draft;

static draft new_draft(weir_index *index, size_t slots, double load)
{
    size_t page_count = (size_t)((double)slots / load) / PAGE_SLOTS + 1;
    size_t capacity = page_count * PAGE_SLOTS;
    weir_table table = {
        .pages = (weir_bucket **)weir_alloc(page_count, sizeof(weir_bucket *)),
        .page_count = (uint32_t)page_count,
        .room = (uint32_t)((double)capacity * (load + (1 - load) * GROWTH) - (double)slots),
    };
    for (size_t i = 0; i < page_count; i++)
        table.pages[i] = memset(weir_pool_take(index->queue->pool), 0, WEIR_PAGE_SIZE);
    index->resident += page_count;
    if (page_count > index->queue->pool->reserve)
        index->queue->pool->reserve = page_count;
    return (draft){table, weir_alloc(page_count, PAGE_BUCKETS)};
}

static inline void draft_add(const draft *into, uint32_t print, uint32_t row)
{
    size_t at = scale(print, into->table.page_count * PAGE_BUCKETS);
    while (into->filled[at] == SLOTS)
        at = next_bucket(at, into->table.page_count);
    weir_bucket *bucket = bucket_at(&into->table, at);
    unsigned slot = into->filled[at]++;
    bucket->prints[slot] = print;
    bucket->rows[slot] = row;
}

static weir_table finish_draft(draft *done)
{
    free(done->filled);
    return done->table;
}

static void free_table(weir_index *index, weir_table *table)
{
    for (size_t i = 0; i < table->page_count; i++)
        weir_pool_give(index->queue->pool, table->pages[i]);
    free((void *)table->pages);
    index->resident -= table->page_count;
    *table = (weir_table){0};
}

static inline void insert(weir_table *table, uint32_t print, uint32_t row)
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

static uint32_t count_live(const weir_queue *queue, const weir_bucket *page)
{
    uint32_t count = 0;
    for (size_t i = 0; i < PAGE_BUCKETS; i++)
        for (unsigned slot = 0; slot < SLOTS; slot++)
            count += is_live(queue, &page[i], slot);
    return count;
}

typedef struct {
    uint32_t print;
    uint32_t row;
} lone_slot;

/* Without a branch, as whether a slot is live is a toss of a coin. */
static size_t gather_live(const weir_queue *queue, const weir_bucket *page,
                          lone_slot *restrict live)
{
    size_t count = 0;
    for (size_t i = 0; i < PAGE_BUCKETS; i++)
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            live[count] = (lone_slot){page[i].prints[slot], page[i].rows[slot]};
            count += is_live(queue, &page[i], slot);
        }
    return count;
}

static void copy_page(const weir_queue *queue, const weir_bucket *page, void *into)
{
    lone_slot live[PAGE_SLOTS];
    size_t count = gather_live(queue, page, live);
    const draft fresh = *(draft *)into;
    for (size_t i = 0; i < count; i++)
        draft_add(&fresh, live[i].print, live[i].row);
}

/* Narrow rows leave room for a sparse table, which is quicker and is rebuilt less often. */
static double starting_load(const weir_queue *queue)
{
    double load = sizeof(weir_bucket) / (SLOTS * (EVENT_BYTES - (double)weir_queue_width(queue)));
    if (load < SPARSEST)
        return SPARSEST;
    return load < DENSEST ? load : DENSEST;
}

static void rebuild(weir_index *index, weir_table *table)
{
    size_t live = 0;
    for (size_t i = 0; i < table->page_count; i++)
        live += count_live(index->queue, table->pages[i]);
    draft fresh = new_draft(index, live, starting_load(index->queue));
    for (size_t i = 0; i < table->page_count; i++)
        copy_page(index->queue, table->pages[i], &fresh);
    free_table(index, table);
    *table = finish_draft(&fresh);
}

/* Tables in the spill. */

static inline uint64_t *filter_word(const weir_cold_table *cold, uint32_t print)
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

static void make_filter(weir_index *index, const weir_table *table, weir_cold_table *cold)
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

static void free_cold(weir_pool *pool, weir_cold_table *cold)
{
    for (size_t i = 0; i < cold->page_count; i++)
        weir_pool_release(pool, cold->places[i]);
    for (size_t i = 0; i < cold->filter_page_count; i++)
        weir_pool_give(pool, cold->filter[i]);
    free(cold->places);
    free((void *)cold->filter);
    *cold = (weir_cold_table){0};
}

/* Shows `visit` each page of a shard, from the spill and from memory. */
typedef void page_visitor(const weir_queue *queue, const weir_bucket *page, void *context);

static bool visit_shard(const weir_index *index, size_t shard, page_visitor *visit, void *context)
{
    const weir_cold_table *cold = &index->cold[shard];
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
    *(uint64_t *)count += count_live(queue, page);
}

static bool store_table(weir_pool *pool, const weir_table *table, weir_cold_table *cold)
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
    draft both = new_draft(index, live, COLD_LOAD);
    bool copied = visit_shard(index, shard, copy_page, &both);
    weir_table merged = finish_draft(&both);
    weir_cold_table cold = {.end = index->queue->tail};
    bool stored = copied && store_table(pool, &merged, &cold);
    if (stored) {
        free_table(index, &index->hot[shard]);
        free_cold(pool, &index->cold[shard]);
        make_filter(index, &merged, &cold);
        index->cold[shard] = cold;
    } else {
        free_cold(pool, &cold);
    }
    free_table(index, &merged);
    return stored;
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

static int64_t find_cold(weir_queue *queue, weir_cold_table *cold, uint64_t hash, weir_row *row)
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
    const weir_table *table = &index->hot[shard_of(hash)];
    size_t at = scale(print_of(hash), table->page_count * PAGE_BUCKETS);
    for (bool more = table->page_count; more; at = next_bucket(at, table->page_count)) {
        const weir_bucket *bucket = bucket_at(table, at);
        int64_t number = find_in(index->queue, bucket, hash, row);
        if (number >= 0)
            return number;
        more = is_full(bucket);
    }
    weir_cold_table *cold = &index->cold[shard_of(hash)];
    return cold->page_count ? find_cold(index->queue, cold, hash, row) : -1;
}

void weir_index_push(weir_index *index, uint64_t hash, weir_row *row)
{
    weir_table *table = &index->hot[shard_of(hash)];
    if (!table->room)
        rebuild(index, table);
    insert(table, print_of(hash), (uint32_t)index->queue->tail);
    row->check = hash & CHECK_MASK;
    weir_queue_push(index->queue, row);
}

void weir_index_renew(weir_index *index, uint64_t hash, int64_t old, weir_row *row)
{
    const weir_table *table = &index->hot[shard_of(hash)];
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
    const weir_table *table = &index->hot[shard_of(hash)];
    if (!table->page_count)
        return none;
    return bucket_at(table, scale(print_of(hash), table->page_count * PAGE_BUCKETS));
}

void weir_index_expect(const weir_index *index, const uint64_t newer[WEIR_HINT_BURST],
                       const uint64_t older[WEIR_HINT_BURST])
{
    for (size_t i = 0; i < WEIR_HINT_BURST; i++) {
        const weir_bucket *bucket = home_of(index, newer[i]);
        __builtin_prefetch(bucket);
        __builtin_prefetch(bucket + 1);
        const weir_cold_table *cold = &index->cold[shard_of(newer[i])];
        if (cold->page_count)
            __builtin_prefetch(filter_word(cold, print_of(newer[i])));
    }
    for (size_t i = 0; i < WEIR_HINT_BURST; i++) {
        const weir_bucket *bucket = home_of(index, older[i]);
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
        free_table(index, &index->hot[i]);
        free_cold(index->queue->pool, &index->cold[i]);
    }
}

/* Snapshots: for each shard, a count and then its live slots. */

static void save_page(const weir_queue *queue, const weir_bucket *page, void *writer)
{
    lone_slot live[PAGE_SLOTS];
    weir_put(writer, live, gather_live(queue, page, live) * sizeof *live);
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

static bool load_shard(weir_index *index, weir_table *table, weir_reader *reader)
{
    uint64_t left = 0;
    if (!weir_get(reader, &left, sizeof left) || left > UINT32_MAX)
        return false;
    if (!left)
        return true;
    draft fresh = new_draft(index, left, starting_load(index->queue));
    lone_slot saved[PAGE_SLOTS];
    while (left) {
        size_t count = left < PAGE_SLOTS ? left : PAGE_SLOTS;
        if (!weir_get(reader, saved, count * sizeof *saved))
            break;
        for (size_t i = 0; i < count; i++)
            draft_add(&fresh, saved[i].print, saved[i].row);
        left -= count;
    }
    *table = finish_draft(&fresh);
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
