#include "engine/engine.h"

#include "base/memory.h"
#include "engine/clerk.h"
#include "engine/faults.h"
#include "engine/pipeline.h"
#include "engine/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define CHECKPOINT_ROWS 100000
#define CHECKPOINT_TIME (900 * WEIR_MILLISECOND) /* an idle batch may come a tenth later */

struct weir_engine {
    weir_job job;
    weir_input *input;
    weir_labels *labels;
    weir_clerk *clerk;
    weir_router router;
    bool judges; /* each decision stands alone, and is made as its record is scanned */
    bool durable;
    weir_controls controls;
    weir_meter meter; /* the writing stage's */

    /* The ordered stage's. */
    weir_faults faults;
    weir_bookmark *bookmarks;
    uint64_t earlier_errors; /* of the job's earlier runs, so that it ends as if it had only one */
    uint64_t unsaved_rows;
    weir_time saved_at;
    bool advanced; /* the job has decided some of its input, in this run or before */
    bool ended;    /* the last batch of events has come */
    bool halted;   /* by --on-error stop */
    bool lingers;  /* the events have ended, and live labels have not */
    bool finished; /* all input has ended */
};

static bool deliver(void *context, weir_error *error)
{
    const weir_engine *engine = context;
    return weir_router_sync(&engine->router, error);
}

static uint64_t errors_of(const weir_engine *engine)
{
    return engine->earlier_errors + engine->faults.errors +
           weir_clerk_count(engine->clerk).label_errors;
}

/* A run with no --labels hands on what earlier ones have used. */
static json_t *save_labels(const weir_engine *engine)
{
    return engine->labels ? weir_labels_save(engine->labels)
                          : json_deep_copy(json_object_get(engine->job.keeper->progress, "labels"));
}

static bool checkpoint(weir_engine *engine, bool wait, weir_error *error)
{
    if (weir_clerk_holds_labels(engine->clerk))
        return true; /* nothing has been decided, and the bookmarks must not pass them */
    weir_keeper *keeper = engine->job.keeper;
    json_t *progress = weir_progress_of((weir_standing){
        .earlier = keeper->progress,
        .sources = engine->job.events,
        .bookmarks = engine->bookmarks,
        .router = &engine->router,
        .clerk = weir_clerk_save(engine->clerk),
        .labels = save_labels(engine),
        .errors = errors_of(engine),
        .advanced = engine->advanced,
        .finished = engine->finished,
    });
    engine->unsaved_rows = 0;
    engine->saved_at = weir_steady_clock();
    return keeper->calls->checkpoint(keeper, (weir_checkpoint){progress, deliver, engine, wait},
                                     error);
}

/* The stages */

static bool is_undecided(const weir_row *row)
{
    return row->kind == WEIR_ROW_UNDECIDED || row->kind == WEIR_ROW_BROKEN;
}

/* How many rows come before the one at which --on-error stop halts. */
static size_t rows_before_halt(const weir_engine *engine, const weir_batch *batch)
{
    if (batch->faults == 0 || engine->job.plan->on_error != WEIR_ON_ERROR_STOP)
        return batch->count;
    size_t count = 0;
    while (count < batch->count && !is_undecided(&batch->rows[count]))
        count++;
    return count;
}

static void render(void *context, weir_batch *batch)
{
    const weir_engine *engine = context;
    weir_router_render(&engine->router, batch);
}

static void judge_and_render(void *context, weir_batch *batch)
{
    const weir_engine *engine = context;
    size_t count = batch->count;
    batch->count = rows_before_halt(engine, batch);
    weir_batch_judge(batch, engine->job.plan);
    weir_router_render(&engine->router, batch);
    batch->count = count;
}

static bool is_stopping(const weir_engine *engine)
{
    return engine->halted || *engine->controls.stop;
}

/* Reports the batch's faults, cuts it short at a halt, and moves the bookmarks past it. */
static void review(weir_engine *engine, weir_batch *batch)
{
    weir_bookmark *bookmark = &engine->bookmarks[batch->end.source];
    size_t count = rows_before_halt(engine, batch);
    if (count < batch->count) {
        engine->halted = batch->last = true;
        batch->count = count + 1;
        if (batch->messages)
            batch->messages->count = batch->rows[count].message;
    }
    weir_faults_expect_fields(&engine->faults, engine->job.plan, WEIR_ROW_EVENT, batch,
                              bookmark->lines);
    weir_faults_report(&engine->faults, batch, bookmark->lines);
    batch->count = count;

    if (!engine->advanced && batch->cut != WEIR_CUT_MORE) {
        engine->advanced = true;
        engine->earlier_errors = 0; /* more input for a finished job makes a new one */
    }
    engine->ended = batch->last;
    bookmark->place = batch->end;
    bookmark->lines += batch->lines;
    bookmark->ended = batch->last && !is_stopping(engine);
    if (batch->end.source > 0)
        bookmark[-1].ended = true;
}

static void show_views(const weir_engine *engine)
{
    weir_watch *watch = engine->job.watch;
    weir_keeper *keeper = engine->job.keeper;
    if (weir_watch_is_wanted(watch, WEIR_VIEW_STATS))
        weir_watch_show(watch, WEIR_VIEW_STATS, weir_clerk_live_stats(engine->clerk));
    if (weir_watch_is_wanted(watch, WEIR_VIEW_DETAILS))
        weir_watch_show(watch, WEIR_VIEW_DETAILS,
                        json_pack("{s:o?, s:o?}", "stats", weir_clerk_live_stats(engine->clerk),
                                  "details", keeper->calls->details(keeper)));
    weir_watch_policy(watch, keeper->policies[0]->version, keeper->follows);
}

/* Whether labels that are not used now will be there for the next run. */
static bool may_resume_labels(const weir_engine *engine)
{
    return engine->durable && weir_sources_repeat(engine->job.labels);
}

static bool decide(void *context, weir_batch *batch, weir_error *error)
{
    weir_engine *engine = context;
    if (!engine->lingers)
        review(engine, batch);
    if (engine->judges)
        return true;
    if (!weir_clerk_decide(engine->clerk, batch, error))
        return false;

    if (batch->last && !is_stopping(engine)) {
        engine->lingers = !batch->messages && !weir_clerk_has_all_labels(engine->clerk);
        engine->finished = !engine->lingers;
        if (!weir_clerk_finish(engine->clerk, batch, may_resume_labels(engine), error))
            return false;
    }
    if (engine->job.watch && engine->job.keeper)
        show_views(engine);
    engine->unsaved_rows += batch->count;
    batch->barrier = engine->durable && !engine->halted &&
                     (engine->unsaved_rows >= CHECKPOINT_ROWS ||
                      weir_steady_clock() - engine->saved_at >= CHECKPOINT_TIME);
    return true;
}

static bool write_out(void *context, weir_batch *batch, weir_error *error)
{
    weir_engine *engine = context;
    weir_source *source = engine->job.events.sources[0];
    if (engine->job.watch) {
        weir_meter_count(&engine->meter, engine->job.plan, batch, engine->job.plan->keeps_ledger);
        weir_watch_beat(engine->job.watch, &engine->meter);
    }
    return weir_router_write(&engine->router, batch, error) &&
           (!batch->messages ||
            source->calls->done(source, batch->messages->count, batch->last, error)) &&
           (!batch->barrier || checkpoint(engine, false, error));
}

/* Running */

/* No batch is in flight, so each event is decided wholly by the old plan or wholly by the new. */
static bool reload_if_asked(weir_engine *engine, weir_error *error)
{
    if (!atomic_exchange(engine->controls.reload, false))
        return true;
    const weir_plan *plan = engine->controls.replan(engine->controls.context);
    if (!plan)
        return true;
    weir_clerk_reload(engine->clerk, plan);
    engine->job.plan = engine->router.plan = plan;
    engine->judges = weir_clerk_is_idle(plan);
    return !engine->durable || checkpoint(engine, true, error);
}

/* Returns when the events end, or a reload is asked for. */
static bool run_pipeline(weir_engine *engine, weir_error *error)
{
    const weir_job *job = &engine->job;
    weir_sink *const *sinks = engine->router.routes.by_decision;
    weir_decision unwanted = sinks[WEIR_PASS] ? WEIR_FLAG : WEIR_PASS;
    /* Nothing past a halt may be counted, and only rows have an order. */
    bool may_halt = job->watch && job->plan->on_error == WEIR_ON_ERROR_STOP;
    weir_pipeline pipeline = {
        .input = engine->input,
        .reading = {.plan = job->plan,
                    .labels_format = job->labels_format,
                    .most_bytes = weir_router_most_bytes(&engine->router),
                    .sifts = engine->judges && !sinks[unwanted] && !may_halt,
                    .sums_sifted_cost = job->watch != NULL,
                    .unwanted = unwanted},
        .stages = {.context = engine,
                   .scanned = engine->judges ? judge_and_render : NULL,
                   .decide = decide,
                   .render = engine->judges ? NULL : render,
                   .write = write_out,
                   .free_extra = weir_router_free_extra},
        .threads = job->events.sources[0]->calls->poll ? 1 : job->threads,
        .stop = engine->controls.stop,
        .pause = engine->controls.reload,
    };
    return weir_pipeline_run(&pipeline, error);
}

static bool linger(weir_engine *engine, weir_batch *batch, weir_error *error)
{
    while (engine->lingers && !is_stopping(engine)) {
        weir_labels_wait(engine->labels);
        if (!reload_if_asked(engine, error) || !decide(engine, batch, error))
            return false;
        render(engine, batch);
        if (!write_out(engine, batch, error))
            return false;
    }
    return true;
}

/* A file that halted inside a batch is read again from the last checkpoint; a pipe cannot be. */
static bool conclude(weir_engine *engine, weir_batch *batch, weir_error *error)
{
    weir_keeper *keeper = engine->job.keeper;
    bool repeats = engine->halted && weir_sources_repeat(engine->job.events);
    if (engine->durable && !repeats && !checkpoint(engine, true, error))
        return false;
    if (keeper && keeper->calls->finish && !keeper->calls->finish(keeper, error))
        return false;
    /* The labels that were kept for the next run still count in the figures of this one. */
    if (engine->finished && may_resume_labels(engine) &&
        !weir_clerk_finish(engine->clerk, batch, false, error))
        return false;
    if (!keeper || !engine->router.routes.stats)
        return true;
    weir_router_report(batch, 0, weir_clerk_stats(engine->clerk));
    render(engine, batch);
    return weir_router_write(&engine->router, batch, error);
}

static bool judge_the_run(const weir_engine *engine, weir_error *error)
{
    const weir_plan *plan = engine->job.plan;
    weir_clerk_counts counts = weir_clerk_count(engine->clerk);
    uint64_t errors = errors_of(engine);
    if (counts.labels > 0 && counts.events == 0 && !engine->job.labels_format)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "the input held %" PRIu64 " labels and no event, since no record has the "
                         "field \"%s\"; name the score with --score-field",
                         counts.labels,
                         plan->events.shape.fields.items[plan->lanes[0].score_slot].name);
    if (engine->halted)
        return weir_fail(error, WEIR_BAD_RECORD, "stopped there, by --on-error stop");
    return errors == 0 || weir_fail(error, WEIR_BAD_RECORD, "%" PRIu64 " %s could not be used",
                                    errors, errors == 1 ? "record" : "records");
}

bool weir_engine_run(weir_engine *engine, weir_routes routes, weir_controls controls,
                     weir_error *error)
{
    weir_source *first = engine->job.events.sources[0];
    first->deliver = deliver;
    first->engine = engine;
    engine->controls = controls;
    engine->router = weir_router_of(engine->job.plan, routes);

    bool fine = !engine->durable || checkpoint(engine, true, error);
    while (fine && !engine->ended)
        fine = reload_if_asked(engine, error) && run_pipeline(engine, error);
    weir_row none;
    weir_batch after = {.last = true, .rows = &none};
    fine = fine && linger(engine, &after, error) && conclude(engine, &after, error) &&
           judge_the_run(engine, error);
    if (after.extra)
        weir_router_free_extra(after.extra);
    return fine;
}

/* Starting */

static bool resume(weir_engine *engine, const json_t *progress, weir_error *error)
{
    weir_sources events = engine->job.events;
    if (!weir_progress_bookmarks(progress, events, engine->bookmarks, error))
        return false;
    if (!weir_progress_finished(progress) && weir_progress_knows(progress, events))
        engine->advanced = weir_progress_advanced(progress);

    weir_place *places = weir_alloc(events.count, sizeof *places);
    for (size_t i = 0; i < events.count; i++) {
        places[i] = engine->bookmarks[i].place;
        if (engine->bookmarks[i].errors > engine->earlier_errors)
            engine->earlier_errors = engine->bookmarks[i].errors;
    }
    bool fine = weir_input_resume(engine->input, places, error);
    free(places);
    return fine;
}

static bool start(weir_engine *engine, weir_error *error)
{
    const weir_job *job = &engine->job;
    const json_t *progress = job->keeper ? job->keeper->progress : NULL;
    if (engine->durable && !resume(engine, progress, error))
        return false;
    bool events_can_wait = true;
    for (size_t i = 0; i < job->events.count; i++)
        events_can_wait &= !job->events.sources[i]->live;
    weir_label_settings settings = {.sources = job->labels,
                                    .plan = job->plan,
                                    .threads = job->threads,
                                    .events_can_wait = events_can_wait,
                                    .tracked = engine->durable,
                                    .saved = json_object_get(progress, "labels")};
    if (job->labels.count && !(engine->labels = weir_labels_open(settings, error)))
        return false;
    weir_desk desk = {job->plan, job->keeper, engine->labels, job->stats_every, events_can_wait};
    engine->clerk = weir_clerk_new(desk, json_object_get(progress, "clerk"), error);
    return engine->clerk != NULL;
}

weir_engine *weir_engine_new(const weir_job *job, weir_error *error)
{
    weir_engine *engine = weir_alloc(1, sizeof *engine);
    engine->job = *job;
    engine->meter.last_event[0] = NAN;
    engine->input = weir_input_new(job->events, &job->plan->events.shape);
    engine->bookmarks = weir_alloc(job->events.count, sizeof(weir_bookmark));
    engine->judges = weir_clerk_is_idle(job->plan);
    engine->durable = job->keeper && job->keeper->calls->checkpoint;
    if (!start(engine, error)) {
        weir_engine_free(engine);
        return NULL;
    }
    return engine;
}

void weir_engine_halt(weir_engine *engine)
{
    weir_labels_close(engine->labels);
    engine->labels = NULL;
}

void weir_engine_free(weir_engine *engine)
{
    if (!engine)
        return;
    weir_clerk_free(engine->clerk);
    weir_labels_close(engine->labels);
    weir_input_free(engine->input);
    free(engine->bookmarks);
    free(engine);
}
