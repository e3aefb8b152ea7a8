#include "io_kafka/topic.h"

#include "base/memory.h"

#include <unistd.h>

static rd_kafka_resp_err_t count_partitions(rd_kafka_t *client, const char *name, int32_t *count)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    if (!topic)
        return rd_kafka_last_error();
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(client, 0, topic, &metadata, WEIR_KAFKA_PATIENCE_MS);
    rd_kafka_topic_destroy(topic);
    if (code)
        return code;
    code = metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    *count = code ? 0 : metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    return code;
}

/* Brokers learn of a new topic a moment after it is made. */
static rd_kafka_resp_err_t await_partitions(rd_kafka_t *client, const char *name, int32_t *count)
{
    weir_time deadline = weir_steady_clock() + 3 * WEIR_SECOND;
    for (;;) {
        rd_kafka_resp_err_t code = count_partitions(client, name, count);
        bool coming = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
                      code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        if (!coming || weir_steady_clock() > deadline)
            return code;
        usleep(20000);
    }
}

rd_kafka_resp_err_t weir_topic_find(weir_kafka *kafka, const char *topic, int32_t *count)
{
    return count_partitions(kafka->probe, topic, count);
}

/* A producer's question is what makes a broker create a topic, if it is set to. */
static rd_kafka_resp_err_t find_or_ask_for(weir_kafka *kafka, const char *topic, int32_t *count)
{
    rd_kafka_resp_err_t code = weir_topic_find(kafka, topic, count);
    if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return code;
    weir_error error;
    rd_kafka_t *producer =
        weir_kafka_client(kafka, &(weir_role){.type = RD_KAFKA_PRODUCER}, &error);
    if (producer) {
        code = await_partitions(producer, topic, count);
        rd_kafka_destroy(producer);
    }
    return code;
}

rd_kafka_resp_err_t weir_topic_partitions(weir_kafka *kafka, const char *topic, int32_t *count)
{
    const char *creates = weir_kafka_property(kafka, "allow.auto.create.topics");
    return creates && strcmp(creates, "true") == 0 ? find_or_ask_for(kafka, topic, count)
                                                   : weir_topic_find(kafka, topic, count);
}

bool weir_topic_use(weir_kafka *kafka, const char *topic, int32_t *count, weir_error *error)
{
    rd_kafka_resp_err_t code = find_or_ask_for(kafka, topic, count);
    return !code || weir_kafka_fail(error, code, "cannot write kafka:%s", topic);
}

bool weir_topic_extent(weir_kafka *kafka, const char *topic, int64_t *start, int64_t *end,
                       weir_error *error)
{
    /* A broker may know of a partition a moment before it leads it. */
    weir_time deadline = weir_steady_clock() + 2 * WEIR_SECOND;
    rd_kafka_resp_err_t code;
    while ((code = rd_kafka_query_watermark_offsets(kafka->probe, topic, 0, start, end,
                                                    WEIR_KAFKA_PATIENCE_MS)) &&
           weir_steady_clock() < deadline)
        usleep(20000);
    return !code || weir_kafka_fail(error, code, "cannot find the end of %s", topic);
}

/* One request to the admin API, and then its answer. */
typedef struct {
    rd_kafka_AdminOptions_t *options;
    rd_kafka_queue_t *queue;
    rd_kafka_event_t *answer;
} request;

static request request_start(weir_kafka *kafka)
{
    request asked = {
        .options = rd_kafka_AdminOptions_new(kafka->probe, RD_KAFKA_ADMIN_OP_ANY),
        .queue = rd_kafka_queue_new(kafka->probe),
    };
    rd_kafka_AdminOptions_set_request_timeout(asked.options, 2 * WEIR_KAFKA_PATIENCE_MS, NULL, 0);
    return asked;
}

static rd_kafka_resp_err_t request_wait(request *asked)
{
    while (!asked->answer)
        asked->answer = rd_kafka_queue_poll(asked->queue, -1);
    return rd_kafka_event_error(asked->answer);
}

static void request_end(request *asked)
{
    rd_kafka_event_destroy(asked->answer);
    rd_kafka_queue_destroy(asked->queue);
    rd_kafka_AdminOptions_destroy(asked->options);
}

bool weir_topic_create(weir_kafka *kafka, const char *topic, int32_t partitions,
                       const weir_property *config, weir_error *error)
{
    const int as_the_broker_replicates = -1;
    rd_kafka_NewTopic_t *wanted =
        weir_must(rd_kafka_NewTopic_new(topic, partitions, as_the_broker_replicates, NULL, 0));
    for (; config->name; config++)
        rd_kafka_NewTopic_set_config(wanted, config->name, config->value);
    request asked = request_start(kafka);
    rd_kafka_CreateTopics(kafka->probe, &wanted, 1, asked.options, asked.queue);
    rd_kafka_NewTopic_destroy(wanted);

    rd_kafka_resp_err_t code = request_wait(&asked);
    if (!code) {
        size_t count;
        code = rd_kafka_topic_result_error(rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(asked.answer), &count)[0]);
    }
    request_end(&asked);
    if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        code = await_partitions(kafka->probe, topic, &partitions);
    return !code || weir_kafka_fail(error, code, "cannot create the topic %s", topic);
}

char *weir_topic_setting(weir_kafka *kafka, const char *topic, const char *name)
{
    rd_kafka_ConfigResource_t *resource =
        weir_must(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic));
    request asked = request_start(kafka);
    rd_kafka_DescribeConfigs(kafka->probe, &resource, 1, asked.options, asked.queue);
    rd_kafka_ConfigResource_destroy(resource);

    char *value = NULL;
    if (!request_wait(&asked)) {
        size_t count;
        const rd_kafka_ConfigResource_t *told = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(asked.answer), &count)[0];
        const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(told, &count);
        for (size_t i = 0; i < count && !value; i++)
            if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), name) == 0 &&
                rd_kafka_ConfigEntry_value(entries[i]))
                value = weir_strdup(rd_kafka_ConfigEntry_value(entries[i]));
    }
    request_end(&asked);
    return value;
}

bool weir_topic_trim(weir_kafka *kafka, const char *topic, int64_t offset, weir_error *error)
{
    rd_kafka_topic_partition_list_t *before = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(before, topic, 0)->offset = offset;
    rd_kafka_DeleteRecords_t *deletion = rd_kafka_DeleteRecords_new(before);
    request asked = request_start(kafka);
    rd_kafka_DeleteRecords(kafka->probe, &deletion, 1, asked.options, asked.queue);
    rd_kafka_DeleteRecords_destroy(deletion);
    rd_kafka_topic_partition_list_destroy(before);

    rd_kafka_resp_err_t code = request_wait(&asked);
    if (!code)
        code =
            rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(asked.answer))
                ->elems[0]
                .err;
    request_end(&asked);
    return !code || weir_kafka_fail(error, code, "cannot delete old records of %s", topic);
}
