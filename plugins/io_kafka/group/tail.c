#include "io_kafka/group/tail.h"

#include "base/log.h"
#include "base/memory.h"

#include <inttypes.h>

#define NUDGE_BYTES ((size_t)2 << 20)

bool weir_tail_open(weir_tail *tail, weir_kafka *kafka, const char *topic, weir_error *error)
{
    /* Its letters are large and few, so its queue is bounded in bytes. */
    weir_role role = {
        .type = RD_KAFKA_CONSUMER,
        .fixed = WEIR_PROPERTIES({"auto.offset.reset", "error"}, {"fetch.wait.max.ms", "500"},
                                 {"queued.min.messages", "100000"},
                                 {"queued.max.messages.kbytes", "8192"},
                                 {"fetch.queue.backoff.ms", "5"}, {"fetch.error.backoff.ms", "100"},
                                 {"allow.auto.create.topics", "false"}),
    };
    *tail = (weir_tail){.consumer = weir_kafka_client(kafka, &role, error), .partition = -1};
    if (!tail->consumer)
        return false;
    tail->topic = weir_must(rd_kafka_topic_new(tail->consumer, topic, NULL));
    /* A seek made before the leader is known is put off for half a second. */
    const struct rd_kafka_metadata *metadata;
    if (!rd_kafka_metadata(tail->consumer, 0, tail->topic, &metadata, WEIR_KAFKA_PATIENCE_MS))
        rd_kafka_metadata_destroy(metadata);
    return true;
}

static void drop_letter(weir_tail *tail)
{
    json_decref(tail->letter.head);
    if (tail->message)
        rd_kafka_message_destroy(tail->message);
    tail->letter.head = NULL;
    tail->message = NULL;
}

static void stop(weir_tail *tail)
{
    drop_letter(tail);
    if (tail->partition >= 0)
        rd_kafka_consume_stop(tail->topic, tail->partition);
}

void weir_tail_close(weir_tail *tail)
{
    if (!tail->consumer)
        return;
    stop(tail);
    rd_kafka_topic_destroy(tail->topic);
    rd_kafka_destroy(tail->consumer);
    tail->consumer = NULL;
}

void weir_tail_seek(weir_tail *tail, int32_t partition, int64_t offset)
{
    stop(tail);
    tail->partition = partition;
    tail->next = offset;
    rd_kafka_consume_start(tail->topic, partition, offset);
    tail->unnudged = 0;
}

bool weir_tail_refuse(const weir_tail *tail, weir_error *error)
{
    return weir_fail_in(error, "cannot use the record at offset %" PRId64 " of the topic %s",
                        tail->message->offset, rd_kafka_topic_name(tail->topic));
}

static weir_tail_news take_error(weir_tail *tail, weir_error *error)
{
    const rd_kafka_message_t *message = tail->message;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        tail->next = message->offset;
        return WEIR_TAIL_END;
    }
    weir_kafka_fail(error, message->err, "cannot read the topic %s",
                    rd_kafka_topic_name(tail->topic));
    if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET)
        return WEIR_TAIL_CUT;
    if (weir_kafka_hopeless(message->err))
        return WEIR_TAIL_REFUSED;
    weir_log(WEIR_LOG_WARNING, "%s", error->message);
    return WEIR_TAIL_QUIET;
}

weir_tail_news weir_tail_read(weir_tail *tail, int timeout_ms, weir_error *error)
{
    drop_letter(tail);
    if (tail->unnudged > NUDGE_BYTES) {
        rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
        rd_kafka_topic_partition_list_add(list, rd_kafka_topic_name(tail->topic), tail->partition);
        weir_kafka_nudge(tail->consumer, list);
        tail->unnudged = 0;
    }
    const rd_kafka_message_t *message = tail->message =
        rd_kafka_consume(tail->topic, tail->partition, timeout_ms);
    if (!message)
        return WEIR_TAIL_QUIET;
    if (message->err)
        return take_error(tail, error);
    tail->next = message->offset + 1;
    tail->unnudged += message->len;
    if (!message->payload)
        return WEIR_TAIL_QUIET;
    if (weir_letter_open((weir_text){message->payload, message->len}, &tail->letter, error))
        return WEIR_TAIL_LETTER;
    weir_tail_refuse(tail, error);
    return WEIR_TAIL_REFUSED;
}
