#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void (*no_memory)(void) = abort;

void weir_on_no_memory(void (*handler)(void))
{
    no_memory = handler;
}

void *weir_must(void *allocated)
{
    if (!allocated) {
        no_memory();
        abort();
    }
    return allocated;
}

void *weir_try(void *allocated)
{
    return allocated || errno != ENOMEM ? allocated : weir_must(NULL);
}

void *weir_alloc(size_t count, size_t size)
{
    return weir_must(calloc(count ? count : 1, size));
}

void *weir_resize(void *items, size_t count, size_t size)
{
    return weir_must(reallocarray(items, count ? count : 1, size));
}

char *weir_strdup(const char *string)
{
    return weir_must(strdup(string));
}

void *weir_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return items;
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return weir_resize(items, *capacity, size);
}
