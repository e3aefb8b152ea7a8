#include "io_kafka/client.h"

#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/courier.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <syslog.h>

#define FIRST_WITH_WORKING_SCRAM 0x02060100 /* against Kafka 4 */
#define HEALTH_PATIENCE_MS 900
#define CONSUMER_SLACK_NS 1000000UL

static const weir_property common_defaults[] = {
    {"client.id", "weir"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
    {"session.timeout.ms", "8000"},
    {"heartbeat.interval.ms", "1000"},
    {NULL, NULL},
};

static const weir_property consumer_fixed[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"partition.assignment.strategy", "range"},
    {NULL, NULL},
};

/* Every handle retries every broker, so an outage is logged at widening intervals. */
static void complain(weir_kafka *kafka, const char *message)
{
    const char *past_thread = strstr(message, "]: ");
    message = past_thread ? past_thread + 3 : message;
    weir_time now = weir_steady_clock();

    pthread_mutex_lock(&kafka->lock);
    snprintf(kafka->complaint, sizeof kafka->complaint, "%s", message);
    bool due = now >= kafka->quiet_until;
    if (due) {
        bool same_outage = now < kafka->quiet_until + 60 * WEIR_SECOND;
        kafka->quiet_for = same_outage ? 2 * kafka->quiet_for : 2 * WEIR_SECOND;
        kafka->quiet_until = now + kafka->quiet_for;
    }
    pthread_mutex_unlock(&kafka->lock);
    if (due)
        weir_log(WEIR_LOG_WARNING, "Kafka: %s", message);
}

static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *message)
{
    weir_kafka *kafka = ((weir_kafka_part *)rd_kafka_opaque(client))->kafka;
    /* Notes about a property meant for another role, and errors that come another way if they last.
     */
    static const char *const quiet[] = {"CONFWARN", "ERROR", "FATAL", "GETPID", "TXNERR"};
    for (size_t i = 0; i < WEIR_COUNT(quiet); i++)
        if (level != LOG_DEBUG && strcmp(facility, quiet[i]) == 0)
            return;
    if (level == LOG_DEBUG)
        weir_log(WEIR_LOG_INFO, "Kafka: %s", message);
    else if (strcmp(facility, "FAIL") == 0)
        complain(kafka, message);
    else if (level <= LOG_WARNING)
        weir_log(WEIR_LOG_WARNING, "Kafka: %s", message);
}

/* The user's properties were checked, and one of weir's may be newer than the library. */
static void set_all(rd_kafka_conf_t *conf, const weir_property *properties)
{
    for (; properties && properties->name; properties++)
        rd_kafka_conf_set(conf, properties->name, properties->value, NULL, 0);
}

/*
 * librdkafka before 2.4 rounds each sleep down to a millisecond and spins for the rest, which is
 * half of what an idle weir uses. Its threads inherit this one's timer slack, which lets them
 * oversleep instead. No record waits on a consumer's timers, as it does on a producer's.
 */
static rd_kafka_t *start_threads(rd_kafka_type_t type, rd_kafka_conf_t *conf, char *cause,
                                 size_t size)
{
    if (type == RD_KAFKA_CONSUMER)
        prctl(PR_SET_TIMERSLACK, CONSUMER_SLACK_NS);
    rd_kafka_t *client = rd_kafka_new(type, conf, cause, size);
    prctl(PR_SET_TIMERSLACK, 0UL); /* the default */
    return client;
}

rd_kafka_t *weir_kafka_client(weir_kafka *kafka, const weir_role *role, weir_error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    set_all(conf, common_defaults);
    set_all(conf, role->defaults);
    const char *name;
    json_t *value;
    json_object_foreach(kafka->properties, name, value)
    {
        if (strcmp(name, "group.id") != 0 && strcmp(name, "transactional.id") != 0)
            set_all(conf, WEIR_PROPERTIES({name, json_string_value(value)}));
    }
    set_all(conf, WEIR_PROPERTIES({"bootstrap.servers", kafka->brokers}));
    if (role->type == RD_KAFKA_CONSUMER)
        set_all(conf, consumer_fixed);
    set_all(conf, role->fixed);
    rd_kafka_conf_set_opaque(conf, role->opaque ? role->opaque : kafka);
    rd_kafka_conf_set_log_cb(conf, on_log);
    if (role->prepare)
        role->prepare(conf);

    char cause[512];
    rd_kafka_t *client = start_threads(role->type, conf, cause, sizeof cause);
    if (!client) {
        rd_kafka_conf_destroy(conf);
        weir_fail(error, WEIR_BAD_USAGE, "the Kafka properties do not work: %s", cause);
    }
    return client;
}

static const char *advice_on(const char *complaint)
{
    if (strstr(complaint, "SCRAM") && rd_kafka_version() < FIRST_WITH_WORKING_SCRAM)
        return "; Kafka 4 refuses SCRAM from a librdkafka older than 2.6.1, as this one is, "
               "even with the right password";
    return strstr(complaint, "Disconnected") ? "; check -X security.protocol" : "";
}

bool weir_kafka_reach(weir_kafka *kafka, int timeout_ms, weir_error *error)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(kafka->probe, 0, NULL, &metadata, timeout_ms);
    if (!code) {
        rd_kafka_metadata_destroy(metadata);
        return true;
    }
    pthread_mutex_lock(&kafka->lock);
    const char *cause = *kafka->complaint ? kafka->complaint : "no answer";
    weir_fail(error, WEIR_IO_FAILED, "%s %s: %s%s",
              strstr(cause, "SASL authentication") ? "the credentials were refused by Kafka at"
                                                   : "cannot reach Kafka at",
              kafka->brokers, cause, advice_on(cause));
    pthread_mutex_unlock(&kafka->lock);
    return false;
}

static const char *cause_of(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
        return "the topic does not exist";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        return "this user is not authorized for the topic";
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
        return "this user is not authorized for the group";
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return "this user is not authorized for the transactional id; allow it, or use "
               "--delivery at-least-once";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
        return "a record is larger than the topic takes; set -X message.max.bytes to its limit";
    default:
        return rd_kafka_err2str(code);
    }
}

bool weir_kafka_fail(weir_error *error, rd_kafka_resp_err_t code, const char *format, ...)
{
    char context[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return weir_fail(error, WEIR_IO_FAILED, "%s: %s", context, cause_of(code));
}

bool weir_kafka_hopeless(rd_kafka_resp_err_t code)
{
    static const rd_kafka_resp_err_t codes[] = {
        RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
        RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
        RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
        RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
        RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
        RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC,
        RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE,
        RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE,
        RD_KAFKA_RESP_ERR_INVALID_RECORD,
        RD_KAFKA_RESP_ERR_INVALID_MSG,
        RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP,
        RD_KAFKA_RESP_ERR_INVALID_GROUP_ID,
        RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT,
        RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT,
        RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL,
        RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID,
        RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE,
        RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET,
        RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE,
        RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED,
        RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
        RD_KAFKA_RESP_ERR__INVALID_ARG,
    };
    for (size_t i = 0; i < WEIR_COUNT(codes); i++)
        if (code == codes[i])
            return true;
    return false;
}

void weir_kafka_nudge(rd_kafka_t *consumer, rd_kafka_topic_partition_list_t *partitions)
{
    for (int i = 0; i < partitions->cnt; i++)
        partitions->elems[i].offset = RD_KAFKA_OFFSET_END;
    if (partitions->cnt)
        rd_kafka_offsets_for_times(consumer, partitions, 0); /* without waiting for the answer */
    rd_kafka_topic_partition_list_destroy(partitions);
}

int64_t weir_kafka_token(void)
{
    return (int64_t)arc4random() << 31 | arc4random() >> 1 | 1;
}

static bool connect_to_brokers(weir_kafka *kafka, weir_error *error)
{
    const weir_kafka_settings *settings = &kafka->settings;
    if (!weir_kafka_read_properties(kafka, error))
        return false;
    kafka->brokers =
        settings->brokers ? settings->brokers : weir_kafka_property(kafka, "bootstrap.servers");
    if (!kafka->brokers || !*kafka->brokers)
        return weir_fail(error, WEIR_BAD_USAGE, "Kafka needs a broker: give -b HOST:PORT");
    kafka->group = settings->group ? settings->group : weir_kafka_property(kafka, "group.id");
    if (kafka->group && !*kafka->group)
        return weir_fail(error, WEIR_BAD_USAGE, "-G needs a name");

    if (!kafka->group && settings->events.count && (settings->outputs.count || settings->remembers))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "give -G NAME: a consumer group keeps the place in kafka:%s, and without "
                         "one a restart would decide every event again",
                         settings->events.items[0]);

    weir_role role = {
        .type = RD_KAFKA_CONSUMER,
        .fixed = WEIR_PROPERTIES({"isolation.level", "read_uncommitted"},
                                 {"allow.auto.create.topics", "false"}, {"group.id", kafka->group}),
    };
    kafka->quiet_until = WEIR_END_OF_TIME; /* a failure to start is told once, as the error */
    kafka->probe = weir_kafka_client(kafka, &role, error);
    if (!kafka->probe || !weir_kafka_reach(kafka, WEIR_KAFKA_PATIENCE_MS, error))
        return false;
    pthread_mutex_lock(&kafka->lock);
    kafka->quiet_until = WEIR_NO_TIME;
    pthread_mutex_unlock(&kafka->lock);
    return true;
}

weir_kafka *weir_kafka_open(const weir_kafka_settings *settings, weir_error *error)
{
    weir_kafka *kafka = weir_alloc(1, sizeof *kafka);
    kafka->part.kafka = kafka;
    kafka->settings = *settings;
    kafka->batch_size = 1000000;
    kafka->bound = weir_courier_new(kafka);
    kafka->loose = weir_courier_new(kafka);
    pthread_mutex_init(&kafka->lock, NULL);
    pthread_mutex_init(&kafka->loose_lock, NULL);
    if (connect_to_brokers(kafka, error))
        return kafka;
    weir_kafka_close(kafka);
    return NULL;
}

void weir_kafka_close(weir_kafka *kafka)
{
    if (!kafka)
        return;
    weir_courier_free(kafka->bound);
    weir_courier_free(kafka->loose);
    if (kafka->probe)
        rd_kafka_destroy_flags(kafka->probe, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    json_decref(kafka->properties);
    pthread_mutex_destroy(&kafka->lock);
    pthread_mutex_destroy(&kafka->loose_lock);
    free(kafka);
}

int64_t weir_kafka_lag(weir_kafka *kafka)
{
    return kafka->lag;
}

/* A sink that holds the lock for long stalls the engine, which shows in another way. */
static bool is_sink_stuck(weir_kafka *kafka)
{
    if (pthread_mutex_trylock(&kafka->loose_lock) != 0)
        return false;
    bool stuck = weir_courier_is_stuck(kafka->loose);
    pthread_mutex_unlock(&kafka->loose_lock);
    return stuck;
}

/* Only a question shows a broker that hangs, or one that went while nothing was read or sent. */
bool weir_kafka_healthy(weir_kafka *kafka)
{
    weir_error ignored;
    return !kafka->troubled && !is_sink_stuck(kafka) &&
           weir_kafka_reach(kafka, HEALTH_PATIENCE_MS, &ignored);
}
