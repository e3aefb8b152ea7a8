/* What labels.c, which opens and collects, shares with labels_read.c, which reads each source. */
#pragma once

#include "base/wait.h"
#include "engine/faults.h"
#include "engine/label_marks.h"
#include "engine/labels.h"

#include <pthread.h>
#include <stdatomic.h>

#define MOST_WAITING ((size_t)1 << 20) /* labels read ahead of the events, from live sources */
#define MOST_POURED ((size_t)1 << 26)  /* and from pipes that are read like files */

typedef struct {
    weir_labels *all;
    weir_source *source;
    weir_input *input;
    weir_faults faults;
    uint64_t lines;
    weir_time disorder; /* how far its times have run backward of late */
    weir_file_marks marks;
    pthread_t thread;
    bool started;

    weir_time latest; /* the time of its last label */
    weir_time heard;  /* when that came, by the steady clock */
    weir_time bound;  /* what is still to come is unlikely to be older */
    weir_time bound_at;
    bool ended;
} feed;

struct weir_labels {
    weir_label_settings settings;
    feed *feeds;
    size_t count;
    bool live;
    atomic_bool stop;

    weir_label_queue queue;
    json_t *marks; /* how far each partition has been queued, by name; NULL unless tracked */

    pthread_mutex_t lock; /* guards the rest, and each feed's last five members */
    pthread_cond_t changed;
    bool opening; /* labels go straight to the queue, since nobody takes from it yet */
    weir_label_queue incoming;
    json_t *incoming_marks;
    size_t waiting; /* in the queue, when it was last collected */
    uint64_t errors;
    bool failed;
    weir_error error;
};

/* Reads a file whole, or starts the thread of a live source. */
bool weir_labels_start_feed(feed *self, weir_error *error);

static inline void wait_a_while(weir_labels *all)
{
    weir_wait_until(&all->changed, &all->lock,
                    weir_steady_clock() + WEIR_PATIENCE_MS * WEIR_MILLISECOND);
}

/* Beside events from files, a pipe's labels may be of any age. */
static inline bool may_be_history(const feed *self)
{
    return !self->source->live ||
           (self->all->settings.events_can_wait && self->source->calls->read);
}

static inline bool is_history(const feed *self)
{
    return may_be_history(self) && (!self->source->live || self->all->opening);
}

static inline bool is_full(const feed *self)
{
    const weir_labels *all = self->all;
    if (is_history(self))
        return self->source->live && all->queue.count > MOST_POURED;
    return all->waiting + all->incoming.count > MOST_WAITING;
}
