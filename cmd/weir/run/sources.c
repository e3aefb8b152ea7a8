#include "run/run.h"

#include "base/memory.h"
#include "formats.h"
#include "io_file/io_file.h"

#include <sched.h>
#include <stdlib.h>

/* One thread reads, so beyond this many the others would only wait, each with its buffers. */
#define MOST_THREADS 8

static bool add(weir_source_list *list, weir_source *source)
{
    if (source)
        list->items[list->count++] = source;
    return source != NULL;
}

static bool open_files(weir_source_list *list, weir_strings names, weir_error *error)
{
    list->items = weir_alloc(names.count, sizeof(weir_source *));
    for (size_t i = 0; i < names.count; i++)
        if (!weir_topic_of(names.items[i]) && !add(list, weir_file_source(names.items[i], error)))
            return false;
    return true;
}

bool weir_run_open_sources(weir_run *run, weir_error *error)
{
    if (!open_files(&run->events, weir_source_names(run->options), error) ||
        !open_files(&run->labels, run->options->labels, error))
        return false;
    if (run->event_topics.count + run->label_topics.count == 0)
        return true;
    return add(run->event_topics.count ? &run->events : &run->labels,
               weir_kafka_source(run->kafka, error));
}

static void close_all(weir_source_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i]->calls->close(list->items[i]);
    free(list->items);
}

void weir_run_close_sources(weir_run *run)
{
    close_all(&run->events);
    close_all(&run->labels);
}

static size_t threads_of(const weir_options *options)
{
    cpu_set_t allowed;
    if (options->threads)
        return (size_t)options->threads;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > MOST_THREADS)
        return MOST_THREADS;
    return (size_t)CPU_COUNT(&allowed);
}

static const weir_format *format_named(const char *name)
{
    return name ? weir_format_named(weir_all_formats, name) : NULL;
}

weir_job weir_run_job(const weir_run *run)
{
    const weir_options *options = run->options;
    const weir_format *format = format_named(options->format);
    const weir_format *labels_format = format_named(options->labels_format);
    /* A file of labels shows its own format; a topic cannot. */
    if (!labels_format && run->label_topics.count)
        labels_format = format ? format : weir_all_formats[0];
    return (weir_job){
        .plan = run->plan,
        .events = {run->events.items, run->events.count, format, weir_all_formats},
        .labels = {run->labels.items, run->labels.count, labels_format, weir_all_formats},
        .labels_format = run->event_topics.count && run->label_topics.count ? labels_format : NULL,
        .keeper = run->keeper,
        .stats_every = options->stats_every,
        .threads = threads_of(options),
        .watch = run->watch,
    };
}
