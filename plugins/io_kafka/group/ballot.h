/*
 * The election. Every instance joins a second consumer group on the ledger, and the one that is
 * given its partition is the learner. The range assignor gives it to the first member by name, and
 * names start with the time of joining, so the oldest instance keeps the job as others come and go.
 */
#pragma once

#include "io_kafka/group/board.h"

typedef struct {
    weir_kafka_part part;
    rd_kafka_t *consumer;
    bool elected; /* stays as it was until the next election has ended */
} weir_ballot;

/* A zeroed ballot may be closed, as may one that failed to open. */
bool weir_ballot_open(weir_ballot *ballot, weir_kafka *kafka, const weir_group_names *names,
                      weir_error *error);
void weir_ballot_close(weir_ballot *ballot);

/* Takes part in any election that is under way. Does not wait. */
bool weir_ballot_tend(weir_ballot *ballot, weir_error *error);
