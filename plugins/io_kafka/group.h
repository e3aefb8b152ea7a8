/*
 * A Kafka group's ledger, learner and policy.
 *
 *   instance --+                                        +--> every instance
 *   instance --+--> weir.GROUP.ledger --> the learner --+    weir.GROUP.policy
 *   instance --+          ^                   |
 *                         +--- checkpoints ---+
 *
 * Every instance decides, and commits its entries to the ledger together with its offsets. One of
 * them, elected through a second consumer group, also folds the ledger and posts the policy and
 * the statistics. The fold is deterministic and each post bears the ledger offset that it covers,
 * so a learner that does not yet know it was deposed does no harm. Deciding goes on while there
 * is no learner, under the last policy posted.
 */
#pragma once

#include "io_kafka/io_kafka.h"

#include <stdatomic.h>

/* What it points to outlives the keeper, except the lanes, which are copied. */
typedef struct {
    const weir_lane_start *lanes;
    size_t lane_count;
    weir_join_limits limits;
    const json_t *meaning; /* see ledger/meaning.h */
    const char *state;     /* a folder for a copy of each checkpoint, or NULL */
    bool outside_labels;   /* some labels come from no topic, and so are not read again */
    const atomic_bool *stop;
} weir_group_settings;

/* Makes the group's two topics, or checks them. Close it before the source. */
weir_keeper *weir_group_keeper(weir_kafka *kafka, const weir_group_settings *settings,
                               weir_error *error);

/*
 * For a group with no ledger. Takes over `inner`, which may be NULL, and shows it only the entries
 * that were committed. Close it before the source.
 */
weir_keeper *weir_instance_keeper(weir_kafka *kafka, const weir_lane_start *lanes,
                                  size_t lane_count, weir_keeper *inner);

/* These need only a broker and a group in the settings, and create nothing. */

/*
 * What the group has posted, which the caller frees:
 *
 *   {"meaning": {...}, "current": POLICY, "stats": {...}, "history": [POLICY, ...]}
 *
 * A POLICY is lane 0's, as weir_policy_to_json gives it, and the history is in order of version.
 * Until a learner has run, "current" and "stats" are null.
 */
json_t *weir_group_read(weir_kafka *kafka, weir_error *error);

/*
 * Adds a command to the ledger; `version` is for a pin. Waits a few seconds for a learner to obey,
 * and says in `obeyed` whether one did. If not, the next learner will.
 */
bool weir_group_command(weir_kafka *kafka, weir_command command, uint32_t version, bool *obeyed,
                        weir_error *error);

/*
 * Checks what a run would need of its topics and group, and that a ledger, if there is one, has
 * this `meaning`, which is NULL for a run without one. Commits and creates nothing.
 */
bool weir_kafka_check(weir_kafka *kafka, const json_t *meaning, weir_error *error);
