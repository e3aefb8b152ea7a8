/* Reads one source of --labels into the queue, and follows how far its times have come. */
#include "engine/labels_state.h"

#include "engine/pipeline.h"

#define BACKLOG 64 /* so many labels in one read have been waiting for it */

static bool is_new(feed *self, const weir_batch *batch, const weir_row *row, weir_queued_label item)
{
    const weir_labels *all = self->all;
    if (!all->marks)
        return true;
    if (batch->messages)
        return weir_marks_pass_in_topic(all->settings.saved, all->incoming_marks,
                                        &batch->messages->items[row->message], item);
    return !self->source->path || weir_marks_pass_in_file(&self->marks, item);
}

static void add_rows(feed *self, const weir_batch *batch)
{
    weir_labels *all = self->all;
    bool history = is_history(self);
    weir_time timeless = may_be_history(self) ? WEIR_AHEAD : WEIR_AT_ONCE;
    for (const weir_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        bool usable = row->kind == WEIR_ROW_LABEL;
        weir_time time = row->event.time == WEIR_NO_TIME ? timeless : row->event.time;
        /* A bad record has no time, and takes its place so that a restart counts it once. */
        weir_queued_label item = usable ? weir_queued(row->event.id, time, row->label)
                                        : weir_queued(WEIR_NO_ID, timeless, WEIR_NO_LABEL);
        if (!is_new(self, batch, row, item))
            continue;
        all->errors += weir_is_error(row);
        if (usable)
            weir_label_queue_add(history ? &all->queue : &all->incoming, item);
    }
}

/*
 * A pipe tells nothing of what is still to come, so its last read stands in: later labels are taken
 * to be at most twice as far out of order. A backlog that runs backward, or has no times, bounds
 * nothing.
 */
static void follow_times(feed *self, const weir_batch *batch)
{
    weir_time first = WEIR_NO_TIME;
    weir_time newest = WEIR_AT_ONCE;
    self->disorder -= batch->count ? self->disorder / 2 : 0;
    for (const weir_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (row->kind != WEIR_ROW_LABEL)
            continue;
        weir_time time = row->event.time;
        self->latest = time == WEIR_NO_TIME ? WEIR_END_OF_TIME : time;
        first = first == WEIR_NO_TIME ? self->latest : first;
        newest = time > newest ? time : newest;
        if (time != WEIR_NO_TIME && newest - time > self->disorder)
            self->disorder = newest - time;
    }
    bool timeless = self->latest == WEIR_END_OF_TIME;
    if (first == WEIR_NO_TIME || (batch->count >= BACKLOG && (timeless || first > self->latest)))
        return;
    self->bound = timeless ? WEIR_END_OF_TIME : self->latest - 2 * self->disorder;
    self->bound_at = self->heard;
}

static bool take_batch(void *context, weir_batch *batch, weir_error *error)
{
    feed *self = context;
    weir_labels *all = self->all;
    weir_faults_expect_fields(&self->faults, all->settings.plan, WEIR_ROW_LABEL, batch,
                              self->lines);
    weir_faults_report(&self->faults, batch, self->lines);
    self->lines += batch->lines;

    pthread_mutex_lock(&all->lock);
    while (is_full(self) && !all->stop)
        wait_a_while(all);
    add_rows(self, batch);
    if (batch->count) {
        self->heard = weir_steady_clock();
        pthread_cond_broadcast(&all->changed);
    }
    if (batch->messages) {
        self->latest = self->bound = batch->messages->watermark;
        self->bound_at = self->heard;
    } else if (self->source->live) {
        follow_times(self, batch);
    }
    pthread_mutex_unlock(&all->lock);
    return !batch->messages ||
           self->source->calls->done(self->source, batch->messages->count, batch->last, error);
}

static bool read_feed(feed *self, size_t threads, weir_error *error)
{
    weir_pipeline pipeline = {
        .input = self->input,
        .reading = {.plan = self->all->settings.plan, .labels = true},
        .stages = {.context = self, .decide = take_batch},
        .threads = threads,
        .stop = &self->all->stop,
    };
    return weir_pipeline_run(&pipeline, error);
}

static void *read_live(void *context)
{
    feed *self = context;
    weir_labels *all = self->all;
    weir_error error;
    bool fine = read_feed(self, 1, &error);

    pthread_mutex_lock(&all->lock);
    if (!fine) {
        all->failed = true;
        all->error = error;
    }
    self->ended = true;
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static bool read_file(feed *self, weir_error *error)
{
    const weir_label_settings *settings = &self->all->settings;
    self->marks = weir_marks_of_file(settings->saved, self->source);
    self->ended = read_feed(self, settings->threads, error) &&
                  weir_marks_check_file(&self->marks, self->source, error);
    return self->ended;
}

bool weir_labels_start_feed(feed *self, weir_error *error)
{
    if (!self->source->live)
        return read_file(self, error);
    self->heard = self->bound_at = weir_steady_clock();
    int cause = pthread_create(&self->thread, NULL, read_live, self);
    self->started = cause == 0;
    return self->started ||
           weir_fail(error, WEIR_IO_FAILED, "cannot start a thread: %s", strerror(cause));
}
