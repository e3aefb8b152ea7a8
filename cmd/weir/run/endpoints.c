#include "run/run.h"

#include "base/memory.h"
#include "io_file/io_file.h"

#include <stdlib.h>

const char *weir_topic_of(const char *name)
{
    static const char scheme[] = "kafka:";
    return strncmp(name, scheme, strlen(scheme)) == 0 ? name + strlen(scheme) : NULL;
}

weir_strings weir_source_names(const weir_options *options)
{
    static char *standard[] = {"-"};
    return options->operands.count ? options->operands : (weir_strings){standard, 1};
}

void weir_sink_names(const weir_options *options, const char *names[WEIR_MAX_SINKS])
{
    const char *diverted[] = {[WEIR_PASS] = options->pass_to,
                              [WEIR_FLAG] = options->flag_to,
                              [WEIR_UNDECIDED] = options->error_to};
    for (int decision = 0; decision < (int)WEIR_COUNT(diverted); decision++) {
        bool wanted = options->only == WEIR_NO_CHOICE || options->only == decision;
        names[decision] = diverted[decision] ? diverted[decision] : wanted ? options->output : NULL;
    }
    names[WEIR_COUNT(diverted)] = options->stats;
}

static bool has(weir_strings list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i], name) == 0)
            return true;
    return false;
}

static bool add_topics(weir_strings *topics, weir_strings names, weir_error *error)
{
    topics->items = weir_alloc(names.count, sizeof *topics->items);
    for (size_t i = 0; i < names.count; i++) {
        char *topic = names.items[i] ? (char *)weir_topic_of(names.items[i]) : NULL;
        if (topic && *topic == '\0')
            return weir_fail(error, WEIR_BAD_USAGE, "\"kafka:\" needs a topic, as in kafka:scored");
        if (topic && !has(*topics, topic))
            topics->items[topics->count++] = topic;
    }
    return true;
}

static bool overwrites(const char *sink, const char *input)
{
    if (weir_topic_of(sink) || weir_topic_of(input))
        return strcmp(sink, input) == 0;
    return weir_file_overlaps(sink, input, false);
}

static const char *best_name(const char *input, const char *sink)
{
    if (strcmp(input, "-") != 0)
        return input;
    return strcmp(sink, "-") != 0 ? sink : "the file on stdin";
}

bool weir_spares(const char *sink, weir_strings inputs, weir_error *error)
{
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] && overwrites(sink, inputs.items[i]))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "%s is both an input and an output, and weir will not write over it",
                             best_name(inputs.items[i], sink));
    return true;
}

static bool check_sources(const weir_run *run, weir_error *error)
{
    const weir_options *options = run->options;
    weir_strings names = weir_source_names(options);
    for (size_t i = 0; i < names.count; i++)
        if (run->event_topics.count && !weir_topic_of(names.items[i]))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "events can come from Kafka or from files, but not from both");
    if (has(names, "-") && has(options->labels, "-"))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "stdin cannot be the source of both events and --labels; labels that come "
                         "among the events need only --horizon");
    for (size_t i = 0; i < run->label_topics.count; i++)
        if (has(run->event_topics, run->label_topics.items[i]))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "kafka:%s cannot be the source of both events and --labels; labels "
                             "that come among the events need only --horizon",
                             run->label_topics.items[i]);
    if (run->event_topics.count && options->only != WEIR_NO_CHOICE && !options->error_to &&
        options->on_error == WEIR_ON_ERROR_MARK)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "--only prints no errors, so on Kafka an event that cannot be decided "
                         "would be lost; add --error-to DEST, or --on-error flag|pass|stop");
    return true;
}

bool weir_run_list_endpoints(weir_run *run, weir_error *error)
{
    const weir_options *options = run->options;
    const char *sinks[WEIR_MAX_SINKS];
    const char *settings[] = {options->config, options->policy_file, options->kafka_config};
    weir_sink_names(options, sinks);
    if (!add_topics(&run->event_topics, weir_source_names(options), error) ||
        !add_topics(&run->label_topics, options->labels, error) ||
        !add_topics(&run->output_topics, (weir_strings){(char **)sinks, WEIR_MAX_SINKS}, error) ||
        !check_sources(run, error))
        return false;

    for (size_t i = 0; i < WEIR_MAX_SINKS; i++)
        if (sinks[i] &&
            !(weir_spares(sinks[i], weir_source_names(options), error) &&
              weir_spares(sinks[i], options->labels, error) &&
              weir_spares(sinks[i], (weir_strings){(char **)settings, WEIR_COUNT(settings)},
                          error)))
            return false;
    return true;
}

void weir_run_free_endpoints(weir_run *run)
{
    free(run->event_topics.items);
    free(run->label_topics.items);
    free(run->output_topics.items);
}
