/*
 * How far the whole group has read. Each commit tells the ledger how far its own partitions have
 * come, as an object with an array for each topic, by partition:
 *
 *   {"scored": [1767225600000000, null, true, null], "chargebacks": [false, null, true, null]}
 *
 * A number is a time that nothing unread is older than; true says that the partition has caught
 * up; false that it is behind by who knows how much; null that it is another instance's.
 *
 * A partition that has caught up vouches for the learner's clock as it stood at that commit, and no
 * further. So an instance that dies holds the clock, and idle ones send heartbeats to let it move.
 */
#pragma once

#include "io_kafka/inbox.h"

/* With `all_read`, every partition has caught up. The caller frees the result. */
json_t *weir_marks_of(const weir_inbox *inbox, bool all_read);

/*
 * Replaces `*known`, which may be NULL, with what is known after a commit's `marks`, and returns
 * the time up to which every partition has been read, or WEIR_NO_TIME.
 */
weir_time weir_marks_merge(json_t **known, const json_t *marks, weir_time now);
