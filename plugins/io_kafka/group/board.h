/*
 * The group's policy topic, as a notice board. It is compacted, so a reader that starts late finds
 * the last post under each key:
 *
 *   partition 0   meaning/ID   the options under which the ledger is kept; the first one counts
 *                 policies     those in force, by the name of the lane
 *                 stats        what --stats writes
 *                 details      what the dashboard shows beyond that
 *                 checkpoint   where in the ledger the last one is
 *                 progress     the token of a batch that was just folded
 *   partition 1   VERSION      each policy of lane 0, which only `weir policy` reads
 *
 * A post's head has the ledger offset that it covers, and readers keep the highest.
 */
#pragma once

#include "io_kafka/courier.h"
#include "io_kafka/group/tail.h"

#define WEIR_TOPIC_SIZE 250
#define WEIR_NOTICES 0 /* the partitions */
#define WEIR_HISTORY 1

typedef struct {
    char ledger[WEIR_TOPIC_SIZE];
    char board[WEIR_TOPIC_SIZE];
    char ballot[WEIR_TOPIC_SIZE]; /* the group that elects the learner */
} weir_group_names;

typedef struct {
    int64_t offset;   /* or -1 */
    weir_buffer json; /* parsed only when it is wanted */
} weir_notice;

typedef struct {
    weir_kafka *kafka;
    weir_group_names names;
    weir_tail tail;

    json_t *meaning;   /* NULL if the group has no ledger */
    int64_t ledger_id; /* tells this ledger from an earlier one of the same name */
    weir_notice policies;
    weir_notice stats;
    weir_notice details;
    weir_time now;      /* the learner's clock, as of the stats */
    int64_t checkpoint; /* the offset of its last letter, or -1 */
    int64_t awaited;    /* a token to look out for; 0 once it has come */
    bool new_policies;  /* for the caller to clear */
    bool stale;         /* likewise: an old post has come after a newer one */
} weir_board;

/* Reads all of it, if its topic exists. Close it even if this fails. */
bool weir_board_open(weir_board *board, weir_kafka *kafka, weir_error *error);
void weir_board_close(weir_board *board);

/* Checks the topics and the meaning of a group that has a ledger. Changes nothing. */
bool weir_board_check(weir_board *board, const json_t *meaning, weir_error *error);

/* As above, and makes the topics and posts the meaning for a group that has none. */
bool weir_board_found(weir_board *board, const json_t *meaning, weir_error *error);

/* Takes the posts that have come, waiting this long for the first. */
bool weir_board_follow(weir_board *board, int timeout_ms, weir_error *error);

/* Lane 0's policies, in order of version. The board cannot be followed after this. */
json_t *weir_board_history(weir_board *board, weir_error *error);

/* NULL if there is none. The caller frees it. */
json_t *weir_notice_read(const weir_notice *notice);

/* Frees `head` and `body`. A NULL `body` is none; a NULL `head` takes the key's post down. */
bool weir_board_post(weir_courier *courier, const weir_group_names *names, int32_t partition,
                     const char *key, json_t *head, json_t *body);
