/* A Schema Registry puts a frame before a value: byte 0 and a 4-byte id, or byte 1 and a GUID. */
#pragma once

#include "base/text.h"

#include <librdkafka/rdkafka.h>

/* No record of weir's formats starts with either byte. */
static inline weir_text weir_frame_of(const rd_kafka_message_t *message)
{
    const char *bytes = message->payload;
    size_t size = message->len == 0 ? 0 : bytes[0] == 0 ? 5 : bytes[0] == 1 ? 17 : 0;
    return (weir_text){bytes ? bytes : "", size < message->len ? size : 0};
}

static inline weir_text weir_unframed(const rd_kafka_message_t *message)
{
    weir_text frame = weir_frame_of(message);
    return (weir_text){frame.data + frame.size, message->len - frame.size};
}
