#include "base/buffer.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void weir_buffer_grow(weir_buffer *buffer, size_t more)
{
    size_t needed = buffer->size + more + 1;
    buffer->capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
    buffer->data = weir_resize(buffer->data, buffer->capacity + WEIR_PADDING, 1);
}

void weir_buffer_vprintf(weir_buffer *buffer, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    vsnprintf(weir_buffer_reserve(buffer, size + 1), size + 1, format, arguments);
    buffer->size += size;
}

void weir_buffer_printf(weir_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weir_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

/* Shrinks rather than frees: after a large free, glibc keeps such blocks in its heap for good. */
void weir_buffer_clear(weir_buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > WEIR_OUTSIZE) {
        buffer->capacity = 0;
        weir_buffer_grow(buffer, 0);
    }
}

void weir_buffer_free(weir_buffer *buffer)
{
    free(buffer->data);
    *buffer = (weir_buffer){0};
}
