/* Growing bytes. A zeroed buffer is empty and ready. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdarg.h>

/* This many bytes past a buffer's capacity can be read and written, for the sake of vectors. */
#define WEIR_PADDING 128

typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} weir_buffer;

void weir_buffer_grow(weir_buffer *buffer, size_t more);
void weir_buffer_printf(weir_buffer *buffer, const char *format, ...) WEIR_PRINTF(2);
void weir_buffer_vprintf(weir_buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void weir_buffer_free(weir_buffer *buffer);

/* A buffer larger than this holds one long record, and should not stay so large. */
#define WEIR_OUTSIZE ((size_t)4 << 20)

/* Empties it, and gives back the memory of one that is outsize. */
void weir_buffer_clear(weir_buffer *buffer);

/* Returns the end of the bytes, with room for `more`. The caller adds what it wrote to `size`. */
static inline char *weir_buffer_reserve(weir_buffer *buffer, size_t more)
{
    if (buffer->capacity - buffer->size <= more)
        weir_buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void weir_buffer_add(weir_buffer *buffer, weir_text text)
{
    if (text.size)
        memcpy(weir_buffer_reserve(buffer, text.size), text.data, text.size);
    buffer->size += text.size;
}

static inline void weir_buffer_add_byte(weir_buffer *buffer, char byte)
{
    *weir_buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline weir_text weir_buffer_text(const weir_buffer *buffer)
{
    return (weir_text){buffer->data ? buffer->data : "", buffer->size};
}

/* The bytes with a NUL after them, valid until the buffer changes. */
static inline const char *weir_buffer_string(weir_buffer *buffer)
{
    *weir_buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
