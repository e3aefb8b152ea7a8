/*
 * A producer, and its transaction if it has an id. One thread at a time may use it.
 *
 * Its first failure sticks: nothing more is sent until it is stopped and started again. That one
 * path serves a lost connection, an abort, a fence and a commit of unknown outcome alike, since a
 * new producer with the same id settles whatever its predecessor left open.
 *
 * Brokers refuse a transaction until they have finished the last one. librdkafka then waits a fixed
 * 20 ms if it began with records, but only retry.backoff.ms if with offsets. So a small transaction
 * holds its records until it commits, and sends its offsets first.
 */
#pragma once

#include "io_kafka/client.h"

typedef struct weir_courier weir_courier;

typedef struct {
    const char *topic; /* outlives the courier */
    int32_t partition; /* or RD_KAFKA_PARTITION_UA, to go by the key */
    weir_text key;     /* `data` is NULL if there is none */
    weir_text value;   /* likewise */
    const rd_kafka_headers_t *headers;
} weir_parcel;

weir_courier *weir_courier_new(weir_kafka *kafka);
void weir_courier_free(weir_courier *courier);

/* Does nothing if it has started. `transactional_id` may be NULL. */
bool weir_courier_start(weir_courier *courier, const char *transactional_id);

/* Drops what was not delivered or committed, and forgets any failure. */
void weir_courier_stop(weir_courier *courier);

/* Copies the parcel, and holds or sends it. Waits while the queue is full. */
bool weir_courier_send(weir_courier *courier, const weir_parcel *parcel);

/* Takes the brokers' receipts, without waiting. */
bool weir_courier_tend(weir_courier *courier);

/* Tends it, and says whether it has failed or has waited seconds for any receipt. */
bool weir_courier_is_stuck(weir_courier *courier);

/* Waits until the brokers have all that was sent. */
bool weir_courier_flush(weir_courier *courier);

/* Any thread: makes the present and every later wait for the brokers fail. */
void weir_courier_abandon(weir_courier *courier);

/* Commits the transaction, with the offsets of a member of a group. */
bool weir_courier_commit(weir_courier *courier, const rd_kafka_topic_partition_list_t *offsets,
                         const rd_kafka_consumer_group_metadata_t *membership);

/* After a call returned false: fills `error`, and returns the code, which is never "no error". */
rd_kafka_resp_err_t weir_courier_failure(const weir_courier *courier, weir_error *error);
