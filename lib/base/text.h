/* Bytes that someone else owns. They need not be UTF-8, nor end in a NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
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

#define WEIR_SHORT_TEXT 8

/* A word that tells apart short texts of one size. Codes and keys then need no call to compare. */
static inline uint64_t weir_text_word(weir_text text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    uint32_t head;
    uint32_t tail;
    if (text.size == 0)
        return 0;
    if (text.size < sizeof head)
        return (uint64_t)(bytes[0] | bytes[text.size / 2] << 8 | bytes[text.size - 1] << 16);
    memcpy(&head, bytes, sizeof head);
    memcpy(&tail, bytes + text.size - sizeof tail, sizeof tail);
    return (uint64_t)tail << 32 | head;
}

static inline bool weir_text_equal(weir_text a, weir_text b)
{
    return a.size == b.size && (a.size <= WEIR_SHORT_TEXT ? weir_text_word(a) == weir_text_word(b)
                                                          : memcmp(a.data, b.data, a.size) == 0);
}
