/*
 * The sources of --labels, merged into one queue by time.
 *
 * A file is read whole before the first event. That takes 16 bytes a label, and buys the right
 * result for a file in any order. So is a pipe that pours out history, such as <(zcat labels.gz),
 * if the events can wait. A live source has a thread of its own, so that no decision waits for it;
 * its watermark keeps events from maturing while it catches up.
 */
#pragma once

#include "engine/input.h"
#include "engine/label_queue.h"

typedef struct weir_labels weir_labels;

/* All that it points to outlives the labels. */
typedef struct {
    weir_sources sources;
    const weir_plan *plan;
    size_t threads;
    bool events_can_wait;
    bool tracked;        /* this run will save */
    const json_t *saved; /* which labels earlier runs have used: from weir_labels_save, or NULL */
} weir_label_settings;

/* Reads the files and starts the threads. */
weir_labels *weir_labels_open(weir_label_settings settings, weir_error *error);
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

/* Says that the labels which have left the queue have been used. The caller frees it. */
json_t *weir_labels_save(const weir_labels *labels);
