/* Kafka topics as sources and sinks. They share one weir_kafka, and with it their commits. */
#pragma once

#include "engine/io.h"
#include "engine/keeper.h"
#include "learner/learner.h"

typedef struct {
    const char *const *items;
    size_t count;
} weir_kafka_names;

/* What it points to outlives the weir_kafka. */
typedef struct {
    const char *brokers;         /* -b */
    const char *group;           /* -G; without one, events are read from the beginning */
    const char *config_file;     /* -F */
    weir_kafka_names properties; /* -X, each "key=value" */
    bool stop_at_end;            /* -e */
    bool at_least_once;          /* --delivery */
    bool remembers;              /* --state */
    weir_kafka_names events;     /* the topics to read */
    weir_kafka_names labels;
    weir_kafka_names outputs; /* every topic that a sink will be asked for */

    /*
     * A record's own time, or WEIR_NO_TIME. With it the source merges its partitions by time;
     * without, it takes them in turn. The thread that polls calls it, and `value` has no padding.
     */
    weir_time (*time_of)(void *context, weir_text value, bool is_label);
    void *context;
} weir_kafka_settings;

typedef struct weir_kafka weir_kafka;

/* Reaches a broker, or says within seconds why not. */
weir_kafka *weir_kafka_open(const weir_kafka_settings *settings, weir_error *error);

/* Comes after its sources, sinks and keeper are closed. */
void weir_kafka_close(weir_kafka *kafka);

/* Whether its events are to be read as a member of a group. */
bool weir_kafka_is_group(const weir_kafka *kafka);

/* One source for all the topics to read: of events with their labels, or of labels alone. */
weir_source *weir_kafka_source(weir_kafka *kafka, weir_error *error);

/* The newest few records of each partition of one of those topics. It joins no group. */
weir_source *weir_kafka_preview(weir_kafka *kafka, const char *topic, weir_error *error);

weir_sink *weir_kafka_sink(weir_kafka *kafka, const char *topic, weir_error *error);

/* Any thread: the records in this instance's partitions that it has yet to read. */
int64_t weir_kafka_lag(weir_kafka *kafka);

/* Any thread: false while no broker answers within a second, or commits or writes keep failing. */
bool weir_kafka_healthy(weir_kafka *kafka);
