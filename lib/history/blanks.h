/* What it means that an event of history has no label. */
#pragma once

#include "history/history.h"

/* Which of --unlabelled and --horizon the user gave; their values are in the plan. */
typedef struct {
    bool mode, horizon;
} weir_told;

/*
 * Leaves only rows that are positive or negative, and weighs them. It refuses rather than guess
 * what many blanks mean.
 */
bool weir_history_fill_blanks(weir_history *history, weir_told told, weir_error *error);
