/* Splits history into folds, each of which is scored by what was fitted without it. */
#pragma once

#include "history/history.h"

typedef struct {
    size_t count;  /* of parts; under 2 if history cannot be split */
    bool forwards; /* a part learns only from those before it, so the first is not scored */
} weir_folds;

/* In place of a fold to hold out: learn from every row. */
#define WEIR_NO_FOLD UINT8_MAX

static inline bool weir_folds_teach(weir_folds folds, unsigned held_out, unsigned fold)
{
    return folds.forwards ? fold < held_out : fold != held_out;
}

/* Deals each class out evenly and at random. The seed is fixed. */
weir_folds weir_folds_stratify(weir_history *history, size_t count);

/* Sorts the rows by time, and cuts them into one more part than `count`. */
weir_folds weir_folds_by_time(weir_history *history, size_t count);

/* The folds that the rows were read with, numbered anew. */
weir_folds weir_folds_as_read(weir_history *history);
