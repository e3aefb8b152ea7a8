#include "engine/labels_state.h"

#include "base/memory.h"

#include <stdlib.h>

#define QUIET WEIR_SECOND /* a source that is silent this long is not waited for */

/* A pipe is read like a file while it brings labels this fast. */
#define POURING_PACE (WEIR_MILLISECOND / 10)

/* Opening */

static bool is_well(const weir_labels *all, weir_error *error)
{
    if (all->failed)
        *error = all->error;
    return !all->failed;
}

static bool is_pouring(const weir_labels *all, weir_time start)
{
    weir_time now = weir_steady_clock();
    if (now - start > QUIET + (weir_time)all->queue.count * POURING_PACE)
        return false;
    for (const feed *self = all->feeds; self < all->feeds + all->count; self++)
        if (!self->ended && is_history(self) && !is_full(self) && now - self->heard < QUIET)
            return true;
    return false;
}

static bool finish_opening(weir_labels *all, weir_error *error)
{
    weir_time start = weir_steady_clock();
    pthread_mutex_lock(&all->lock);
    while (is_pouring(all, start))
        wait_a_while(all);
    for (const feed *self = all->feeds; self < all->feeds + all->count; self++)
        all->live |= !self->ended || !is_history(self);
    all->opening = false;
    bool fine = is_well(all, error);
    pthread_mutex_unlock(&all->lock);
    weir_label_queue_sort(&all->queue);
    return fine;
}

weir_labels *weir_labels_open(weir_label_settings settings, weir_error *error)
{
    weir_sources sources = settings.sources;
    weir_labels *all = weir_alloc(1, sizeof *all);
    all->settings = settings;
    all->feeds = weir_alloc(sources.count, sizeof(feed));
    all->opening = true;
    if (settings.tracked) {
        all->marks = json_object();
        all->incoming_marks = json_object();
    }
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->changed, NULL);

    bool fine = true;
    while (fine && all->count < sources.count) {
        weir_sources one = {sources.sources + all->count, 1, sources.format, sources.formats};
        feed *self = &all->feeds[all->count++];
        *self = (feed){
            .all = all, .source = one.sources[0], .latest = WEIR_NO_TIME, .bound = WEIR_NO_TIME};
        self->input = weir_input_new(one, &settings.plan->labels.shape);
        fine = weir_labels_start_feed(self, error);
    }
    if (fine && finish_opening(all, error))
        return all;
    weir_labels_close(all);
    return NULL;
}

void weir_labels_close(weir_labels *labels)
{
    if (!labels)
        return;
    labels->stop = true;
    for (feed *self = labels->feeds; self < labels->feeds + labels->count; self++) {
        if (self->started)
            pthread_join(self->thread, NULL);
        weir_input_free(self->input);
    }
    weir_label_queue_free(&labels->queue);
    weir_label_queue_free(&labels->incoming);
    json_decref(labels->marks);
    json_decref(labels->incoming_marks);
    free(labels->feeds);
    free(labels);
}

/* Collecting */

weir_label_queue *weir_labels_queue(weir_labels *labels)
{
    return &labels->queue;
}

bool weir_labels_are_live(const weir_labels *labels)
{
    return labels->live;
}

static bool is_catching_up(const weir_labels *all, weir_time until)
{
    weir_time now = weir_steady_clock();
    for (const feed *self = all->feeds; self < all->feeds + all->count; self++)
        if (!self->ended && self->latest < until && now - self->heard < QUIET)
            return all->waiting + all->incoming.count <= MOST_WAITING;
    return false;
}

/*
 * Silence does not show that a source has caught up, but its time passes at least as fast as ours.
 * So a quiet feed holds back a replay of history, and does not hold back a live stream.
 */
static weir_time watermark_of(const feed *self, weir_time origin)
{
    weir_time now = weir_steady_clock();
    bool quiet = now - self->heard >= QUIET;
    weir_time from = quiet ? self->latest : self->bound;
    bool ageless = from == WEIR_END_OF_TIME && may_be_history(self);
    if (from == WEIR_NO_TIME || ageless)
        from = origin;
    if (self->ended || from == WEIR_END_OF_TIME)
        return WEIR_END_OF_TIME;
    weir_time passed = now - (quiet ? self->heard : self->bound_at);
    return from == WEIR_NO_TIME || passed < QUIET ? from : from + passed;
}

bool weir_labels_collect(weir_labels *labels, weir_time origin, weir_time until,
                         weir_label_news *news, weir_error *error)
{
    weir_label_queue *queue = &labels->queue;
    pthread_mutex_lock(&labels->lock);
    labels->waiting = labels->live ? queue->count - queue->first : 0;
    while (is_catching_up(labels, until))
        wait_a_while(labels);

    *news = (weir_label_news){labels->errors, WEIR_END_OF_TIME, true};
    for (const feed *self = labels->feeds; self < labels->feeds + labels->count; self++) {
        weir_time watermark = watermark_of(self, origin);
        news->watermark = watermark < news->watermark ? watermark : news->watermark;
        news->ended &= self->ended;
    }
    for (size_t i = 0; i < labels->incoming.count; i++)
        weir_label_queue_add(queue, labels->incoming.items[i]);
    labels->errors = labels->incoming.count = 0;
    json_object_update(labels->marks, labels->incoming_marks);
    json_object_clear(labels->incoming_marks);
    bool fine = is_well(labels, error);
    pthread_cond_broadcast(&labels->changed);
    pthread_mutex_unlock(&labels->lock);

    weir_label_queue_sort(queue);
    return fine;
}

void weir_labels_wait(weir_labels *labels)
{
    pthread_mutex_lock(&labels->lock);
    if (labels->incoming.count == 0)
        wait_a_while(labels);
    pthread_mutex_unlock(&labels->lock);
}

json_t *weir_labels_save(const weir_labels *labels)
{
    json_t *files = json_array();
    for (const feed *self = labels->feeds; self < labels->feeds + labels->count; self++)
        if (self->source->path)
            json_array_append_new(files,
                                  weir_marks_save_file(&self->marks, self->source, &labels->queue));
    return weir_marks_save(labels->settings.saved, files, labels->marks, &labels->queue);
}
