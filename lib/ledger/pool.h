/*
 * The join's memory: pages of one size, cut from huge pages. As any page can take the place of any
 * other, nothing fragments, and counting pages is counting resident memory.
 */
#pragma once

#include "ledger/spill.h"

typedef struct {
    size_t used;    /* pages taken and not given back */
    size_t limit;   /* the pool does not enforce it; its users make room */
    size_t reserve; /* the most pages that a user has needed for a moment */
    weir_spill *spill;
    uint64_t failures; /* of the spill */
    weir_error error;  /* the last of them */

    void *free;   /* a list, linked through each page's first bytes */
    char **slabs; /* what the pages are cut from */
    size_t slab_count;
    size_t slab_capacity;
    size_t uncut; /* bytes at the end of the last slab */
} weir_pool;

void weir_pool_free(weir_pool *pool);

/* A page with any contents. */
void *weir_pool_take(weir_pool *pool);
void weir_pool_give(weir_pool *pool, void *page);

/* Copies a page to a new place in the spill. */
bool weir_pool_store(weir_pool *pool, const void *page, uint64_t *place);
bool weir_pool_read(weir_pool *pool, uint64_t place, void *bytes, size_t size);
bool weir_pool_write(weir_pool *pool, uint64_t place, const void *bytes, size_t size);
void weir_pool_release(weir_pool *pool, uint64_t place);
