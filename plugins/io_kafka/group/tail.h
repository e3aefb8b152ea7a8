/* Reads the letters of one partition of an internal topic, outside any group. */
#pragma once

#include "io_kafka/client.h"
#include "io_kafka/group/letter.h"

typedef enum {
    WEIR_TAIL_LETTER,
    WEIR_TAIL_QUIET,  /* nothing came in time, or only a tombstone */
    WEIR_TAIL_END,    /* it has just read all that is committed */
    WEIR_TAIL_CUT,    /* what it was to read next has been deleted */
    WEIR_TAIL_REFUSED /* the error says why */
} weir_tail_news;

typedef struct {
    rd_kafka_t *consumer;
    rd_kafka_topic_t *topic;
    int32_t partition; /* negative until a seek */
    int64_t next;      /* the offset that follows all that it has read */
    size_t unnudged;   /* bytes */

    /* Valid until the next read. */
    rd_kafka_message_t *message;
    weir_letter letter;
} weir_tail;

/* A zeroed tail may be closed, as may one that failed to open. */
bool weir_tail_open(weir_tail *tail, weir_kafka *kafka, const char *topic, weir_error *error);
void weir_tail_close(weir_tail *tail);

void weir_tail_seek(weir_tail *tail, int32_t partition, int64_t offset);

weir_tail_news weir_tail_read(weir_tail *tail, int timeout_ms, weir_error *error);

/* Puts the place of the last letter before the error, and returns false. */
bool weir_tail_refuse(const weir_tail *tail, weir_error *error);
