#include "run/run.h"

#include "engine/progress.h"
#include "formats.h"
#include "io_file/io_file.h"

#define STATS (WEIR_MAX_SINKS - 1)

typedef struct {
    const weir_run *run;
    const char *names[WEIR_MAX_SINKS];
    const json_t *progress;  /* of an earlier run, or NULL */
    const json_t *positions; /* of that run's outputs */
    bool tracked;            /* outputs can be cut back, since the inputs can be read again */
    bool all_read;           /* a finished job has read all that the inputs hold */
} outputs;

static bool is_file(const char *name)
{
    return name && !weir_topic_of(name) && weir_file_standard(name) < 0 &&
           !weir_file_is_special(name);
}

static bool is_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0 ||
           (weir_file_standard(a) >= 0 && weir_file_standard(a) == weir_file_standard(b)) ||
           (!weir_topic_of(a) && !weir_topic_of(b) && weir_file_overlaps(a, b, true));
}

/* Decisions are added to a file whenever it may hold some that will not be made again. */
static weir_file_mode mode_of(const outputs *all, size_t place)
{
    const weir_options *options = all->run->options;
    bool goes_on = all->progress || all->run->event_topics.count;
    if (place == STATS && options->stats_every.length == 0)
        return WEIR_FILE_REPLACE;
    if (all->tracked)
        return WEIR_FILE_TRACK;
    return goes_on ? WEIR_FILE_APPEND : WEIR_FILE_REPLACE;
}

static bool refuse(const char *name, const char *why, weir_error *error)
{
    return weir_fail(error, WEIR_BAD_USAGE,
                     "%s is not the output that the state recorded: %s. It is left as it is; put "
                     "the right one back, or use a new --state",
                     name, why);
}

static bool check_file(const outputs *all, const char *name, weir_error *error)
{
    const json_t *position = weir_file_position_in(all->positions, name);
    bool closed = !position || weir_progress_finished(all->progress);
    if (!position)
        position = weir_file_position_in(weir_progress_past_outputs(all->progress), name);
    bool empty = weir_file_size(name) == 0;
    if (!position && !empty)
        return refuse(name, "it holds something else", error);
    if (!position)
        return !all->all_read || json_array_size(all->positions) == 0 ||
               refuse(name, "all of this input has been decided into another", error);
    bool moved_away = closed && empty && !all->all_read;
    return moved_away || weir_file_holds(name, position, closed) ||
           refuse(name, "it has changed", error);
}

static bool is_still_named(const outputs *all, const json_t *position)
{
    for (size_t i = 0; i < WEIR_MAX_SINKS; i++)
        if (is_file(all->names[i]) &&
            weir_file_position_in(all->positions, all->names[i]) == position)
            return true;
    return false;
}

/* A job that failed before it wrote anything is not bound to its outputs. */
static bool is_part_written(const outputs *all, const json_t *position)
{
    const char *path = json_string_value(json_object_get(position, "path"));
    if (weir_progress_finished(all->progress))
        return false;
    return weir_progress_advanced(all->progress) || !path || !weir_file_holds(path, position, true);
}

static bool check_files(const outputs *all, weir_error *error)
{
    for (size_t i = 0; i < STATS; i++)
        if (is_file(all->names[i]) && !check_file(all, all->names[i], error))
            return false;
    for (size_t i = 0; i < json_array_size(all->positions); i++) {
        const json_t *position = json_array_get(all->positions, i);
        if (!is_still_named(all, position) && is_part_written(all, position))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "the output is not the one that the state recorded, which is part way "
                             "through writing %s. Finish that, or use a new --state",
                             json_string_value(json_object_get(position, "name")));
    }
    return true;
}

/* Takes back what was written after the last checkpoint, or, in a first run, all that is there. */
static bool rewind_file(const outputs *all, const char *name, weir_error *error)
{
    const json_t *position = weir_file_position_in(all->positions, name);
    if (weir_progress_finished(all->progress) && !all->all_read)
        return true; /* the last job's closing statistics stay */
    if (all->progress && !(position && weir_file_holds(name, position, false)))
        return true;
    return weir_file_rewind(name, position, error);
}

static weir_sink *open_sink(weir_run *run, const outputs *all, size_t place, weir_error *error)
{
    const char *name = all->names[place];
    for (size_t i = 0; i < run->sink_count; i++)
        if (is_same(name, run->sink_names[i]))
            return run->sinks[i];

    weir_file_mode mode = mode_of(all, place);
    if (mode == WEIR_FILE_TRACK && is_file(name) && !rewind_file(all, name, error))
        return NULL;
    weir_sink *sink = weir_topic_of(name) ? weir_kafka_sink(run->kafka, weir_topic_of(name), error)
                                          : weir_file_sink(name, mode, error);
    if (sink && mode == WEIR_FILE_APPEND && place != STATS && is_file(name))
        weir_file_sink_mends(sink, weir_all_formats, &run->plan->events.shape);
    if (sink) {
        run->sink_names[run->sink_count] = name;
        run->sinks[run->sink_count++] = sink;
    }
    return sink;
}

static bool is_all_read(const json_t *progress, weir_sources events)
{
    for (size_t i = 0; i < events.count; i++) {
        const weir_source *source = events.sources[i];
        if (weir_progress_offset(progress, source) != weir_file_size(source->name))
            return false;
    }
    return weir_progress_finished(progress);
}

static outputs outputs_of(const weir_run *run, weir_sources events, const json_t *progress)
{
    outputs all = {.run = run, .progress = progress};
    weir_sink_names(run->options, all.names);
    all.positions = weir_progress_outputs(all.progress);
    all.tracked = run->options->state && weir_sources_repeat(events);
    all.all_read = is_all_read(progress, events);
    return all;
}

bool weir_run_check_sinks(const weir_run *run, weir_sources events, const json_t *progress,
                          weir_error *error)
{
    outputs all = outputs_of(run, events, progress);
    return !all.tracked || !progress || check_files(&all, error);
}

bool weir_run_open_sinks(weir_run *run, weir_sources events, weir_error *error)
{
    const json_t *progress = run->keeper ? run->keeper->progress : NULL;
    if (!weir_run_check_sinks(run, events, progress, error))
        return false;

    outputs all = outputs_of(run, events, progress);
    run->routes.only = run->options->only;
    run->routes.errors_diverted = run->options->error_to != NULL;
    for (size_t place = 0; place < WEIR_MAX_SINKS; place++) {
        weir_sink **route = place == STATS ? &run->routes.stats : &run->routes.by_decision[place];
        if (all.names[place] && !(*route = open_sink(run, &all, place, error)))
            return false;
    }
    return true;
}

bool weir_run_close_sinks(weir_run *run, weir_error *error)
{
    bool fine = true;
    weir_error later;
    for (size_t i = 0; i < run->sink_count; i++)
        fine = run->sinks[i]->calls->close(run->sinks[i], fine ? error : &later) && fine;
    return fine;
}
