/*
 * The sources of --labels, merged into one queue by time.
 *
 * A file is read whole before the first event. That takes 16 bytes a label, and buys the right
 * result for a file in any order. A live source has a thread of its own, so that no decision
 * waits for it; its watermark keeps events from maturing while it catches up.
 */
#pragma once

#include "engine/input.h"
#include "engine/label_queue.h"

typedef struct weir_labels weir_labels;

/*
 * Reads the files and starts the threads. `saved`, from weir_labels_save or NULL, says which labels
 * an earlier run has used; `tracked` says that this one will save. All arguments outlive it.
 */
weir_labels *weir_labels_open(weir_sources sources, const weir_plan *plan, size_t threads,
                              bool tracked, const json_t *saved, weir_error *error);
void weir_labels_close(weir_labels *labels);

/* The rest is for the ordered stage. */

weir_label_queue *weir_labels_queue(weir_labels *labels);

bool weir_labels_are_live(const weir_labels *labels);

typedef struct {
    uint64_t errors;     /* records that could not be used, since the last call */
    weir_time watermark; /* what is still to come is no older than this; or WEIR_NO_TIME */
    bool ended;          /* nothing is still to come */
} weir_label_news;

/*
 * Queues what live sources have brought. First it waits while one is busy with labels older than
 * `until`, which may be WEIR_NO_TIME. `origin` is the time of the run's first event.
 */
bool weir_labels_collect(weir_labels *labels, weir_time origin, weir_time until,
                         weir_label_news *news, weir_error *error);

/* Sleeps until there is news, or for a short while. */
void weir_labels_wait(weir_labels *labels);

/* Says that all labels collected with times up to `until` have been used. */
json_t *weir_labels_save(weir_labels *labels, weir_time until);
