/*
 * This instance as a member of its consumer group: it takes partitions, commits and gives back.
 *
 *   assigned -> adopting -> reading -> commit -> reading -> ... -> revoked: commit, release
 *                  ^                     |
 *                  +------ setback ------+
 *
 * Adopting starts a producer and reads the committed offsets. Any failure that might pass leads
 * back there, with a new producer, so what was not committed is simply read and decided again.
 *
 * A note beside each committed offset names the producer that owns the partition, until it is
 * released. Whoever adopts a partition that was not released fences that producer, which aborts
 * its open transaction at once: readers need not wait for the transaction's timeout.
 */
#pragma once

#include "io_kafka/offsets.h"

/* Someone with state that must commit together with the offsets. Any call may be NULL. */
typedef struct {
    void *context;
    /* The inbox has new partitions, or none: forget the old, and what was not committed. */
    void (*adopted)(void *context);
    void (*committing)(void *context);
    void (*committed)(void *context);
} weir_rider;

typedef struct weir_member {
    weir_kafka *kafka;
    weir_inbox *inbox;
    weir_source *source;
    weir_rider rider;
    char id[WEIR_KAFKA_ID_SIZE]; /* transactional */

    weir_offsets *assigned;                         /* NULL between assignments */
    rd_kafka_consumer_group_metadata_t *membership; /* as it was when they were assigned */
    weir_offsets *ends;                             /* of all partitions, for -e */
    bool reading;
    bool dirty;    /* there is something to commit */
    bool urgent;   /* and it should not wait */
    bool all_read; /* the whole group has reached the end, for -e */
    bool closing;
    size_t handled; /* messages since the last commit */
    weir_time committed_at;
    weir_time commit_time; /* how long that took */
    weir_time retry_at;
    weir_time troubled_since; /* or 0 */
    uint64_t setbacks;
    bool failed;
    weir_error error;
} weir_member;

bool weir_member_join(weir_member *member, weir_source *source, weir_inbox *inbox,
                      weir_error *error);

/* Comes from the consumer's rebalance callback. */
void weir_member_rebalance(weir_member *member, rd_kafka_resp_err_t change,
                           const weir_offsets *partitions);

/* Between batches: adopts, recovers or commits, as is due. `busy` says that more is waiting. */
bool weir_member_tend(weir_member *member, bool busy, weir_error *error);

/*
 * Between collecting and taking: commits the start of each partition that has just shown it, and
 * that the group never read before. False after a setback.
 */
bool weir_member_claim(weir_member *member);

/* How long it is until a commit is due, if nothing more comes. */
weir_time weir_member_leisure(const weir_member *member);

/* Whether the whole group has committed all that was there when this was first asked. */
bool weir_member_all_read(weir_member *member);

/* Commits for the last time, releases the partitions and leaves. */
bool weir_member_finish(weir_member *member, weir_error *error);

/* Drops what was not committed, and leaves the group. A zeroed member has left. */
void weir_member_leave(weir_member *member);
