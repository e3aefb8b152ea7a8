/*
 * The thread that writes a state folder, so that deciding waits for the disk only when it is far
 * ahead of it. Rows queue up until a commit is asked for, and commits that queue up become one.
 * Between them it looks for operators' commands. One other thread at a time may call.
 */
#pragma once

#include "engine/keeper.h"
#include "store_sqlite/documents.h"

typedef struct weir_scribe weir_scribe;

/* It has the database to itself until it stops. It passes on commands numbered from `commands`. */
weir_scribe *weir_scribe_start(weir_database *database, int64_t commands, weir_error *error);

/* Finishes the commits that were asked for, and drops the rest. */
void weir_scribe_stop(weir_scribe *scribe);

/* These copy what they are given. After a failure they do nothing. */
void weir_scribe_put(weir_scribe *scribe, weir_table_name table, int64_t number, weir_text bytes);
void weir_scribe_put_policy(weir_scribe *scribe, const weir_policy *policy);
/* Uses all of `checkpoint` but its progress, which is in `head`. Its `deliver` may be NULL. */
void weir_scribe_commit(weir_scribe *scribe, const weir_head *head, weir_checkpoint checkpoint);

/* Sees that nothing more is committed. */
void weir_scribe_fail(weir_scribe *scribe, const weir_error *error);

/* False once anything has failed. Nothing is committed from then on. */
bool weir_scribe_is_well(weir_scribe *scribe, weir_error *error);

/* False if no command waits. */
bool weir_scribe_take_order(weir_scribe *scribe, weir_order *order);
