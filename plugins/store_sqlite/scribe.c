#include "store_sqlite/scribe.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define EAGER_BYTES ((size_t)4 << 20) /* from here on, rows are written ahead of their commit */
#define MOST_BYTES ((size_t)16 << 20)
#define LOOK_EVERY (100 * WEIR_MILLISECOND)

typedef struct job {
    struct job *next;
    enum {
        ROW,
        POLICY,
        COMMIT
    } kind;
    size_t weight; /* in bytes of memory, roughly */
    union {
        struct {
            weir_table_name table;
            int64_t number;
            size_t size;
        };
        weir_policy *policy;
        struct {
            weir_head head;
            weir_checkpoint checkpoint;
        };
    };
    char bytes[];
} job;

struct weir_scribe {
    weir_database *database;
    pthread_t thread;
    int64_t next_order; /* the thread's own */
    weir_time looked;   /* likewise */

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t has_work;
    pthread_cond_t did_work;
    job *first;
    job *last;
    job *last_commit; /* in the queue, or NULL */
    size_t backlog;   /* the weight of the jobs that are queued or under way */
    bool stopping;
    bool failed;
    weir_error error;
    weir_order *orders;
    size_t order_count;
    size_t order_capacity;
};

/* Returns their weight. */
static size_t free_jobs(job *jobs)
{
    size_t weight = 0;
    for (job *next = NULL; jobs; jobs = next) {
        next = jobs->next;
        weight += jobs->weight;
        if (jobs->kind == POLICY)
            weir_policy_free(jobs->policy);
        else if (jobs->kind == COMMIT)
            weir_head_free(&jobs->head);
        free(jobs);
    }
    return weight;
}

/* Whether a snapshot has taken the row's place before it was ever written. */
static bool is_superseded(const job *row, const job *commit)
{
    if (commit && row->table == WEIR_TABLE_BATCHES)
        return row->number < commit->head.batches.first;
    return commit && row->table == WEIR_TABLE_SNAPSHOT && row->number < commit->head.snapshot.first;
}

/* `commit` is the last of the jobs, or NULL. The sinks go first, while the file is still free. */
static bool do_jobs(weir_database *database, const job *jobs, const job *commit, weir_error *error)
{
    const weir_checkpoint *delivery = NULL;
    for (const job *each = jobs; each; each = each->next)
        if (each->kind == COMMIT && each->checkpoint.deliver)
            delivery = &each->checkpoint;
    if ((delivery && !delivery->deliver(delivery->engine, error)) ||
        !weir_database_begin(database, error))
        return false;
    for (const job *each = jobs; each; each = each->next) {
        if (each->kind == POLICY && !weir_history_put(database, each->policy, error))
            return false;
        if (each->kind == ROW && !is_superseded(each, commit) &&
            !weir_database_put(database, each->table, each->number,
                               (weir_text){each->bytes, each->size}, error))
            return false;
    }
    return !commit ||
           (weir_head_put(database, &commit->head, error) && weir_database_commit(database, error));
}

/* The next four are called with the lock held, and let go of it while they wait. */

static bool work(weir_scribe *scribe, weir_error *error)
{
    job *jobs = scribe->first;
    job *commit = scribe->last_commit;
    job *end = commit ? commit : scribe->last;
    scribe->first = end->next;
    scribe->last_commit = end->next = NULL;

    pthread_mutex_unlock(&scribe->lock);
    bool done = do_jobs(scribe->database, jobs, commit, error);
    size_t weight = free_jobs(jobs);
    pthread_mutex_lock(&scribe->lock);
    scribe->backlog -= weight;
    return done;
}

static bool look_for_orders(weir_scribe *scribe, weir_error *error)
{
    scribe->looked = weir_steady_clock();
    for (;;) {
        weir_order order;
        pthread_mutex_unlock(&scribe->lock);
        bool read = weir_order_get(scribe->database, scribe->next_order, &order, error);
        pthread_mutex_lock(&scribe->lock);
        if (!read || order.number < 0)
            return read;
        scribe->orders = weir_grow(scribe->orders, &scribe->order_capacity, scribe->order_count + 1,
                                   sizeof order);
        scribe->orders[scribe->order_count++] = order;
        scribe->next_order = order.number + 1;
    }
}

static void rest(weir_scribe *scribe)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + LOOK_EVERY * 1000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&scribe->has_work, &scribe->lock, CLOCK_MONOTONIC, &until);
}

static void record_failure(weir_scribe *scribe, const weir_error *error)
{
    if (!scribe->failed)
        scribe->error = *error;
    scribe->failed = true;
}

static void *run(void *context)
{
    weir_scribe *scribe = context;
    pthread_mutex_lock(&scribe->lock);
    while (!scribe->failed && (scribe->last_commit || !scribe->stopping)) {
        weir_error error;
        bool well = true;
        if (weir_steady_clock() - scribe->looked >= LOOK_EVERY)
            well = look_for_orders(scribe, &error);
        else if (scribe->last_commit || scribe->backlog >= EAGER_BYTES)
            well = work(scribe, &error);
        else
            rest(scribe);
        if (!well)
            record_failure(scribe, &error);
        pthread_cond_broadcast(&scribe->did_work);
    }
    pthread_mutex_unlock(&scribe->lock);
    weir_database_roll_back(scribe->database);
    return NULL;
}

static void free_scribe(weir_scribe *scribe)
{
    free_jobs(scribe->first);
    for (size_t i = 0; i < scribe->order_count; i++)
        weir_policy_free(scribe->orders[i].pinned);
    free(scribe->orders);
    pthread_cond_destroy(&scribe->has_work);
    pthread_cond_destroy(&scribe->did_work);
    pthread_mutex_destroy(&scribe->lock);
    free(scribe);
}

weir_scribe *weir_scribe_start(weir_database *database, int64_t commands, weir_error *error)
{
    weir_scribe *scribe = weir_alloc(1, sizeof *scribe);
    scribe->database = database;
    scribe->next_order = commands;
    pthread_mutex_init(&scribe->lock, NULL);
    pthread_cond_init(&scribe->has_work, NULL);
    pthread_cond_init(&scribe->did_work, NULL);

    /* Commands that were left while no weir ran must come before its first decision. */
    pthread_mutex_lock(&scribe->lock);
    bool looked = look_for_orders(scribe, error);
    pthread_mutex_unlock(&scribe->lock);
    if (looked) {
        int cause = pthread_create(&scribe->thread, NULL, run, scribe);
        if (!cause)
            return scribe;
        weir_fail(error, WEIR_IO_FAILED, "cannot start a thread: %s", strerror(cause));
    }
    free_scribe(scribe);
    return NULL;
}

void weir_scribe_stop(weir_scribe *scribe)
{
    if (!scribe)
        return;
    pthread_mutex_lock(&scribe->lock);
    scribe->stopping = true;
    pthread_cond_signal(&scribe->has_work);
    pthread_mutex_unlock(&scribe->lock);
    pthread_join(scribe->thread, NULL);
    free_scribe(scribe);
}

/* Takes over the job, and waits until at most `backlog` is left. */
static void submit(weir_scribe *scribe, job *added, size_t backlog)
{
    added->weight += sizeof *added;
    pthread_mutex_lock(&scribe->lock);
    if (scribe->failed) {
        free_jobs(added);
    } else {
        *(scribe->first ? &scribe->last->next : &scribe->first) = added;
        scribe->last = added;
        scribe->backlog += added->weight;
        if (added->kind == COMMIT)
            scribe->last_commit = added;
    }
    if (scribe->last_commit || scribe->backlog >= EAGER_BYTES)
        pthread_cond_signal(&scribe->has_work);
    while (scribe->backlog > backlog && !scribe->failed)
        pthread_cond_wait(&scribe->did_work, &scribe->lock);
    pthread_mutex_unlock(&scribe->lock);
}

void weir_scribe_put(weir_scribe *scribe, weir_table_name table, int64_t number, weir_text bytes)
{
    job *row = weir_resize(NULL, 1, sizeof *row + bytes.size);
    *row = (job){
        .kind = ROW, .weight = bytes.size, .table = table, .number = number, .size = bytes.size};
    memcpy(row->bytes, bytes.data, bytes.size);
    submit(scribe, row, MOST_BYTES);
}

void weir_scribe_put_policy(weir_scribe *scribe, const weir_policy *policy)
{
    job *added = weir_alloc(1, sizeof *added);
    added->kind = POLICY;
    added->policy = weir_policy_copy(policy);
    added->weight = 4096; /* for its evidence */
    for (size_t i = 0; i < policy->rule_count; i++)
        added->weight += policy->rules[i].curve.count * sizeof(weir_knot);
    submit(scribe, added, MOST_BYTES);
}

void weir_scribe_commit(weir_scribe *scribe, const weir_head *head, weir_checkpoint checkpoint)
{
    job *commit = weir_alloc(1, sizeof *commit);
    *commit = (job){.kind = COMMIT, .head = *head, .checkpoint = checkpoint};
    /* Copies, so that the two threads share no JSON. */
    commit->head.progress = json_deep_copy(head->progress);
    commit->head.policy = json_deep_copy(head->policy);
    submit(scribe, commit, checkpoint.wait ? 0 : MOST_BYTES);
}

void weir_scribe_fail(weir_scribe *scribe, const weir_error *error)
{
    pthread_mutex_lock(&scribe->lock);
    record_failure(scribe, error);
    pthread_mutex_unlock(&scribe->lock);
}

bool weir_scribe_is_well(weir_scribe *scribe, weir_error *error)
{
    pthread_mutex_lock(&scribe->lock);
    bool failed = scribe->failed;
    if (failed)
        *error = scribe->error;
    pthread_mutex_unlock(&scribe->lock);
    return !failed;
}

bool weir_scribe_take_order(weir_scribe *scribe, weir_order *order)
{
    pthread_mutex_lock(&scribe->lock);
    bool any = scribe->order_count;
    if (any) {
        *order = scribe->orders[0];
        memmove(scribe->orders, scribe->orders + 1, --scribe->order_count * sizeof *order);
    }
    pthread_mutex_unlock(&scribe->lock);
    return any;
}
