/*
 * A count budget for a whole group. Each partition of the events has an equal share of each
 * period's flags, and what it has spent rides in the note beside its offset. So spending commits,
 * aborts and moves between instances exactly as the decisions do, and no instance waits for
 * another. An instance pools the shares of its partitions; what it leaves, no other can use.
 */
#pragma once

#include "io_kafka/inbox.h"
#include "policy/decider.h"

typedef struct weir_shares weir_shares;

weir_shares *weir_shares_new(weir_inbox *inbox);
void weir_shares_free(weir_shares *shares);

/* Takes the settings, at the start or at a reload. False if they have no count to share. */
bool weir_shares_set(weir_shares *shares, const weir_settings *settings);

/* Read and write the notes of the inbox's partitions. */
void weir_shares_adopt(weir_shares *shares);
void weir_shares_record(weir_shares *shares);

/* As weir_decider_budget, of this instance's part. */
json_t *weir_shares_describe(const weir_shares *shares);

/* As weir_decide and weir_decider_spend. */
weir_verdict weir_shares_decide(weir_shares *shares, const weir_policy *policy,
                                const weir_event *event);
bool weir_shares_spend(weir_shares *shares, weir_time time);
