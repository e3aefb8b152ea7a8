/* Finds out what would stop a run, without being one. */
#include "base/log.h"
#include "io_kafka/group.h"
#include "io_kafka/group/board.h"
#include "io_kafka/inbox.h"
#include "io_kafka/topic.h"

/* Only a fetch shows the right to read. One from the end brings no record. */
static bool check_reading(weir_inbox *inbox, weir_error *error)
{
    rd_kafka_topic_partition_list_t *list = weir_inbox_everything(inbox);
    for (int i = 0; i < list->cnt; i++)
        list->elems[i].offset = RD_KAFKA_OFFSET_END;
    weir_inbox_assign(inbox, list);
    rd_kafka_topic_partition_list_destroy(list);

    weir_time deadline = weir_steady_clock() + 2 * WEIR_KAFKA_PATIENCE_MS * WEIR_MILLISECOND;
    for (size_t i = 0; i < inbox->count && !inbox->failure;) {
        const weir_partition *partition = &inbox->partitions[i];
        weir_inbox_collect(inbox);
        if (partition->fetched >= 0)
            i++;
        else if (weir_steady_clock() > deadline)
            return weir_fail(error, WEIR_IO_FAILED, "partition %d of kafka:%s does not answer",
                             partition->number, partition->input->name);
        else
            weir_inbox_wait(inbox, WEIR_SECOND / 10);
    }
    if (inbox->failure)
        *error = inbox->error;
    return !inbox->failure;
}

static bool check_group(const weir_inbox *inbox, weir_error *error)
{
    weir_kafka *kafka = inbox->kafka;
    if (!kafka->group || kafka->settings.events.count == 0)
        return true;
    rd_kafka_topic_partition_list_t *list = weir_inbox_everything(inbox);
    rd_kafka_resp_err_t code = rd_kafka_committed(kafka->probe, list, WEIR_KAFKA_PATIENCE_MS);
    rd_kafka_topic_partition_list_destroy(list);
    return !code ||
           weir_kafka_fail(error, code, "cannot read the offsets of the group %s", kafka->group);
}

static bool check_inputs(weir_kafka *kafka, weir_error *error)
{
    if (kafka->settings.events.count + kafka->settings.labels.count == 0)
        return true;
    weir_role role = {.type = RD_KAFKA_CONSUMER,
                      .fixed = WEIR_PROPERTIES({"group.id", kafka->group ? kafka->group : "weir"})};
    weir_inbox inbox;
    bool ok = weir_inbox_open(&inbox, kafka, role, error) && check_group(&inbox, error) &&
              check_reading(&inbox, error);
    weir_inbox_close(&inbox);
    return ok;
}

static bool check_output(weir_kafka *kafka, const char *topic, weir_error *error)
{
    int32_t partitions;
    rd_kafka_resp_err_t code = weir_topic_find(kafka, topic, &partitions);
    if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return !code || weir_kafka_fail(error, code, "cannot write kafka:%s", topic);
    weir_log(WEIR_LOG_WARNING,
             "kafka:%s does not exist; a run needs a broker that creates topics on first use",
             topic);
    return true;
}

static bool check_ledger(weir_kafka *kafka, const json_t *meaning, weir_error *error)
{
    weir_board board;
    bool ok = weir_board_open(&board, kafka, error) && weir_board_check(&board, meaning, error);
    weir_board_close(&board);
    return ok;
}

bool weir_kafka_check(weir_kafka *kafka, const json_t *meaning, weir_error *error)
{
    const weir_kafka_settings *settings = &kafka->settings;
    json_object_del(kafka->properties, "allow.auto.create.topics");
    for (size_t i = 0; i < settings->outputs.count; i++)
        if (!check_output(kafka, settings->outputs.items[i], error))
            return false;
    return check_inputs(kafka, error) && (!meaning || !kafka->group || !settings->events.count ||
                                          check_ledger(kafka, meaning, error));
}
