/* Labels that have been read and are not due yet, in order of time. */
#pragma once

#include "record/label.h"

/* What a label with no time sorts as: before all others. One of history waits for its event. */
#define WEIR_AT_ONCE (-((weir_time)1 << 60))
#define WEIR_AHEAD (WEIR_AT_ONCE - 1)

typedef struct {
    uint64_t id;
    int64_t packed; /* the time and the label, since a file's labels are all in memory at once */
} weir_queued_label;

/* Zeroed, it is empty. */
typedef struct {
    weir_queued_label *items;
    size_t first;  /* the next to be taken */
    size_t sorted; /* those before this are in order */
    size_t count;
    size_t capacity;
} weir_label_queue;

static inline weir_queued_label weir_queued(uint64_t id, weir_time time, weir_label label)
{
    return (weir_queued_label){id, (time == WEIR_NO_TIME ? WEIR_AT_ONCE : time) * 4 + label};
}

static inline weir_label weir_queued_value(weir_queued_label item)
{
    return (weir_label)((uint64_t)item.packed % 4);
}

static inline weir_time weir_queued_time(weir_queued_label item)
{
    return (item.packed - weir_queued_value(item)) / 4;
}

void weir_label_queue_add(weir_label_queue *queue, weir_queued_label item);

/* Puts what was added in its place. Labels of one time keep their order. */
void weir_label_queue_sort(weir_label_queue *queue);

void weir_label_queue_free(weir_label_queue *queue);
