#include "run/run.h"

#include "base/memory.h"
#include "io_kafka/group.h"

#include <stdlib.h>

/* Reads the time of one kind of message, and nothing else of it. */
typedef struct {
    const weir_format *format;
    weir_shape shape;
    void *scanner; /* NULL if the run has no use for their times */
} time_reader;

struct weir_kafka_wiring {
    time_reader readers[2]; /* by is_label */
    weir_buffer padded;
    json_t *meaning;
};

static weir_time time_of(void *context, weir_text message, bool is_label)
{
    weir_kafka_wiring *wiring = context;
    const time_reader *reader = &wiring->readers[is_label];
    if (!reader->scanner || message.size == 0)
        return WEIR_NO_TIME;
    wiring->padded.size = 0;
    weir_buffer_add(&wiring->padded, message);
    weir_record record;
    weir_value value;
    weir_time time;
    weir_error ignored; /* the engine reports it, when the message has its turn */
    weir_scan scan = reader->format->scan_message(
        reader->scanner, weir_buffer_text(&wiring->padded), &record, &value, &ignored);
    return scan == WEIR_SCAN_RECORD && weir_value_time(&value, &time, &ignored) ? time
                                                                                : WEIR_NO_TIME;
}

static bool start_reader(time_reader *reader, const weir_format *format, const weir_schema *schema)
{
    if (schema->time_slot == WEIR_NO_SLOT || !format || !format->scan_message)
        return false;
    const weir_field *field = &schema->shape.fields.items[schema->time_slot];
    weir_error ignored; /* the plan has taken this path already */
    reader->format = format;
    reader->shape.key_option = "--time-field";
    memcpy(reader->shape.note_keys, schema->shape.note_keys, sizeof reader->shape.note_keys);
    if (weir_fields_add(&reader->shape.fields, weir_text_of(field->name), field->numeric,
                        &reader->shape.key_slot, &ignored))
        reader->scanner = format->scanner_new(&reader->shape);
    return reader->scanner != NULL;
}

static bool has_count_budget(const weir_plan *plan)
{
    return plan->lanes[0].settings.budget.period.length > 0;
}

/* Merging the partitions by time costs a second scan, so only a run that minds time has it. */
static bool start_readers(const weir_run *run)
{
    const weir_plan *plan = run->plan;
    weir_job job = weir_run_job(run);
    const weir_format *format = job.events.format ? job.events.format : job.events.formats[0];
    time_reader *readers = run->kafka_wiring->readers;
    bool events = run->event_topics.count && start_reader(&readers[false], format, &plan->events);
    bool labels =
        run->label_topics.count && start_reader(&readers[true], job.labels.format, &plan->labels);
    return events || labels;
}

static weir_kafka_names names_of(weir_strings strings)
{
    return (weir_kafka_names){(const char *const *)strings.items, strings.count};
}

bool weir_run_open_kafka(weir_run *run, weir_error *error)
{
    const weir_options *options = run->options;
    if (run->event_topics.count + run->label_topics.count + run->output_topics.count == 0)
        return true;
    run->kafka_wiring = weir_alloc(1, sizeof *run->kafka_wiring);
    if (run->plan->lanes[0].settings.join || options->state)
        run->kafka_wiring->meaning = weir_run_meaning(run);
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
        .remembers = options->state != NULL,
        .time_of = start_readers(run) ? time_of : NULL,
        .context = run->kafka_wiring,
    };
    run->kafka = weir_kafka_open(&settings, error);
    return run->kafka != NULL;
}

bool weir_run_check_kafka(const weir_run *run, weir_error *error)
{
    return !run->kafka || weir_kafka_check(run->kafka, run->kafka_wiring->meaning, error);
}

bool weir_run_open_group(weir_run *run, const weir_lane_start *lanes, weir_join_limits limits,
                         weir_error *error)
{
    const weir_plan *plan = run->plan;
    weir_group_settings settings = {
        .lanes = lanes,
        .lane_count = plan->lane_count,
        .limits = limits,
        .meaning = run->kafka_wiring->meaning,
        .state = run->options->state,
        .outside_labels = run->labels.count > 0,
        .stop = weir_stop_flag(),
    };
    if (settings.meaning)
        return (run->keeper = weir_group_keeper(run->kafka, &settings, error)) != NULL;
    weir_keeper *own = NULL;
    if (plan->keeps_ledger)
        own =
            weir_memory_keeper(weir_learner_new(lanes, plan->lane_count, limits), plan->lane_count);
    if (own || has_count_budget(plan) || run->options->config) /* a reload may bring a budget */
        run->keeper = weir_instance_keeper(run->kafka, lanes, plan->lane_count, own);
    return true;
}

void weir_run_close_kafka(weir_run *run)
{
    weir_kafka_wiring *wiring = run->kafka_wiring;
    if (!wiring)
        return;
    weir_kafka_close(run->kafka);
    for (time_reader *reader = wiring->readers; reader < wiring->readers + 2; reader++) {
        if (reader->scanner)
            reader->format->scanner_free(reader->scanner);
        weir_fields_free(&reader->shape.fields);
    }
    weir_buffer_free(&wiring->padded);
    json_decref(wiring->meaning);
    free(wiring);
    run->kafka = NULL;
    run->kafka_wiring = NULL;
}
