#include "engine/labels.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/wait.h"
#include "engine/faults.h"
#include "engine/pipeline.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#define MOST_WAITING ((size_t)1 << 20) /* labels read ahead of the events, from live sources */
#define QUIET WEIR_SECOND              /* a source that is silent this long is not waited for */

/*
 * How far a file or a partition was read. Labels leave the queue by time, not by place, so one has
 * been used if it stands before `used`, or before `read` with a time up to that of the save.
 */
typedef struct {
    json_int_t used;
    json_int_t read;
    json_int_t hash; /* of a file's labels before `read` */
} mark;

typedef struct {
    weir_labels *all;
    weir_source *source;
    weir_input *input;
    weir_faults faults;
    uint64_t lines;
    mark before; /* of a file */
    mark reached;
    pthread_t thread;
    bool started;

    weir_time watermark;
    weir_time heard; /* by the steady clock */
    bool ended;
} feed;

struct weir_labels {
    const weir_plan *plan;
    feed *feeds;
    size_t count;
    bool live;
    const json_t *saved_marks;
    weir_time saved_until;
    atomic_bool stop;

    weir_label_queue queue;
    json_t *marks; /* of what has been queued, by name; NULL unless tracked */

    pthread_mutex_t lock; /* guards the rest, and each feed's last three members */
    pthread_cond_t changed;
    weir_label_queue incoming;
    json_t *incoming_marks;
    size_t waiting; /* in the queue, when it was last collected */
    uint64_t errors;
    bool failed;
    weir_error error;
};

/* Marks */

static mark mark_in(const json_t *marks, const char *name)
{
    mark found = {0};
    json_unpack(json_object_get(marks, name), "[III]", &found.used, &found.read, &found.hash);
    return found;
}

static void set_mark(json_t *marks, const char *name, mark reached)
{
    json_object_set_new_nocheck(marks, name,
                                json_pack("[III]", reached.used, reached.read, reached.hash));
}

static bool was_used(const weir_labels *all, mark before, json_int_t place, weir_queued_label item)
{
    return place < before.used ||
           (place < before.read && weir_queued_time(item) <= all->saved_until);
}

static bool is_new_in_topic(weir_labels *all, const weir_message *message, weir_queued_label item)
{
    char name[300];
    snprintf(name, sizeof name, "kafka:%s/%" PRId32, message->topic, message->partition);
    mark before = mark_in(all->saved_marks, name);
    if (message->offset >= before.used)
        set_mark(all->incoming_marks, name, (mark){before.used, message->offset + 1, 0});
    return !was_used(all, before, message->offset, item);
}

static bool is_new_in_file(feed *self, weir_queued_label item)
{
    json_int_t place = self->reached.read++;
    uint64_t hash = weir_mix((uint64_t)self->reached.hash + item.id) + (uint64_t)item.packed;
    self->reached.hash = (json_int_t)(hash >> 1);
    if (self->reached.read == self->before.read && self->reached.hash == self->before.hash)
        self->before.hash = 0;
    return !was_used(self->all, self->before, place, item);
}

static bool is_new(feed *self, const weir_batch *batch, const weir_row *row, weir_queued_label item)
{
    if (!self->all->marks)
        return true;
    if (batch->messages)
        return is_new_in_topic(self->all, &batch->messages->items[row->message], item);
    return !self->source->path || is_new_in_file(self, item);
}

/* Reading */

static void wait_a_while(weir_labels *all)
{
    weir_wait_until(&all->changed, &all->lock,
                    weir_steady_clock() + WEIR_PATIENCE_MS * WEIR_MILLISECOND);
}

static void add_rows(feed *self, const weir_batch *batch, weir_label_queue *queue)
{
    for (const weir_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        bool usable = row->kind == WEIR_ROW_LABEL;
        /* A bad record has no time, and takes its place so that a restart counts it once. */
        weir_queued_label item = usable ? weir_queued(row->event.id, row->event.time, row->label)
                                        : weir_queued(WEIR_NO_ID, WEIR_NO_TIME, WEIR_NO_LABEL);
        if (usable)
            self->watermark = row->event.time == WEIR_NO_TIME ? WEIR_END_OF_TIME : row->event.time;
        if (!is_new(self, batch, row, item))
            continue;
        self->all->errors += weir_is_error(row);
        if (usable)
            weir_label_queue_add(queue, item);
    }
}

static bool take_batch(void *context, weir_batch *batch, weir_error *error)
{
    feed *self = context;
    weir_labels *all = self->all;
    weir_faults_report(&self->faults, batch, self->lines);
    self->lines += batch->lines;

    pthread_mutex_lock(&all->lock);
    while (self->source->live && all->waiting + all->incoming.count > MOST_WAITING && !all->stop)
        wait_a_while(all);
    add_rows(self, batch, self->source->live ? &all->incoming : &all->queue);
    if (batch->messages)
        self->watermark = batch->messages->watermark;
    if (batch->count) {
        self->heard = weir_steady_clock();
        pthread_cond_broadcast(&all->changed);
    }
    pthread_mutex_unlock(&all->lock);
    return !batch->messages ||
           self->source->calls->done(self->source, batch->messages->count, batch->last, error);
}

static bool read_feed(feed *self, size_t threads, weir_error *error)
{
    weir_pipeline pipeline = {
        .input = self->input,
        .reading = {.plan = self->all->plan, .labels = true},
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

static bool read_file(feed *self, size_t threads, weir_error *error)
{
    weir_labels *all = self->all;
    const char *path = self->source->path;
    if (path)
        self->before = mark_in(all->saved_marks, path);
    if (!read_feed(self, threads, error))
        return false;
    if (self->before.hash != 0)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "%s is not the input that the state recorded: its first %lld labels have "
                         "changed. Give new labels a new name",
                         self->source->name, self->before.read);
    self->reached.used = self->before.used;
    if (all->marks && path)
        set_mark(all->marks, path, self->reached);
    self->ended = true;
    return true;
}

static bool start_feed(feed *self, size_t threads, weir_error *error)
{
    if (!self->source->live)
        return read_file(self, threads, error);
    self->all->live = true;
    self->heard = weir_steady_clock();
    int cause = pthread_create(&self->thread, NULL, read_live, self);
    self->started = cause == 0;
    return self->started ||
           weir_fail(error, WEIR_IO_FAILED, "cannot start a thread: %s", strerror(cause));
}

weir_labels *weir_labels_open(weir_sources sources, const weir_plan *plan, size_t threads,
                              bool tracked, const json_t *saved, weir_error *error)
{
    weir_labels *all = weir_alloc(1, sizeof *all);
    all->plan = plan;
    all->feeds = weir_alloc(sources.count, sizeof(feed));
    all->saved_marks = json_object_get(saved, "marks");
    all->saved_until = json_integer_value(json_object_get(saved, "until"));
    if (tracked) {
        all->marks = json_object();
        all->incoming_marks = json_object();
    }
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->changed, NULL);

    while (all->count < sources.count) {
        weir_sources one = {sources.sources + all->count, 1, sources.format, sources.formats};
        feed *self = &all->feeds[all->count++];
        *self = (feed){.all = all, .source = one.sources[0], .watermark = WEIR_NO_TIME};
        self->input = weir_input_new(one, &plan->labels.shape);
        if (!start_feed(self, threads, error)) {
            weir_labels_close(all);
            return NULL;
        }
    }
    weir_label_queue_sort(&all->queue);
    return all;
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
        if (!self->ended && self->watermark < until && now - self->heard < QUIET)
            return all->waiting + all->incoming.count <= MOST_WAITING;
    return false;
}

/*
 * Silence does not show that a source has caught up, but its time passes at least as fast as ours.
 * So a quiet feed holds back a replay of history, and does not hold back a live stream.
 */
static weir_time watermark_of(const feed *self, weir_time origin)
{
    weir_time from = self->watermark == WEIR_NO_TIME ? origin : self->watermark;
    if (self->ended || from == WEIR_END_OF_TIME)
        return WEIR_END_OF_TIME;
    weir_time silence = weir_steady_clock() - self->heard;
    return from == WEIR_NO_TIME || silence < QUIET ? from : from + silence;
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
    bool failed = labels->failed;
    if (failed)
        *error = labels->error;
    pthread_cond_broadcast(&labels->changed);
    pthread_mutex_unlock(&labels->lock);

    weir_label_queue_sort(queue);
    return !failed;
}

void weir_labels_wait(weir_labels *labels)
{
    pthread_mutex_lock(&labels->lock);
    if (labels->incoming.count == 0)
        wait_a_while(labels);
    pthread_mutex_unlock(&labels->lock);
}

json_t *weir_labels_save(weir_labels *labels, weir_time until)
{
    /* A run that is not yet as far as the last one has nothing to add to its record. */
    if (labels->saved_marks && until < labels->saved_until)
        return json_pack("{s:o, s:I}", "marks", json_deep_copy(labels->saved_marks), "until",
                         (json_int_t)labels->saved_until);
    bool all_used = labels->queue.first == labels->queue.count;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(labels->marks, name, value)
    {
        mark reached = mark_in(labels->marks, name);
        if (all_used)
            reached.used = reached.read;
        set_mark(labels->marks, name, reached);
    }
    json_t *marks = json_deep_copy(labels->marks);
    json_object_update_missing(marks, (json_t *)labels->saved_marks);
    return json_pack("{s:o, s:I}", "marks", marks, "until", (json_int_t)until);
}
