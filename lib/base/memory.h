/*
 * Allocation that never returns NULL. When memory runs out, the program's handler ends the
 * process; what was committed survives that as it survives a crash. Release with free().
 */
#pragma once

#include <stddef.h>

#define WEIR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Sets the handler, which must not return. Call it before any thread starts. */
void weir_on_no_memory(void (*handler)(void));

/* Returns `allocated`, the result of another library's allocation, unless it is NULL. */
void *weir_must(void *allocated) __attribute__((returns_nonnull));

/* Likewise for a call that sets errno and can fail for other reasons too, which give NULL. */
void *weir_try(void *allocated);

/* Zeroed. */
void *weir_alloc(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *weir_resize(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *weir_strdup(const char *string) __attribute__((returns_nonnull, malloc));

/* Returns `items` with room for `needed` of them, at least doubling `*capacity` if it grows. */
void *weir_grow(void *items, size_t *capacity, size_t needed, size_t size);

/* Starts to fetch a cache line. Without the asm, GCC drops calls of a function that does no more.
 */
static inline void weir_prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}
