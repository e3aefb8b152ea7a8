#include "engine/labels.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/wait.h"
#include "engine/faults.h"
#include "engine/pipeline.h"
#include "engine/progress.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#define MOST_WAITING ((size_t)1 << 20) /* labels read ahead of the events, from live sources */
#define QUIET WEIR_SECOND              /* a source that is silent this long is not waited for */
#define BACKLOG 64                     /* so many labels in one read have been waiting for it */

/* A pipe is read like a file while it brings labels this fast, up to a limit. */
#define POURING_PACE (WEIR_MILLISECOND / 10)
#define MOST_POURED ((size_t)1 << 26)

/*
 * How far a file or a partition was read. Labels leave the queue by time, not by place, so one has
 * been used if it stands before `used`, or before `read` with a time up to `until`.
 */
typedef struct {
    json_int_t used;
    json_int_t read;
    json_int_t until;
    json_int_t hash; /* of a file's labels before `read` */
} mark;

typedef struct {
    weir_labels *all;
    weir_source *source;
    weir_input *input;
    weir_faults faults;
    uint64_t lines;
    weir_time disorder; /* how far its times have run backward of late */
    mark before;        /* of a file */
    mark reached;
    bool recognised; /* it begins with the labels that it had before */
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

/* Marks */

#define MARK "{s:I, s:I, s:I, s:I}"

static mark mark_from(const json_t *json)
{
    mark found = {0};
    json_unpack((json_t *)json, MARK, "used", &found.used, "read", &found.read, "until",
                &found.until, "hash", &found.hash);
    return found;
}

static json_t *mark_to_json(mark reached)
{
    return json_pack(MARK, "used", reached.used, "read", reached.read, "until", reached.until,
                     "hash", reached.hash);
}

static const json_t *saved_partition(const weir_labels *all, const char *name)
{
    return json_object_get(json_object_get(all->settings.saved, "partitions"), name);
}

static bool was_used(mark before, json_int_t place, weir_queued_label item)
{
    return place < before.used || (place < before.read && weir_queued_time(item) <= before.until);
}

static bool is_new_in_topic(weir_labels *all, const weir_message *message, weir_queued_label item)
{
    char name[300];
    snprintf(name, sizeof name, "kafka:%s/%" PRId32, message->topic, message->partition);
    mark before = mark_from(saved_partition(all, name));
    if (message->offset >= before.used)
        json_object_set_new_nocheck(all->incoming_marks, name, json_integer(message->offset + 1));
    return !was_used(before, message->offset, item);
}

static bool is_new_in_file(feed *self, weir_queued_label item)
{
    json_int_t place = self->reached.read++;
    uint64_t hash = weir_mix((uint64_t)self->reached.hash + item.id) + (uint64_t)item.packed;
    self->reached.hash = (json_int_t)(hash >> 1);
    if (self->reached.read == self->before.read)
        self->recognised = self->reached.hash == self->before.hash;
    return !was_used(self->before, place, item);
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

static bool is_history(const feed *self)
{
    const weir_labels *all = self->all;
    return !self->source->live ||
           (all->opening && all->settings.events_can_wait && self->source->calls->read);
}

static bool is_full(const feed *self)
{
    const weir_labels *all = self->all;
    if (is_history(self))
        return self->source->live && all->queue.count > MOST_POURED;
    return all->waiting + all->incoming.count > MOST_WAITING;
}

static void add_rows(feed *self, const weir_batch *batch)
{
    weir_labels *all = self->all;
    bool history = is_history(self);
    weir_time timeless = history ? WEIR_AHEAD : WEIR_AT_ONCE;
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
    weir_faults_expect_time(&self->faults, &all->settings.plan->labels, batch, self->lines);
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
    const weir_source *source = self->source;
    self->before = mark_from(
        weir_progress_find(json_object_get(settings->saved, "files"), source->name, source->path));
    if (!read_feed(self, settings->threads, error))
        return false;
    if (self->before.read && !self->recognised)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "%s is not the input that the state recorded: its first %lld labels have "
                         "changed. Give new labels a new name",
                         source->name, self->before.read);
    self->ended = true;
    return true;
}

static bool start_feed(feed *self, weir_error *error)
{
    if (!self->source->live)
        return read_file(self, error);
    self->heard = self->bound_at = weir_steady_clock();
    int cause = pthread_create(&self->thread, NULL, read_live, self);
    self->started = cause == 0;
    return self->started ||
           weir_fail(error, WEIR_IO_FAILED, "cannot start a thread: %s", strerror(cause));
}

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
        fine = start_feed(self, error);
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
    /* Beside events from files, labels with no time may be of any age until their pipe ends. */
    bool ageless = from == WEIR_END_OF_TIME && self->all->settings.events_can_wait &&
                   self->source->calls->read;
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

/* Saving */

/* `reached` says how far a source has been read; the queue tells how much of that was used. */
static json_t *save_mark(const weir_labels *all, mark before, mark reached)
{
    const weir_label_queue *queue = &all->queue;
    if (queue->first == queue->count) {
        reached.used = reached.read;
        reached.until = WEIR_AT_ONCE;
        return mark_to_json(reached);
    }
    reached.used = before.used;
    reached.until = weir_queued_time(queue->items[queue->first]) - 1;
    /* A run that is not yet as far as the last one has nothing to add to its record. */
    bool behind =
        before.used < before.read && (reached.until < before.until || reached.read < before.read);
    return mark_to_json(behind ? before : reached);
}

json_t *weir_labels_save(const weir_labels *labels)
{
    const json_t *saved = labels->settings.saved;
    json_t *files = json_array();
    for (const feed *self = labels->feeds; self < labels->feeds + labels->count; self++)
        if (self->source->path)
            json_array_append_new(
                files, weir_progress_named(save_mark(labels, self->before, self->reached),
                                           self->source->name, self->source->path));
    weir_progress_keep(files, json_object_get(saved, "files"));

    json_t *partitions = json_object();
    const char *name = NULL;
    json_t *read = NULL;
    json_object_foreach(labels->marks, name, read)
    {
        json_object_set_new_nocheck(partitions, name,
                                    save_mark(labels, mark_from(saved_partition(labels, name)),
                                              (mark){.read = json_integer_value(read)}));
    }
    json_t *earlier = json_deep_copy(json_object_get(saved, "partitions"));
    json_object_update_missing_new(partitions, earlier);
    return json_pack("{s:o, s:o}", "files", files, "partitions", partitions);
}
