/* Kafka topics as sources and sinks. They share one weir_kafka, and with it their commits. */
#pragma once

#include "engine/io.h"
#include "engine/keeper.h"
#include "learner/learner.h"

typedef struct {
    const char *const *items;
    size_t count;
} weir_kafka_names;

/* The strings outlive the weir_kafka. */
typedef struct {
    const char *brokers;         /* -b */
    const char *group;           /* -G */
    const char *config_file;     /* -F */
    weir_kafka_names properties; /* -X, each "key=value" */
    bool stop_at_end;            /* -e */
    bool at_least_once;          /* --delivery */
    weir_kafka_names events;     /* the topics to read */
    weir_kafka_names labels;
    weir_kafka_names outputs; /* every topic that a sink will be asked for */
} weir_kafka_settings;

typedef struct weir_kafka weir_kafka;

/* Reaches a broker, or says within seconds why not. */
weir_kafka *weir_kafka_open(const weir_kafka_settings *settings, weir_error *error);

/* Comes after its sources, sinks and keeper are closed. */
void weir_kafka_close(weir_kafka *kafka);

/* One source for all the topics to read: of events with their labels, or of labels alone. */
weir_source *weir_kafka_source(weir_kafka *kafka, weir_error *error);

weir_sink *weir_kafka_sink(weir_kafka *kafka, const char *topic, weir_error *error);
