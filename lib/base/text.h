/* Bytes that someone else owns. They need not be UTF-8, nor end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} weir_text;

#define WEIR_TEXT(literal) ((weir_text){"" literal, sizeof(literal) - 1})

/* The arguments of "%.*s". */
#define WEIR_TEXT_ARGS(text) (int)(text).size, (text).data

static inline weir_text weir_text_of(const char *string)
{
    return (weir_text){string, strlen(string)};
}

static inline bool weir_text_equal(weir_text a, weir_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
