/*
 * Topics as a source of messages. Events with -G are read as a member of that group. Otherwise,
 * as for the labels of events that come from elsewhere, every partition is read and nothing is
 * committed.
 */
#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/frame.h"
#include "io_kafka/member.h"

#include <stdlib.h>

#define BATCH_MESSAGES 1024
#define BATCH_BYTES ((size_t)1 << 20)
#define LONGEST_WAIT (WEIR_PATIENCE_MS * WEIR_MILLISECOND)
#define PREVIEW_MESSAGES 200 /* of each partition */
#define HEADER_OVERHEAD 10   /* the lengths of its name and value */

typedef struct {
    weir_kafka_part part;
    weir_source source;
    weir_inbox inbox;
    weir_member member;
    bool grouped;
    bool stops_at_end;
    weir_buffer name;

    weir_messages batch;
    weir_message items[BATCH_MESSAGES];
    weir_partition *origins[BATCH_MESSAGES];
    size_t held; /* the batch's count, which the engine may lower */
    bool busy;   /* the last batch left more to read */

    weir_time down_since; /* when every broker was found down, or 0 */
    weir_time checked_at;
    weir_time surveyed_at;
} kafka_source;

static kafka_source *self_of(weir_source *source)
{
    return (kafka_source *)((char *)source - offsetof(kafka_source, source));
}

static void on_rebalance(rd_kafka_t *consumer, rd_kafka_resp_err_t change,
                         rd_kafka_topic_partition_list_t *partitions, void *opaque)
{
    (void)consumer;
    weir_member_rebalance(&((kafka_source *)opaque)->member, change, partitions);
}

static void on_error(rd_kafka_t *consumer, int code, const char *reason, void *opaque)
{
    (void)consumer;
    (void)reason;
    kafka_source *self = opaque;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !self->down_since)
        self->down_since = weir_steady_clock();
}

static void set_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_error_cb(conf, on_error);
}

static void release_batch(kafka_source *self)
{
    for (size_t i = 0; i < self->held; i++)
        rd_kafka_message_destroy(self->items[i].handle);
    self->held = self->batch.count = 0;
    self->batch.bytes.size = 0;
}

/* Reads every partition: those that it was reading from their positions, and new ones whole. */
static void read_everything(weir_inbox *inbox)
{
    rd_kafka_topic_partition_list_t *list = weir_inbox_everything(inbox);
    for (const weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++)
        rd_kafka_topic_partition_list_set_offset(list, p->input->name, p->number, p->position);
    if ((size_t)list->cnt != inbox->count)
        weir_inbox_assign(inbox, list);
    rd_kafka_topic_partition_list_destroy(list);
}

/* A service waits out an outage, however long. A job with -e gives up. */
static bool check_brokers(kafka_source *self, weir_error *error)
{
    weir_kafka *kafka = self->part.kafka;
    weir_time now = weir_steady_clock();
    if (now - self->checked_at < WEIR_SECOND / 2)
        return true;
    self->checked_at = now;
    if (self->down_since && weir_kafka_reach(kafka, 200, error)) {
        if (kafka->troubled)
            weir_log(WEIR_LOG_INFO, "Kafka at %s answers again", kafka->brokers);
        self->down_since = 0;
        if (self->member.troubled_since)
            self->member.troubled_since = now; /* the outage is not held against its commits */
    }
    kafka->troubled = self->down_since || self->member.troubled_since;
    kafka->lag = weir_inbox_lag(&self->inbox);
    if (self->down_since)
        return !kafka->settings.stop_at_end || now - self->down_since < 30 * WEIR_SECOND;
    if (!self->grouped && now - self->surveyed_at > 30 * WEIR_SECOND) {
        self->surveyed_at = now;
        if (!weir_inbox_survey(&self->inbox, error))
            read_everything(&self->inbox);
    }
    return true;
}

static bool tend(kafka_source *self, weir_error *error)
{
    rd_kafka_message_t *message;
    while (!self->inbox.failure && (message = rd_kafka_consumer_poll(self->inbox.consumer, 0))) {
        weir_inbox_trouble(&self->inbox, message); /* records come by their partitions' queues */
        rd_kafka_message_destroy(message);
    }
    if (self->inbox.failure) {
        *error = self->inbox.error;
        return false;
    }
    return check_brokers(self, error) &&
           (!self->grouped || weir_member_tend(&self->member, self->busy, error));
}

static size_t overhead_of(rd_kafka_message_t *message)
{
    size_t overhead = message->key_len + weir_frame_of(message).size;
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(message, &headers))
        return overhead;
    const char *name;
    const void *value;
    size_t size;
    for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++)
        overhead += HEADER_OVERHEAD + strlen(name) + size;
    return overhead;
}

static void gather(kafka_source *self)
{
    if (self->grouped && !self->member.reading)
        return;
    weir_messages *batch = &self->batch;
    weir_inbox_collect(&self->inbox);
    if (self->grouped && !weir_member_claim(&self->member))
        return;
    weir_partition *partition;
    rd_kafka_message_t *message;
    while (batch->count < BATCH_MESSAGES && batch->bytes.size < BATCH_BYTES &&
           (message = weir_inbox_take(&self->inbox, &partition))) {
        weir_text value = weir_unframed(message);
        self->origins[batch->count] = partition;
        self->items[batch->count++] = (weir_message){
            .start = batch->bytes.size,
            .size = value.size,
            .overhead = partition->input->is_label ? 0 : overhead_of(message),
            .tombstone = !message->payload,
            .is_label = partition->input->is_label,
            .topic = partition->input->name,
            .partition = partition->number,
            .offset = message->offset,
            .handle = message,
        };
        weir_buffer_add(&batch->bytes, value);
    }
    self->held = batch->count;
    /* Positions also move past what is no record, such as the marker that ends a transaction. */
    if (batch->count == 0)
        self->member.dirty |= weir_inbox_settle(&self->inbox);
}

static bool has_ended(kafka_source *self)
{
    if (!self->stops_at_end || self->batch.count)
        return false;
    return self->grouped ? weir_member_all_read(&self->member)
                         : weir_inbox_watermark(&self->inbox) == WEIR_END_OF_TIME;
}

static weir_messages *source_poll(weir_source *source, weir_error *error)
{
    kafka_source *self = self_of(source);
    weir_messages *batch = &self->batch;
    release_batch(self);
    if (!tend(self, error))
        return NULL;
    gather(self);
    batch->ended = has_ended(self);
    if (batch->count == 0 && !batch->ended) {
        weir_time leisure = self->grouped ? weir_member_leisure(&self->member) : LONGEST_WAIT;
        weir_inbox_wait(&self->inbox, leisure < LONGEST_WAIT ? leisure : LONGEST_WAIT);
        gather(self);
    }
    weir_time watermark = weir_inbox_watermark(&self->inbox);
    self->busy = watermark != WEIR_END_OF_TIME;
    batch->watermark = self->grouped && !self->member.reading ? WEIR_NO_TIME : watermark;
    return batch;
}

static bool source_done(weir_source *source, size_t count, bool last, weir_error *error)
{
    kafka_source *self = self_of(source);
    if (count)
        weir_inbox_settle(&self->inbox);
    for (size_t i = self->held; i-- > count;)
        self->origins[i]->position = self->items[i].offset;
    self->member.dirty |= count > 0;
    self->member.handled += count;
    return !last || !self->grouped || weir_member_finish(&self->member, error);
}

static void source_close(weir_source *source)
{
    kafka_source *self = self_of(source);
    release_batch(self);
    weir_member_leave(&self->member);
    weir_inbox_close(&self->inbox);
    self->part.kafka->member = NULL;
    weir_buffer_free(&self->batch.bytes);
    weir_buffer_free(&self->name);
    free(self);
}

static const weir_source_calls calls = {
    .poll = source_poll,
    .done = source_done,
    .close = source_close,
};

static kafka_source *open_source(weir_kafka *kafka, const char *topic, weir_error *error)
{
    kafka_source *self = weir_alloc(1, sizeof *self);
    self->part.kafka = kafka;
    self->batch.items = self->items;
    self->surveyed_at = weir_steady_clock();
    weir_buffer_reserve(&self->batch.bytes, BATCH_BYTES);
    weir_buffer_printf(&self->name, "kafka:%s", topic);
    self->source =
        (weir_source){.calls = &calls, .name = weir_buffer_string(&self->name), .live = true};
    weir_role role = {
        .type = RD_KAFKA_CONSUMER,
        /* librdkafka wants a group's name even from a consumer that never joins it. */
        .fixed = WEIR_PROPERTIES({"group.id", kafka->group ? kafka->group : "weir"}),
        .opaque = self,
        .prepare = set_callbacks,
    };
    if (weir_inbox_open(&self->inbox, kafka, role, error))
        return self;
    source_close(&self->source);
    return NULL;
}

weir_source *weir_kafka_source(weir_kafka *kafka, weir_error *error)
{
    const weir_kafka_settings *settings = &kafka->settings;
    weir_kafka_names topics = settings->events.count ? settings->events : settings->labels;
    kafka_source *self = open_source(kafka, topics.items[0], error);
    if (!self)
        return NULL;
    self->stops_at_end = settings->stop_at_end;
    self->grouped = weir_kafka_is_group(kafka);
    if (!self->grouped) {
        read_everything(&self->inbox);
    } else if (weir_member_join(&self->member, &self->source, &self->inbox, error)) {
        kafka->member = &self->member;
    } else {
        source_close(&self->source);
        return NULL;
    }
    return &self->source;
}

weir_source *weir_kafka_preview(weir_kafka *kafka, const char *topic, weir_error *error)
{
    kafka_source *self = open_source(kafka, topic, error);
    if (!self)
        return NULL;
    self->stops_at_end = true;
    rd_kafka_topic_partition_list_t *list = weir_inbox_everything(&self->inbox);
    for (int i = list->cnt; i-- > 0;)
        if (strcmp(list->elems[i].topic, topic) == 0)
            list->elems[i].offset = RD_KAFKA_OFFSET_TAIL(PREVIEW_MESSAGES);
        else
            rd_kafka_topic_partition_list_del_by_idx(list, i);
    weir_inbox_assign(&self->inbox, list);
    rd_kafka_topic_partition_list_destroy(list);
    return &self->source;
}

bool weir_kafka_is_group(const weir_kafka *kafka)
{
    return kafka->group && kafka->settings.events.count;
}
