#include "io_kafka/courier.h"

#include "base/memory.h"
#include "io_kafka/tray.h"

#include <stdio.h>
#include <stdlib.h>

#define COMMIT_PATIENCE_MS 10000
#define LEAST_QUEUE_KBYTES "65536"

typedef struct {
    const char *name;
    rd_kafka_topic_t *handle;
} route;

struct weir_courier {
    weir_kafka_part part;
    rd_kafka_t *producer;
    bool transactional;
    bool in_transaction;
    weir_tray held; /* until the transaction begins */
    route *routes;
    size_t route_count;
    size_t route_capacity;
    unsigned sent;
    size_t awaited;          /* receipts */
    weir_time awaited_since; /* or 0 if one has come since that was asked */
    atomic_bool abandoned;
    rd_kafka_resp_err_t failure;
    weir_error error;
};

weir_courier *weir_courier_new(weir_kafka *kafka)
{
    weir_courier *courier = weir_alloc(1, sizeof *courier);
    courier->part.kafka = kafka;
    return courier;
}

void weir_courier_free(weir_courier *courier)
{
    weir_courier_stop(courier);
    weir_tray_free(&courier->held);
    free(courier->routes);
    free(courier);
}

static bool fail_to_write(weir_courier *courier, rd_kafka_resp_err_t code, const char *topic)
{
    if (courier->failure)
        return false;
    courier->failure = code;
    return weir_kafka_fail(&courier->error, code, "cannot write kafka:%s at %s", topic,
                           courier->part.kafka->brokers);
}

/* Takes the outcome of a call about the transaction. A failed delivery is the truer cause. */
static bool succeeded(weir_courier *courier, rd_kafka_error_t *outcome, const char *action)
{
    if (!outcome)
        return true;
    rd_kafka_poll(courier->producer, 0);
    rd_kafka_resp_err_t code = rd_kafka_error_code(outcome);
    if (!courier->failure ||
        (weir_kafka_hopeless(code) && !weir_kafka_hopeless(courier->failure))) {
        courier->failure = code;
        weir_kafka_fail(&courier->error, code, "cannot %s at %s (%s)", action,
                        courier->part.kafka->brokers, rd_kafka_error_string(outcome));
    }
    rd_kafka_error_destroy(outcome);
    return false;
}

static void on_receipt(rd_kafka_t *producer, const rd_kafka_message_t *message, void *opaque)
{
    (void)producer;
    weir_courier *courier = opaque;
    courier->awaited--;
    courier->awaited_since = 0;
    if (message->err)
        fail_to_write(courier, message->err, rd_kafka_topic_name(message->rkt));
}

static void set_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_dr_msg_cb(conf, on_receipt);
}

bool weir_courier_start(weir_courier *courier, const char *transactional_id)
{
    if (courier->producer || courier->failure)
        return !courier->failure;
    char batch_size[24];
    snprintf(batch_size, sizeof batch_size, "%zu", courier->part.kafka->batch_size);
    /* A record that is larger than the whole queue would wait for room for ever. */
    const char *kbytes = weir_kafka_property(courier->part.kafka, "queue.buffering.max.kbytes");
    if (!kbytes || strtol(kbytes, NULL, 10) < strtol(LEAST_QUEUE_KBYTES, NULL, 10))
        kbytes = LEAST_QUEUE_KBYTES;
    /* A transaction is flushed when it commits, so until then its batches may as well fill. */
    weir_role role = {
        .type = RD_KAFKA_PRODUCER,
        .defaults =
            WEIR_PROPERTIES({"enable.idempotence", "true"}, {"partitioner", "murmur2_random"},
                            {"linger.ms", transactional_id ? "50" : "1"},
                            {"retry.backoff.ms", transactional_id ? "2" : "10"},
                            {"queue.buffering.max.messages", "50000"},
                            {transactional_id ? "transaction.timeout.ms" : "message.timeout.ms",
                             transactional_id ? "10000" : "60000"}),
        .fixed = WEIR_PROPERTIES({"message.max.bytes", "1000000000"}, {"batch.size", batch_size},
                                 {"queue.buffering.max.kbytes", kbytes},
                                 {"transactional.id", transactional_id}),
        .opaque = courier,
        .prepare = set_callbacks,
    };
    courier->producer = weir_kafka_client(courier->part.kafka, &role, &courier->error);
    if (!courier->producer) {
        courier->failure = RD_KAFKA_RESP_ERR__INVALID_ARG;
        return false;
    }
    courier->transactional = transactional_id != NULL;
    return !transactional_id ||
           succeeded(courier, rd_kafka_init_transactions(courier->producer, WEIR_KAFKA_PATIENCE_MS),
                     "start transactions") ||
           weir_fail_in(&courier->error, "%s", transactional_id);
}

void weir_courier_stop(weir_courier *courier)
{
    if (courier->producer) {
        rd_kafka_purge(courier->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(courier->producer, 0);
        /* Readers wait behind an open transaction. If this fails, its timeout ends it. */
        if (courier->in_transaction)
            rd_kafka_error_destroy(rd_kafka_abort_transaction(courier->producer, 1000));
        for (size_t i = 0; i < courier->route_count; i++)
            rd_kafka_topic_destroy(courier->routes[i].handle);
        rd_kafka_destroy(courier->producer);
    }
    weir_tray_clear(&courier->held);
    courier->producer = NULL;
    courier->route_count = courier->awaited = 0;
    courier->in_transaction = false;
    courier->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_topic_t *route_to(weir_courier *courier, const char *topic)
{
    for (size_t i = 0; i < courier->route_count; i++)
        if (courier->routes[i].name == topic)
            return courier->routes[i].handle;
    courier->routes = weir_grow(courier->routes, &courier->route_capacity, courier->route_count + 1,
                                sizeof *courier->routes);
    route added = {topic, weir_must(rd_kafka_topic_new(courier->producer, topic, NULL))};
    courier->routes[courier->route_count++] = added;
    return added.handle;
}

static bool begin(weir_courier *courier)
{
    if (courier->failure)
        return false;
    if (!courier->transactional || courier->in_transaction)
        return true;
    return courier->in_transaction = succeeded(
               courier, rd_kafka_begin_transaction(courier->producer), "begin a transaction");
}

static rd_kafka_resp_err_t produce(weir_courier *courier, const weir_parcel *parcel)
{
    rd_kafka_headers_t *headers = parcel->headers ? rd_kafka_headers_copy(parcel->headers) : NULL;
    rd_kafka_resp_err_t code = rd_kafka_producev(
        courier->producer, RD_KAFKA_V_RKT(route_to(courier, parcel->topic)),
        RD_KAFKA_V_PARTITION(parcel->partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(parcel->key.data, parcel->key.size),
        RD_KAFKA_V_VALUE((void *)parcel->value.data, parcel->value.size),
        RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
    if (code && headers)
        rd_kafka_headers_destroy(headers);
    return code;
}

void weir_courier_abandon(weir_courier *courier)
{
    courier->abandoned = true;
}

static bool may_wait(weir_courier *courier)
{
    if (courier->abandoned && !courier->failure) {
        courier->failure = RD_KAFKA_RESP_ERR__INTR;
        weir_fail(&courier->error, WEIR_IO_FAILED, "gave up waiting for Kafka");
    }
    return !courier->failure;
}

static bool dispatch(weir_courier *courier, const weir_parcel *parcel)
{
    rd_kafka_resp_err_t code;
    while ((code = produce(courier, parcel)) == RD_KAFKA_RESP_ERR__QUEUE_FULL && may_wait(courier))
        rd_kafka_poll(courier->producer, 100);
    if (!code && courier->awaited++ == 0)
        courier->awaited_since = weir_steady_clock();
    if (code || ++courier->sent % 1024 == 0)
        rd_kafka_poll(courier->producer, 0);
    return code ? fail_to_write(courier, code, parcel->topic) : !courier->failure;
}

static bool dispatch_held(weir_courier *courier)
{
    for (size_t i = 0; i < courier->held.count && !courier->failure; i++)
        dispatch(courier, &courier->held.parcels[i]);
    weir_tray_clear(&courier->held);
    return !courier->failure;
}

bool weir_courier_send(weir_courier *courier, const weir_parcel *parcel)
{
    if (courier->transactional && !courier->in_transaction && weir_tray_add(&courier->held, parcel))
        return !courier->failure;
    return begin(courier) && dispatch_held(courier) && dispatch(courier, parcel);
}

bool weir_courier_tend(weir_courier *courier)
{
    if (courier->producer)
        rd_kafka_poll(courier->producer, 0);
    return !courier->failure;
}

bool weir_courier_is_stuck(weir_courier *courier)
{
    if (!weir_courier_tend(courier))
        return true;
    weir_time now = weir_steady_clock();
    if (!courier->awaited_since)
        courier->awaited_since = now;
    return courier->awaited &&
           now - courier->awaited_since > WEIR_KAFKA_PATIENCE_MS * WEIR_MILLISECOND;
}

bool weir_courier_flush(weir_courier *courier)
{
    while (courier->producer && may_wait(courier) && rd_kafka_flush(courier->producer, 100))
        continue;
    return !courier->failure;
}

bool weir_courier_commit(weir_courier *courier, const rd_kafka_topic_partition_list_t *offsets,
                         const rd_kafka_consumer_group_metadata_t *membership)
{
    rd_kafka_t *producer = courier->producer;
    if (!begin(courier) ||
        !succeeded(
            courier,
            rd_kafka_send_offsets_to_transaction(producer, offsets, membership, COMMIT_PATIENCE_MS),
            "add the group's offsets to a transaction") ||
        !dispatch_held(courier) ||
        !succeeded(courier, rd_kafka_commit_transaction(producer, COMMIT_PATIENCE_MS),
                   "commit a transaction"))
        return false;
    courier->in_transaction = false;
    return true;
}

rd_kafka_resp_err_t weir_courier_failure(const weir_courier *courier, weir_error *error)
{
    *error = courier->error;
    return courier->failure;
}
