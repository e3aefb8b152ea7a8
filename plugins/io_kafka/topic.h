/* Questions about topics, and their making. Any thread may ask. */
#pragma once

#include "io_kafka/client.h"

/* Creates nothing, unless the user set allow.auto.create.topics. */
rd_kafka_resp_err_t weir_topic_partitions(weir_kafka *kafka, const char *topic, int32_t *count);

/* As above, but lets a broker that creates topics on first use do so. */
bool weir_topic_use(weir_kafka *kafka, const char *topic, int32_t *count, weir_error *error);

/* Makes a topic of one partition, unless it exists. */
bool weir_topic_create(weir_kafka *kafka, const char *topic, const weir_property *config,
                       weir_error *error);

/* One of its settings, which the caller frees; NULL if the broker does not tell. */
char *weir_topic_setting(weir_kafka *kafka, const char *topic, const char *name);

/* Deletes the records of partition 0 that come before `offset`. */
bool weir_topic_trim(weir_kafka *kafka, const char *topic, int64_t offset, weir_error *error);
