#include "ledger/pool.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
#define SLAB_SIZE (16 * HUGE_PAGE)

void weir_pool_free(weir_pool *pool)
{
    for (size_t i = 0; i < pool->slab_count; i++)
        free(pool->slabs[i]);
    free((void *)pool->slabs);
}

static void add_slab(weir_pool *pool)
{
    char *slab = weir_must(aligned_alloc(HUGE_PAGE, SLAB_SIZE));
    /* Only advice: without huge pages the join is slower, and no less right. */
    (void)madvise(slab, SLAB_SIZE, MADV_HUGEPAGE);
    pool->slabs = (char **)weir_grow((void *)pool->slabs, &pool->slab_capacity,
                                     pool->slab_count + 1, sizeof *pool->slabs);
    pool->slabs[pool->slab_count++] = slab;
    pool->uncut = SLAB_SIZE;
}

void *weir_pool_take(weir_pool *pool)
{
    pool->used++;
    void *page = pool->free;
    if (page) {
        pool->free = *(void **)page;
        return page;
    }
    if (!pool->uncut)
        add_slab(pool);
    page = pool->slabs[pool->slab_count - 1] + (SLAB_SIZE - pool->uncut);
    pool->uncut -= WEIR_PAGE_SIZE;
    return page;
}

void weir_pool_give(weir_pool *pool, void *page)
{
    *(void **)page = pool->free;
    pool->free = page;
    pool->used--;
}

static bool tally(weir_pool *pool, bool done)
{
    pool->failures += !done;
    return done;
}

bool weir_pool_store(weir_pool *pool, const void *page, uint64_t *place)
{
    *place = pool->spill->reserve(pool->spill);
    if (weir_pool_write(pool, *place, page, WEIR_PAGE_SIZE))
        return true;
    weir_pool_release(pool, *place);
    return false;
}

bool weir_pool_read(weir_pool *pool, uint64_t place, void *bytes, size_t size)
{
    return tally(pool, pool->spill->read(pool->spill, place, bytes, size, &pool->error));
}

bool weir_pool_write(weir_pool *pool, uint64_t place, const void *bytes, size_t size)
{
    return tally(pool, pool->spill->write(pool->spill, place, bytes, size, &pool->error));
}

void weir_pool_release(weir_pool *pool, uint64_t place)
{
    pool->spill->release(pool->spill, place);
}
