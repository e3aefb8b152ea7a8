/* A topic as a sink. What answers a group's message is delivered by the group's commit. */
#include "base/memory.h"
#include "io_kafka/courier.h"
#include "io_kafka/frame.h"
#include "io_kafka/topic.h"

#include <stdlib.h>

#define USUAL_LIMIT 1000000
#define BATCH_OVERHEAD 128 /* a topic's limit counts the headings of a batch and its record */

typedef struct {
    weir_sink sink;
    weir_kafka *kafka;
    const char *topic;
    int32_t partitions;
    weir_buffer name;
    weir_buffer framed;
} kafka_sink;

/* Ends a turn with the loose courier. */
static bool unlock(weir_kafka *kafka, bool ok, weir_error *error)
{
    if (!ok)
        weir_courier_failure(kafka->loose, error);
    pthread_mutex_unlock(&kafka->loose_lock);
    return ok;
}

static void inherit(kafka_sink *self, weir_parcel *parcel, const weir_message *origin,
                    bool untouched)
{
    rd_kafka_message_t *message = origin->handle;
    bool fits = parcel->value.size + origin->overhead <= self->sink.limit;
    weir_text frame = weir_frame_of(message);
    if (untouched && frame.size) {
        self->framed.size = 0;
        weir_buffer_add(&self->framed, frame);
        weir_buffer_add(&self->framed, parcel->value);
        parcel->value = weir_buffer_text(&self->framed);
    }
    /* Where even a short error record leaves no room for them, headers and then the key go. */
    rd_kafka_headers_t *headers;
    bool has_headers = origin->overhead > message->key_len + frame.size; /* asking is slow */
    if (has_headers && fits && !rd_kafka_message_headers(message, &headers))
        parcel->headers = headers;
    if (message->key && parcel->value.size + message->key_len <= self->sink.limit)
        parcel->key = (weir_text){message->key, message->key_len};
    else /* the records of one partition stay in order */
        parcel->partition = origin->partition % self->partitions;
}

static bool sink_send(weir_sink *sink, weir_text value, const weir_message *origin, bool untouched,
                      weir_error *error)
{
    kafka_sink *self = (kafka_sink *)sink;
    weir_kafka *kafka = self->kafka;
    weir_parcel parcel = {.topic = self->topic, .partition = RD_KAFKA_PARTITION_UA, .value = value};
    if (origin)
        inherit(self, &parcel, origin, untouched);
    if (origin && kafka->member) {
        /* The member sees a failure before it commits, and goes back to try again. */
        weir_courier_send(kafka->bound, &parcel);
        return true;
    }
    pthread_mutex_lock(&kafka->loose_lock);
    bool ok = weir_courier_start(kafka->loose, NULL) && weir_courier_send(kafka->loose, &parcel) &&
              weir_courier_tend(kafka->loose);
    return unlock(kafka, ok, error);
}

static bool sink_sync(weir_sink *sink, weir_error *error)
{
    weir_kafka *kafka = ((kafka_sink *)sink)->kafka;
    pthread_mutex_lock(&kafka->loose_lock);
    return unlock(kafka, weir_courier_flush(kafka->loose), error);
}

static bool sink_close(weir_sink *sink, weir_error *error)
{
    kafka_sink *self = (kafka_sink *)sink;
    bool ok = sink_sync(sink, error);
    weir_buffer_free(&self->name);
    weir_buffer_free(&self->framed);
    free(self);
    return ok;
}

static const weir_sink_calls calls = {.send = sink_send, .sync = sink_sync, .close = sink_close};

/* The topic's own limit, or the user's if that is less. */
static size_t limit_of(weir_kafka *kafka, const char *topic)
{
    const char *chosen = weir_kafka_property(kafka, "message.max.bytes");
    char *told = weir_topic_setting(kafka, topic, "max.message.bytes");
    size_t limit = told ? strtoul(told, NULL, 10) : chosen ? SIZE_MAX : USUAL_LIMIT;
    free(told);
    if (chosen && strtoul(chosen, NULL, 10) < limit)
        limit = strtoul(chosen, NULL, 10);
    return limit > 2 * BATCH_OVERHEAD ? limit - BATCH_OVERHEAD : BATCH_OVERHEAD;
}

weir_sink *weir_kafka_sink(weir_kafka *kafka, const char *topic, weir_error *error)
{
    int32_t partitions;
    if (!weir_topic_use(kafka, topic, &partitions, error))
        return NULL;
    kafka_sink *self = weir_alloc(1, sizeof *self);
    self->kafka = kafka;
    self->topic = topic;
    self->partitions = partitions;
    weir_buffer_printf(&self->name, "kafka:%s", topic);
    self->sink = (weir_sink){
        .calls = &calls, .name = weir_buffer_string(&self->name), .limit = limit_of(kafka, topic)};
    if (self->sink.limit < kafka->batch_size)
        kafka->batch_size = self->sink.limit;
    kafka->writes_topics = true;
    return &self->sink;
}
