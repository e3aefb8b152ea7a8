/*
 * A group's offsets. Beside each stands a note, which commits with it:
 *
 *   {"weir": FORMAT, "owner": TRANSACTIONAL_ID, "budget": {...}}
 *
 * `owner` is there until the partition is released, and `budget` if it has spent any.
 */
#pragma once

#include "io_kafka/inbox.h"

typedef rd_kafka_topic_partition_list_t weir_offsets;

/* Adds the partition's position. `owner` may be NULL. */
void weir_offsets_add(weir_offsets *list, const weir_partition *partition, const char *owner);

/* Every position that is known. The caller destroys the list. */
weir_offsets *weir_offsets_of(const weir_inbox *inbox, const char *owner);

/* Fills in what the group has committed. */
rd_kafka_resp_err_t weir_offsets_read(rd_kafka_t *consumer, weir_offsets *list);

/* Commits offsets outside any transaction, and destroys the list. */
rd_kafka_resp_err_t weir_offsets_sign(rd_kafka_t *consumer, weir_offsets *list);

/* The owners, as the keys of an object that the caller frees; NULL if a note is a newer weir's. */
json_t *weir_offsets_owners(const weir_offsets *list);

/* NULL if it has none. The caller frees it. */
json_t *weir_offset_budget(const rd_kafka_topic_partition_t *item);

/* Where each partition of the inbox's topics ends, unless it is empty; NULL if that is unknown. */
weir_offsets *weir_offsets_ends(const weir_inbox *inbox);

/* Whether the group has committed all up to `ends`, in each partition that is not in `except`. */
bool weir_offsets_reached(weir_kafka *kafka, const weir_offsets *ends, const weir_offsets *except);
