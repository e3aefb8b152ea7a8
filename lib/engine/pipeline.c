#include "engine/pipeline.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

/* Waking another thread costs more than handling this many bytes alone. */
#define WORTH_SHARING ((size_t)12 << 10)

typedef enum {
    FREE,
    BUSY,
    SCANNED,
    DECIDED,
    RENDERED
} progress;

typedef struct {
    weir_batch batch;
    progress progress;
    uint64_t turn;
    const void *worker; /* the last to read into it */
} slot;

typedef struct {
    const weir_pipeline *pipeline;
    pthread_mutex_t lock;
    pthread_cond_t work;
    slot *slots;
    size_t slot_count;
    pthread_t *helpers;
    size_t helper_count;
    bool helpers_called;

    uint64_t read, decided, written; /* how many batches have passed each stage */
    uint64_t end;                    /* the turn of the first batch that will not be written */
    uint64_t barrier;                /* no batch is decided until this many are written */
    uint64_t outsize; /* nor is one read until this many are, so that long records take turns */
    bool reading;
    bool failed;
    weir_error *error;
} crew;

static void *work(void *shared);

/* The earliest end wins, so that the error is the one that a single thread would have met. */
static void end_at(crew *all, uint64_t turn, const weir_error *error)
{
    if (turn > all->end || (turn == all->end && error))
        return;
    all->end = turn;
    all->failed = error != NULL;
    if (error)
        *all->error = *error;
}

/* Threads start only once there is enough input for them. With fewer, the rest do the work. */
static void share(crew *all)
{
    pthread_cond_signal(&all->work);
    if (all->helpers_called)
        return;
    all->helpers_called = true;
    while (all->helper_count + 1 < all->pipeline->threads &&
           pthread_create(&all->helpers[all->helper_count], NULL, work, all) == 0)
        all->helper_count++;
}

static bool is_large(const weir_batch *batch)
{
    return batch->cut != WEIR_CUT_MORE && batch->piece.bytes.size >= WORTH_SHARING;
}

static void read_and_scan(crew *all, slot *job)
{
    const weir_pipeline *pipeline = all->pipeline;
    weir_error error;
    all->reading = true;
    pthread_mutex_unlock(&all->lock);
    bool fine =
        weir_input_next(pipeline->input, &job->batch, pipeline->stop && *pipeline->stop, &error);
    pthread_mutex_lock(&all->lock);
    all->reading = false;
    job->turn = all->read++;
    if (!fine) {
        end_at(all, job->turn, &error);
        return;
    }
    if (job->batch.bytes.capacity > WEIR_OUTSIZE)
        all->outsize = job->turn + 1;
    if (job->batch.last || (pipeline->pause && *pipeline->pause))
        end_at(all, job->turn + 1, NULL);
    else if (is_large(&job->batch))
        share(all);

    pthread_mutex_unlock(&all->lock);
    job->batch.barrier = false;
    weir_batch_scan(&job->batch, &pipeline->reading);
    if (pipeline->stages.scanned)
        pipeline->stages.scanned(pipeline->stages.context, &job->batch);
    pthread_mutex_lock(&all->lock);
    job->progress = SCANNED;
}

static void decide(crew *all, slot *job)
{
    const weir_stages *stages = &all->pipeline->stages;
    weir_error error;
    pthread_mutex_unlock(&all->lock);
    bool fine = stages->decide(stages->context, &job->batch, &error);
    pthread_mutex_lock(&all->lock);
    if (!fine)
        end_at(all, job->turn, &error);
    else if (job->batch.last)
        end_at(all, job->turn + 1, NULL);
    if (job->batch.barrier)
        all->barrier = job->turn + 1;
    all->decided++;
    job->progress = stages->render ? DECIDED : RENDERED;
}

static void render(crew *all, slot *job)
{
    const weir_stages *stages = &all->pipeline->stages;
    pthread_mutex_unlock(&all->lock);
    stages->render(stages->context, &job->batch);
    pthread_mutex_lock(&all->lock);
    job->progress = RENDERED;
}

static void write_out(crew *all, slot *job)
{
    const weir_stages *stages = &all->pipeline->stages;
    weir_error error;
    pthread_mutex_unlock(&all->lock);
    bool fine = !stages->write || stages->write(stages->context, &job->batch, &error);
    weir_buffer_clear(&job->batch.bytes);
    pthread_mutex_lock(&all->lock);
    if (!fine)
        end_at(all, job->turn, &error);
    all->written++;
    job->progress = FREE;
}

/* How much a worker should want a slot; 0 if there is nothing to do with it now. */
static int urgency(const crew *all, const slot *job, const void *worker)
{
    bool may_read = !all->reading && all->read < all->end && all->written >= all->outsize;
    if (job->progress == FREE)
        return may_read ? 1 + (job->worker == worker) : 0;
    if (job->turn >= all->end)
        return 0;
    switch (job->progress) {
    case DECIDED:
        return 3;
    case RENDERED:
        return job->turn == all->written ? 4 : 0;
    case SCANNED:
        return job->turn == all->decided && all->written >= all->barrier ? 5 : 0;
    default:
        return 0;
    }
}

/* Takes the most urgent job, and wakes another worker if a large one is left waiting. */
static slot *choose(crew *all, const void *worker)
{
    slot *best = NULL;
    int best_urgency = 0;
    size_t large = 0;
    for (slot *job = all->slots; job < all->slots + all->slot_count; job++) {
        int urgent = urgency(all, job, worker);
        large += urgent && is_large(&job->batch);
        if (urgent > best_urgency || (urgent && urgent == best_urgency && job->turn < best->turn)) {
            best = job;
            best_urgency = urgent;
        }
    }
    if (best && large > 1 && best->progress != FREE && is_large(&best->batch))
        pthread_cond_signal(&all->work);
    return best;
}

static void *work(void *shared)
{
    static void (*const next_stage[])(crew *, slot *) = {
        [FREE] = read_and_scan, [SCANNED] = decide, [DECIDED] = render, [RENDERED] = write_out};
    crew *all = shared;
    const void *worker = &all;

    pthread_mutex_lock(&all->lock);
    while (all->written < all->end) {
        slot *job = choose(all, worker);
        if (!job) {
            pthread_cond_wait(&all->work, &all->lock);
            continue;
        }
        progress reached = job->progress;
        job->progress = BUSY;
        if (reached == FREE)
            job->worker = worker;
        next_stage[reached](all, job);
    }
    pthread_cond_broadcast(&all->work);
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

bool weir_pipeline_run(const weir_pipeline *pipeline, weir_error *error)
{
    crew all = {
        .pipeline = pipeline,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work = PTHREAD_COND_INITIALIZER,
        .slot_count = pipeline->threads == 1 ? 1 : pipeline->threads + 2,
        .helpers = weir_alloc(pipeline->threads, sizeof(pthread_t)),
        .end = UINT64_MAX,
        .error = error,
    };
    all.slots = weir_alloc(all.slot_count, sizeof(slot));
    work(&all);

    for (size_t i = 0; i < all.helper_count; i++)
        pthread_join(all.helpers[i], NULL);
    for (size_t i = 0; i < all.slot_count; i++) {
        weir_batch *batch = &all.slots[i].batch;
        if (batch->extra)
            pipeline->stages.free_extra(batch->extra);
        weir_batch_free(batch, &pipeline->reading);
    }
    free(all.slots);
    free(all.helpers);
    return !all.failed;
}
