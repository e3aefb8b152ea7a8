/*
 * A term as the group's learner: a thread that restores a checkpoint, folds the ledger from there,
 * posts what it learns, and checkpoints in its turn. A batch in the ledger has this head:
 *
 *   shadows  the names of its lanes from 1
 *   marks    how far its instance has read (marks.h); only in the last batch of a commit
 *   hold     how far it has read labels that come from no topic
 *   recall   the policy for a pin among its entries
 *   token    someone waits until it is folded, and looks for this on the board
 *   report   and wants statistics first
 */
#pragma once

#include "io_kafka/group/checkpoint.h"

typedef struct weir_tenure weir_tenure;

/* Copies what it needs, but what `shelf` points to outlives it. */
weir_tenure *weir_tenure_begin(const weir_group_settings *settings, const weir_shelf *shelf,
                               const weir_board *board, weir_error *error);

/* Tells it what is on the board. Returns false once it has failed for good. */
bool weir_tenure_tend(weir_tenure *tenure, weir_board *board, weir_error *error);

void weir_tenure_reload(weir_tenure *tenure, const weir_lane_start *lanes, size_t lane_count);

/* With `farewell`, it first makes a checkpoint if that is quick. */
bool weir_tenure_end(weir_tenure *tenure, bool farewell, weir_error *error);
