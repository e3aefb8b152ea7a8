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

/* Without the spaces and tabs around it. */
static inline weir_text weir_text_strip(weir_text text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = (weir_text){text.data + 1, text.size - 1};
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

static inline bool weir_text_equal(weir_text a, weir_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
