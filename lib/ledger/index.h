/*
 * Finds rows of a queue by a 64-bit hash. Each bit of the hash is stored once:
 *
 *     63      58 57                     26 25              0
 *    |  shard   |          print          |   in the row    |
 *
 * A slot is a print and the low half of a row's number, and eight slots make a bucket of one cache
 * line. The print also chooses the bucket, so a shard is rebuilt from its own slots, front to back,
 * without a look at any row. Nothing is ever deleted: a slot whose row has left the queue is dead,
 * and the next rebuild drops it. So maturing an event costs no cache miss, and since shards are
 * rebuilt one at a time, no pause or peak is more than a 64th of the whole.
 *
 * When memory is short, a shard's slots are merged into its table in the spill. What stays behind
 * is a Bloom filter, which spares nearly every new id the trip to the disk.
 */
#pragma once

#include "ledger/join.h"
#include "ledger/shard.h"

#define WEIR_SHARDS 64
#define WEIR_MOST_ROWS                                                                             \
    INT64_C(2000000000) /* so that the low half of a number tells live from dead */

typedef struct {
    uint64_t *places; /* of the table's pages */
    uint32_t page_count;
    uint32_t filter_page_count;
    uint64_t **filter;
    int64_t end; /* its rows are numbered below this */
} weir_cold_shard;

/* Zeroed but for its first two members, it is empty. */
typedef struct {
    weir_queue *queue;
    size_t filter_pages; /* at most, for each shard */
    weir_shard hot[WEIR_SHARDS];
    weir_cold_shard cold[WEIR_SHARDS];
} weir_index;

/* Gives back its memory, and leaves it empty. */
void weir_index_free(weir_index *index);

/* Returns the number of the row with this hash, which it copies, or -1. */
int64_t weir_index_find(weir_index *index, uint64_t hash, weir_row *row);

/* Pushes a row whose hash is not there yet. */
void weir_index_push(weir_index *index, uint64_t hash, weir_row *row);

/* Likewise, where the row `old` had the hash and is gone: repeats must not pile up in a bucket. */
void weir_index_renew(weir_index *index, uint64_t hash, int64_t old, weir_row *row);

/* Fetches the buckets of the newer hashes into the cache, and the rows of the older. */
void weir_index_expect(const weir_index *index, const uint64_t newer[WEIR_HINT_BURST],
                       const uint64_t older[WEIR_HINT_BURST]);

/* The pages of its tables that are in memory. */
size_t weir_index_resident(const weir_index *index);

/* Moves the largest shard to the spill. False if none went. */
bool weir_index_spill(weir_index *index);

void weir_index_save(const weir_index *index, weir_writer *writer);
/* Into an empty index, after its queue. Calls `make_room` before each shard. */
bool weir_index_load(weir_index *index, weir_reader *reader, void (*make_room)(void *context),
                     void *context);
