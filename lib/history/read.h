/* Reads history as the filter reads events, and gives each event its label. */
#pragma once

#include "engine/input.h"
#include "history/history.h"

/* Slots are among the plan's fields of events, or WEIR_NO_SLOT. */
typedef struct {
    weir_sources events;
    weir_sources labels;
    size_t threads;
    int64_t size;        /* of the events in bytes, or 0 if that is not known */
    bool needs_times;    /* if not, a time that cannot be read is no error */
    int fold_slot;       /* each value is a fold */
    int side_slot;       /* what was done with the event: flag or pass */
    int label_time_slot; /* when the label in the event became known */
} weir_archive;

/* The history's plan must have the join on. Records that cannot be used are logged and counted. */
bool weir_history_read(weir_history *history, const weir_archive *archive, weir_error *error);
