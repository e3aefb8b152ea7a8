#include "io_kafka/inbox.h"

#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/frame.h"
#include "io_kafka/topic.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SLACK WEIR_SECOND          /* of event time, by which the merge may run ahead */
#define PATIENCE (5 * WEIR_SECOND) /* with a partition that is behind and sends nothing */
#define DENSE (60 * WEIR_SECOND)
#define LONGEST_STRIDE 15
#define NUDGE_EVERY 4096 /* messages */
#define NUDGE_GAP (WEIR_SECOND / 50)

static const weir_property defaults[] = {
    {"auto.offset.reset", "earliest"},
    /* A full queue is left out of a fetch, and must last until that fetch has waited its time. */
    {"queued.min.messages", "8000"},
    {"queued.max.messages.kbytes", "8192"},
    {"fetch.wait.max.ms", "50"},
    {"fetch.queue.backoff.ms", "5"},
    {"fetch.error.backoff.ms", "100"},
    {"topic.metadata.refresh.interval.ms", "30000"},
    {NULL, NULL},
};

static void ring_on_arrival(weir_inbox *inbox, rd_kafka_queue_t *queue)
{
    const uint64_t one = 1;
    rd_kafka_queue_io_event_enable(queue, inbox->doorbell, &one, sizeof one);
}

static const weir_subscription *input_named(const weir_inbox *inbox, const char *name)
{
    for (size_t i = 0; i < inbox->input_count; i++)
        if (strcmp(inbox->inputs[i].name, name) == 0)
            return &inbox->inputs[i];
    return NULL;
}

static void add_inputs(weir_inbox *inbox, weir_kafka_names names, bool is_label)
{
    for (size_t i = 0; i < names.count; i++)
        inbox->inputs[inbox->input_count++] = (weir_subscription){names.items[i], is_label, 0};
}

rd_kafka_resp_err_t weir_inbox_survey(weir_inbox *inbox, weir_error *error)
{
    for (size_t i = 0; i < inbox->input_count; i++) {
        weir_subscription *input = &inbox->inputs[i];
        int32_t count;
        rd_kafka_resp_err_t code = weir_topic_partitions(inbox->kafka, input->name, &count);
        if (code) {
            weir_kafka_fail(error, code, "cannot read kafka:%s at %s", input->name,
                            inbox->kafka->brokers);
            return code;
        }
        input->partitions = count;
    }
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool weir_inbox_open(weir_inbox *inbox, weir_kafka *kafka, weir_role role, weir_error *error)
{
    const weir_kafka_settings *settings = &kafka->settings;
    *inbox = (weir_inbox){
        .kafka = kafka,
        .inputs =
            weir_alloc(settings->events.count + settings->labels.count, sizeof(weir_subscription)),
        .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    if (inbox->doorbell < 0)
        return weir_fail(error, WEIR_IO_FAILED, "cannot wait for Kafka: %s", strerror(errno));
    add_inputs(inbox, settings->events, false);
    add_inputs(inbox, settings->labels, true);
    if (weir_inbox_survey(inbox, error))
        return false;

    role.defaults = defaults;
    if (!(inbox->consumer = weir_kafka_client(kafka, &role, error)))
        return false;
    rd_kafka_poll_set_consumer(inbox->consumer);
    rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(inbox->consumer);
    ring_on_arrival(inbox, queue);
    rd_kafka_queue_destroy(queue);
    return true;
}

static void drop_partitions(weir_inbox *inbox)
{
    for (size_t i = 0; i < inbox->count; i++) {
        weir_partition *partition = &inbox->partitions[i];
        for (size_t j = 0; j < partition->waiting; j++)
            rd_kafka_message_destroy(partition->ahead[j]);
        rd_kafka_queue_io_event_enable(partition->queue, -1, NULL, 0);
        rd_kafka_queue_destroy(partition->queue);
        json_decref(partition->budget);
    }
    free(inbox->partitions);
    inbox->partitions = NULL;
    inbox->count = 0;
}

void weir_inbox_leave(weir_inbox *inbox)
{
    drop_partitions(inbox);
    /* Saying goodbye to brokers that are gone would only wait. */
    if (inbox->consumer && !inbox->left && !inbox->kafka->troubled)
        rd_kafka_consumer_close(inbox->consumer);
    inbox->left = true;
}

void weir_inbox_close(weir_inbox *inbox)
{
    weir_inbox_leave(inbox);
    if (inbox->consumer)
        rd_kafka_destroy_flags(inbox->consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    if (inbox->doorbell >= 0)
        close(inbox->doorbell);
    free(inbox->inputs);
}

rd_kafka_topic_partition_list_t *weir_inbox_everything(const weir_inbox *inbox)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(8);
    for (size_t i = 0; i < inbox->input_count; i++)
        for (int32_t number = 0; number < inbox->inputs[i].partitions; number++)
            rd_kafka_topic_partition_list_add(list, inbox->inputs[i].name, number)->offset =
                RD_KAFKA_OFFSET_BEGINNING;
    return list;
}

void weir_inbox_unassign(weir_inbox *inbox)
{
    drop_partitions(inbox);
    rd_kafka_assign(inbox->consumer, NULL);
}

void weir_inbox_assign(weir_inbox *inbox, const rd_kafka_topic_partition_list_t *list)
{
    drop_partitions(inbox);
    inbox->count = (size_t)list->cnt;
    inbox->partitions = weir_alloc(inbox->count, sizeof *inbox->partitions);
    for (size_t i = 0; i < inbox->count; i++) {
        const rd_kafka_topic_partition_t *item = &list->elems[i];
        rd_kafka_queue_t *queue =
            weir_must(rd_kafka_queue_get_partition(inbox->consumer, item->topic, item->partition));
        rd_kafka_queue_forward(queue, NULL); /* before fetching starts, or some would go astray */
        ring_on_arrival(inbox, queue);
        inbox->partitions[i] = (weir_partition){
            .input = input_named(inbox, item->topic),
            .number = item->partition,
            .position = item->offset,
            .fetched = item->offset,
            .queue = queue,
            .time = WEIR_NO_TIME,
            .latest = WEIR_NO_TIME,
        };
    }
    rd_kafka_resp_err_t code = rd_kafka_assign(inbox->consumer, list);
    if (code) {
        inbox->failure = code;
        weir_kafka_fail(&inbox->error, code, "cannot read from %s", inbox->kafka->brokers);
    }
}

void weir_inbox_trouble(weir_inbox *inbox, const rd_kafka_message_t *message)
{
    /* librdkafka looks for the group's coordinator even for a consumer that never joins. */
    if (message->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED && !inbox->kafka->member)
        return;
    if (!weir_kafka_hopeless(message->err) && message->err != RD_KAFKA_RESP_ERR__FATAL) {
        weir_log(WEIR_LOG_WARNING, "Kafka: %s", rd_kafka_message_errstr(message));
        return;
    }
    inbox->failure = message->err;
    weir_kafka_fail(&inbox->error, message->err, "cannot read %s%s (%s)",
                    message->rkt ? "kafka:" : "as the group ",
                    message->rkt          ? rd_kafka_topic_name(message->rkt)
                    : inbox->kafka->group ? inbox->kafka->group
                                          : "weir",
                    rd_kafka_message_errstr(message));
}

/*
 * A record with no time keeps its place among those that have one. Where none has, as in many a
 * label feed, the broker's timestamp says when it became known.
 *
 * Reading a time costs a scan. Where times are dense, a group reads only some: its marks keep the
 * join right if a few records come early.
 */
static weir_time time_of(weir_inbox *inbox, weir_partition *partition,
                         const rd_kafka_message_t *message)
{
    const weir_kafka_settings *settings = &inbox->kafka->settings;
    if (!settings->time_of)
        return inbox->turns++;
    if (partition->unread_times > 0) {
        partition->unread_times--;
        return partition->latest;
    }
    weir_time time =
        settings->time_of(settings->context, weir_unframed(message), partition->input->is_label);
    if (time != WEIR_NO_TIME) {
        bool dense = partition->latest != WEIR_NO_TIME && time >= partition->latest - DENSE &&
                     time - DENSE <= partition->latest;
        partition->stride = dense && inbox->kafka->member
                                ? partition->stride + (partition->stride < LONGEST_STRIDE)
                                : 0;
        partition->unread_times = partition->stride;
        partition->latest = time;
    }
    if (partition->latest != WEIR_NO_TIME)
        return partition->latest;
    int64_t stamp = rd_kafka_message_timestamp(message, NULL);
    return stamp > 0 && stamp < WEIR_END_OF_TIME / WEIR_SECOND ? stamp * WEIR_MILLISECOND : 0;
}

static void refill(weir_inbox *inbox, weir_partition *partition)
{
    rd_kafka_message_t *message;
    while (partition->waiting < WEIR_LOOKAHEAD &&
           (message = rd_kafka_consume_queue(partition->queue, 0))) {
        if (!message->err) {
            partition->times[partition->waiting] = time_of(inbox, partition, message);
            partition->ahead[partition->waiting++] = message;
            partition->fetched = message->offset + 1;
            partition->at_end = false;
            partition->awaited = 0;
            continue;
        }
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            partition->fetched = message->offset;
            partition->at_end = true;
        } else {
            weir_inbox_trouble(inbox, message);
        }
        rd_kafka_message_destroy(message);
    }
    for (size_t i = 0; i < partition->waiting; i++)
        if (i == 0 || partition->times[i] < partition->time)
            partition->time = partition->times[i];
}

/* As of the last fetch; negative before the first. */
static int64_t end_of(const weir_inbox *inbox, const weir_partition *partition)
{
    int64_t low;
    int64_t high = -1;
    rd_kafka_get_watermark_offsets(inbox->consumer, partition->input->name, partition->number, &low,
                                   &high);
    return high;
}

/* The word that a partition has ended comes one fetch after its last record; this is sooner. */
static void check_end(const weir_inbox *inbox, weir_partition *partition)
{
    if (!partition->waiting && !partition->at_end && partition->time != WEIR_NO_TIME)
        partition->at_end = partition->fetched == end_of(inbox, partition);
}

static void nudge(weir_inbox *inbox)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)inbox->count);
    for (const weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++)
        if (!p->at_end && p->time != WEIR_NO_TIME)
            rd_kafka_topic_partition_list_add(list, p->input->name, p->number);
    weir_kafka_nudge(inbox->consumer, list);
    inbox->taken = 0;
    inbox->nudged = weir_steady_clock();
}

void weir_inbox_collect(weir_inbox *inbox)
{
    bool starved = false;
    for (weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        refill(inbox, p);
        check_end(inbox, p);
        starved |= !p->waiting && !p->at_end;
    }
    if (inbox->taken >= NUDGE_EVERY ||
        (starved && inbox->taken && weir_steady_clock() - inbox->nudged >= NUDGE_GAP))
        nudge(inbox);
}

/* Whether a partition that has nothing fetched may yet bring something older than `time`. */
static bool is_awaited(weir_partition *partition, weir_time time)
{
    if (partition->waiting || partition->at_end || partition->time >= time - SLACK)
        return false;
    weir_time now = weir_steady_clock();
    if (!partition->awaited)
        partition->awaited = now;
    return now - partition->awaited < PATIENCE;
}

rd_kafka_message_t *weir_inbox_take(weir_inbox *inbox, weir_partition **from)
{
    weir_partition *const end = inbox->partitions + inbox->count;
    weir_partition *oldest = NULL;
    bool starved = false;
    for (weir_partition *p = inbox->partitions; p < end; p++) {
        if (!p->waiting)
            starved |= !p->at_end;
        else if (!oldest || p->time < oldest->time)
            oldest = p;
    }
    if (!oldest)
        return NULL;
    if (starved && inbox->kafka->settings.time_of) {
        bool awaited = false;
        for (weir_partition *p = inbox->partitions; p < end; p++)
            awaited |= is_awaited(p, oldest->time);
        if (awaited)
            return NULL;
    }

    rd_kafka_message_t *message = oldest->ahead[0];
    oldest->waiting--;
    for (size_t i = 0; i < oldest->waiting; i++) {
        oldest->ahead[i] = oldest->ahead[i + 1];
        oldest->times[i] = oldest->times[i + 1];
    }
    refill(inbox, oldest);
    check_end(inbox, oldest);
    inbox->taken++;
    *from = oldest;
    return message;
}

bool weir_inbox_settle(weir_inbox *inbox)
{
    bool moved = false;
    for (weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        int64_t position = weir_partition_next(p);
        moved |= position != p->position;
        p->position = position;
    }
    return moved;
}

void weir_inbox_wait(weir_inbox *inbox, weir_time longest)
{
    struct pollfd doorbell = {.fd = inbox->doorbell, .events = POLLIN};
    eventfd_t rings;
    if (poll(&doorbell, 1, (int)((longest + WEIR_MILLISECOND - 1) / WEIR_MILLISECOND)) > 0)
        eventfd_read(inbox->doorbell, &rings);
}

weir_time weir_partition_mark(const weir_partition *partition)
{
    if (!partition->waiting && partition->at_end)
        return WEIR_END_OF_TIME;
    if (partition->latest == WEIR_NO_TIME)
        return WEIR_NO_TIME;
    return partition->time < partition->latest ? partition->time : partition->latest;
}

weir_time weir_inbox_watermark(const weir_inbox *inbox)
{
    weir_time least = WEIR_END_OF_TIME;
    for (size_t i = 0; i < inbox->count; i++) {
        weir_time mark = weir_partition_mark(&inbox->partitions[i]);
        least = mark < least ? mark : least;
    }
    return least;
}

weir_time weir_inbox_time(const weir_inbox *inbox)
{
    weir_time least = WEIR_NO_TIME;
    for (const weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++)
        if (p->waiting && p->latest != WEIR_NO_TIME && (least == WEIR_NO_TIME || p->time < least))
            least = p->time;
    return least;
}

int64_t weir_inbox_lag(const weir_inbox *inbox)
{
    int64_t lag = 0;
    for (const weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        int64_t end = end_of(inbox, p);
        if (p->position >= 0 && end > p->position)
            lag += end - p->position;
    }
    return lag;
}
