#include "io_kafka/offsets.h"

#include "base/memory.h"

#define NOTE_FORMAT 1

void weir_offsets_add(weir_offsets *list, const weir_partition *partition, const char *owner)
{
    json_t *note = weir_must(json_pack("{s:i, s:s*, s:O*}", "weir", NOTE_FORMAT, "owner", owner,
                                       "budget", partition->budget));
    rd_kafka_topic_partition_t *item =
        rd_kafka_topic_partition_list_add(list, partition->input->name, partition->number);
    item->offset = partition->position;
    item->metadata = weir_must(json_dumps(note, JSON_COMPACT));
    item->metadata_size = strlen(item->metadata);
    json_decref(note);
}

weir_offsets *weir_offsets_of(const weir_inbox *inbox, const char *owner)
{
    weir_offsets *list = rd_kafka_topic_partition_list_new((int)inbox->count);
    for (size_t i = 0; i < inbox->count; i++)
        if (inbox->partitions[i].position >= 0)
            weir_offsets_add(list, &inbox->partitions[i], owner);
    return list;
}

rd_kafka_resp_err_t weir_offsets_read(rd_kafka_t *consumer, weir_offsets *list)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (list->cnt)
        code = rd_kafka_committed(consumer, list, WEIR_KAFKA_PATIENCE_MS);
    for (int i = 0; !code && i < list->cnt; i++)
        code = list->elems[i].err;
    return code;
}

/* Once expelled, librdkafka would commit under a generation that brokers do not check. */
rd_kafka_resp_err_t weir_offsets_sign(rd_kafka_t *consumer, weir_offsets *list)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    if (list->cnt)
        code = rd_kafka_assignment_lost(consumer) ? RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST
                                                  : rd_kafka_commit(consumer, list, 0);
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

/* The note of an offset; NULL if it has none of weir's, as after an operator has reset it. */
static json_t *note_of(const rd_kafka_topic_partition_t *item)
{
    json_t *note = item->metadata ? json_loadb(item->metadata, item->metadata_size, 0, NULL) : NULL;
    if (json_object_get(note, "weir"))
        return note;
    json_decref(note);
    return NULL;
}

json_t *weir_offsets_owners(const weir_offsets *list)
{
    json_t *owners = weir_must(json_object());
    for (int i = 0; owners && i < list->cnt; i++) {
        json_t *note = note_of(&list->elems[i]);
        const char *owner = json_string_value(json_object_get(note, "owner"));
        if (owner)
            json_object_set_new(owners, owner, json_true());
        if (note && json_integer_value(json_object_get(note, "weir")) != NOTE_FORMAT) {
            json_decref(owners);
            owners = NULL;
        }
        json_decref(note);
    }
    return owners;
}

json_t *weir_offset_budget(const rd_kafka_topic_partition_t *item)
{
    json_t *note = note_of(item);
    json_t *budget = json_incref(json_object_get(note, "budget"));
    json_decref(note);
    return budget;
}

weir_offsets *weir_offsets_ends(const weir_inbox *inbox)
{
    weir_offsets *all = weir_inbox_everything(inbox);
    weir_offsets *ends = rd_kafka_topic_partition_list_new(all->cnt);
    for (int i = 0; ends && i < all->cnt; i++) {
        const rd_kafka_topic_partition_t *item = &all->elems[i];
        int64_t low;
        int64_t high;
        if (rd_kafka_query_watermark_offsets(inbox->kafka->probe, item->topic, item->partition,
                                             &low, &high, WEIR_KAFKA_PATIENCE_MS)) {
            rd_kafka_topic_partition_list_destroy(ends);
            ends = NULL;
        } else if (low < high) {
            rd_kafka_topic_partition_list_add(ends, item->topic, item->partition)->offset = high;
        }
    }
    rd_kafka_topic_partition_list_destroy(all);
    return ends;
}

bool weir_offsets_reached(weir_kafka *kafka, const weir_offsets *ends, const weir_offsets *except)
{
    weir_offsets *list = rd_kafka_topic_partition_list_copy(ends);
    bool reached = !weir_offsets_read(kafka->probe, list);
    for (int i = 0; reached && i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *item = &list->elems[i];
        reached = item->offset >= ends->elems[i].offset ||
                  rd_kafka_topic_partition_list_find(except, item->topic, item->partition);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return reached;
}
