/*
 * The partitions that this instance reads, merged by event time.
 *
 *   events/0  | 10 14 15 |\
 *   events/1  | 11 12 19 |-> 10 11 12 13 14 15 ...
 *   labels/0  | 13 40    |/
 *
 * Left alone, Kafka would hand over a megabyte of each in turn: an hour of events, then a year of
 * labels. So each partition has a queue of its own, which librdkafka stops filling when it is
 * full, and the oldest head goes first. A partition that is behind but has nothing fetched is
 * waited for; one that has caught up is not, so on a live stream the merge delays nothing.
 */
#pragma once

#include "io_kafka/client.h"

/* A partition's time is the least among this many, so that a wild time cannot block it. */
#define WEIR_LOOKAHEAD 4

typedef struct {
    const char *name;
    bool is_label;
    int32_t partitions;
} weir_subscription;

typedef struct {
    const weir_subscription *input;
    int32_t number;
    int64_t position; /* all before it has been handled; negative until that is known */
    json_t *budget;   /* what it has spent, which commits with its position; or NULL */

    rd_kafka_queue_t *queue;
    rd_kafka_message_t *ahead[WEIR_LOOKAHEAD];
    weir_time times[WEIR_LOOKAHEAD];
    size_t waiting;    /* how many of those there are */
    int64_t fetched;   /* the offset that follows them */
    weir_time time;    /* the least of `times`, or what that last was */
    weir_time latest;  /* of the last record that had a time of its own */
    int stride;        /* records after that one whose times are not read */
    int unread_times;  /* and how many of those are left */
    bool at_end;       /* the broker had no more */
    weir_time awaited; /* since when the merge has waited for it, or 0 */
} weir_partition;

/* The offset of what it will give next. */
static inline int64_t weir_partition_next(const weir_partition *partition)
{
    return partition->waiting ? partition->ahead[0]->offset : partition->fetched;
}

typedef struct {
    weir_kafka *kafka;
    rd_kafka_t *consumer;
    weir_subscription *inputs;
    size_t input_count;
    weir_partition *partitions;
    size_t count;
    int doorbell; /* an eventfd, which rings when a queue fills */
    bool left;
    int64_t turns;
    size_t taken;     /* since the last nudge */
    weir_time nudged; /* when that was */
    rd_kafka_resp_err_t failure;
    weir_error error;
} weir_inbox;

/* Finds the topics, and makes a consumer for `role`. Close it even if this fails. */
bool weir_inbox_open(weir_inbox *inbox, weir_kafka *kafka, weir_role role, weir_error *error);

/* Stops reading, and leaves any group. Closing does this too. */
void weir_inbox_leave(weir_inbox *inbox);
void weir_inbox_close(weir_inbox *inbox);

/* Asks anew how many partitions each topic has. */
rd_kafka_resp_err_t weir_inbox_survey(weir_inbox *inbox, weir_error *error);

/* Every partition of every topic, from the beginning. The caller destroys the list. */
rd_kafka_topic_partition_list_t *weir_inbox_everything(const weir_inbox *inbox);

/* Drops what was fetched, and reads these partitions, in this order, from their offsets. */
void weir_inbox_assign(weir_inbox *inbox, const rd_kafka_topic_partition_list_t *list);
void weir_inbox_unassign(weir_inbox *inbox);

/* Looks into every queue. Comes before a run of calls to weir_inbox_take. */
void weir_inbox_collect(weir_inbox *inbox);

/* The next message, which the caller destroys; NULL if none is ready. */
rd_kafka_message_t *weir_inbox_take(weir_inbox *inbox, weir_partition **from);

/* All that was taken has been handled. Returns true if a position moved. */
bool weir_inbox_settle(weir_inbox *inbox);

void weir_inbox_wait(weir_inbox *inbox, weir_time longest);

/* Notes a consumer's error in `failure`, unless librdkafka will get over it. */
void weir_inbox_trouble(weir_inbox *inbox, const rd_kafka_message_t *message);

/*
 * What the partition has yet to give is no older than this: WEIR_END_OF_TIME if it has caught up,
 * and WEIR_NO_TIME if nothing can be said.
 */
weir_time weir_partition_mark(const weir_partition *partition);

/* The least of the marks. */
weir_time weir_inbox_watermark(const weir_inbox *inbox);

/* The time of the oldest record that waits; WEIR_NO_TIME if none has a time of its own. */
weir_time weir_inbox_time(const weir_inbox *inbox);

int64_t weir_inbox_lag(const weir_inbox *inbox);
