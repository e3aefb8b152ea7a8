#include "run/run.h"

static weir_kafka_names names_of(weir_strings strings)
{
    return (weir_kafka_names){(const char *const *)strings.items, strings.count};
}

bool weir_run_open_kafka(weir_run *run, weir_error *error)
{
    const weir_options *options = run->options;
    if (run->event_topics.count + run->label_topics.count + run->output_topics.count == 0)
        return true;
    weir_kafka_settings settings = {
        .brokers = options->brokers,
        .group = options->group,
        .config_file = options->kafka_config,
        .properties = names_of(options->kafka_properties),
        .stop_at_end = options->stop_at_end,
        .at_least_once = options->delivery == WEIR_DELIVERY_AT_LEAST_ONCE,
        .events = names_of(run->event_topics),
        .labels = names_of(run->label_topics),
        .outputs = names_of(run->output_topics),
    };
    run->kafka = weir_kafka_open(&settings, error);
    return run->kafka != NULL;
}

void weir_run_close_kafka(weir_run *run)
{
    if (run->kafka)
        weir_kafka_close(run->kafka);
}
