/* Questions about topics, and their making. Any thread may ask. */
#pragma once

#include "io_kafka/client.h"

/* Creates nothing. */
rd_kafka_resp_err_t weir_topic_find(weir_kafka *kafka, const char *topic, int32_t *count);

/* For an input. Creates nothing, unless the user set allow.auto.create.topics. */
rd_kafka_resp_err_t weir_topic_partitions(weir_kafka *kafka, const char *topic, int32_t *count);

/* For an output. Lets a broker that creates topics on first use do so. */
bool weir_topic_use(weir_kafka *kafka, const char *topic, int32_t *count, weir_error *error);

/* Makes a topic, unless it exists. */
bool weir_topic_create(weir_kafka *kafka, const char *topic, int32_t partitions,
                       const weir_property *config, weir_error *error);

/* One of its settings, which the caller frees; NULL if the broker does not tell. */
char *weir_topic_setting(weir_kafka *kafka, const char *topic, const char *name);

/* Where partition 0 starts and ends, counting the records of open transactions. */
bool weir_topic_extent(weir_kafka *kafka, const char *topic, int64_t *start, int64_t *end,
                       weir_error *error);

/* Deletes the records of partition 0 that come before `offset`. */
bool weir_topic_trim(weir_kafka *kafka, const char *topic, int64_t offset, weir_error *error);
