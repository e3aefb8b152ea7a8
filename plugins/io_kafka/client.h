/*
 * What the parts of the plugin share: librdkafka handles, each set up for its role.
 *
 *   source.c -> member.c -> inbox.c     reading: batches, the group's commits, the partitions
 *   sink.c   -> courier.c               writing: the producer and its transactions
 *   group/                              the ledger, the learner and the policy of a group
 */
#pragma once

#include "io_kafka/io_kafka.h"

#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <stdatomic.h>

#define WEIR_KAFKA_PATIENCE_MS 5000 /* for one answer from a broker */
#define WEIR_KAFKA_ID_SIZE 320

typedef struct {
    const char *name;
    const char *value;
} weir_property;

/* Lists of properties end with a NULL name. */
#define WEIR_PROPERTIES(...) ((const weir_property[]){__VA_ARGS__, {NULL, NULL}})

typedef struct {
    rd_kafka_type_t type;
    const weir_property *defaults; /* which the user may change; may be NULL */
    const weir_property *fixed;    /* on which weir's promises rest; may be NULL */
    void *opaque;
    void (*prepare)(rd_kafka_conf_t *conf); /* sets callbacks; may be NULL */
} weir_role;

/* What every role's `opaque` starts with. */
typedef struct {
    weir_kafka *kafka;
} weir_kafka_part;

struct weir_kafka {
    weir_kafka_part part;
    weir_kafka_settings settings;
    json_t *properties;  /* the user's, as strings by name */
    const char *brokers; /* from -b or a property */
    const char *group;   /* likewise, or NULL */
    rd_kafka_t *probe;   /* asks questions, and sees into open transactions */

    struct weir_courier *bound; /* carries what commits with the group's offsets */
    struct weir_courier *loose; /* carries all else */
    pthread_mutex_t loose_lock; /* a store syncs from a thread of its own */
    struct weir_member *member; /* while a group's source is open */
    size_t batch_size;          /* the most that every output topic takes at once */
    bool writes_topics;         /* a commit covers more than offsets */

    atomic_int_least64_t lag;
    atomic_bool troubled;

    pthread_mutex_t lock; /* librdkafka's threads log, and set these: */
    char complaint[512];  /* why a connection last failed */
    weir_time quiet_until;
    weir_time quiet_for;
};

/* Reads -F, then -X. No message repeats a value, since it may be a secret. */
bool weir_kafka_read_properties(weir_kafka *kafka, weir_error *error);

/* The user's value, or NULL. */
const char *weir_kafka_property(const weir_kafka *kafka, const char *name);

rd_kafka_t *weir_kafka_client(weir_kafka *kafka, const weir_role *role, weir_error *error);

/* Asks for a sign of life, and says by address why none came. */
bool weir_kafka_reach(weir_kafka *kafka, int timeout_ms, weir_error *error);

/* As weir_fail, with the cause of `code` and its fix after the text. */
bool weir_kafka_fail(weir_error *error, rd_kafka_resp_err_t code, const char *format, ...)
    WEIR_PRINTF(3);

/*
 * Once its queues were full, librdkafka before 2.2 sleeps for up to a second, however soon they are
 * emptied. Any request wakes it, so this asks where the partitions end. It destroys the list.
 */
void weir_kafka_nudge(rd_kafka_t *consumer, rd_kafka_topic_partition_list_t *partitions);

/* A positive number that no other process will draw. */
int64_t weir_kafka_token(void);

/* Whether trying again would fail in the same way. */
bool weir_kafka_hopeless(rd_kafka_resp_err_t code);
