#include "history/study.h"

#include "base/memory.h"
#include "files.h"
#include "history/blanks.h"
#include "history/read.h"
#include "io_file/io_file.h"
#include "logger.h"
#include "options/layer.h"
#include "plan.h"
#include "run/run.h"

#include <inttypes.h>

static bool check_names(const weir_options *options, weir_error *error)
{
    const char *settings[] = {options->config, options->policy_file};
    const char *outputs[] = {options->save, options->report};
    const weir_strings inputs[] = {
        weir_source_names(options), options->labels, {(char **)settings, WEIR_COUNT(settings)}};
    for (size_t i = 0; i < WEIR_COUNT(inputs); i++) {
        for (size_t j = 0; j < inputs[i].count; j++)
            if (inputs[i].items[j] && weir_topic_of(inputs[i].items[j]))
                return weir_fail(error, WEIR_BAD_USAGE,
                                 "history comes from files or stdin; copy a topic out first, as "
                                 "with kcat -C -e");
        for (size_t j = 0; j < WEIR_COUNT(outputs); j++)
            if (outputs[j] && !weir_spares(outputs[j], inputs[i], error))
                return false;
    }
    for (size_t i = 0; i < WEIR_COUNT(outputs); i++)
        if (outputs[i] &&
            (strcmp(outputs[i], "-") == 0 || weir_file_overlaps(outputs[i], "-", true)))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "the findings go to stdout, so --save and --report need a file");
    if (options->save && options->report &&
        weir_file_overlaps(options->save, options->report, true))
        return weir_fail(error, WEIR_BAD_USAGE, "--save and --report name the same file");
    return true;
}

/* A --compare is a shadow that reads another score, as it is given. */
static void add_comparison(weir_strings *shadows, const char *field)
{
    weir_buffer spec = {0};
    weir_buffer_printf(&spec, "%zu:--class-weight=1 --score-field=", shadows->count);
    for (; *field; field++)
        weir_buffer_printf(&spec, "\\%c", *field);
    weir_strings_add(shadows, weir_buffer_text(&spec));
    weir_buffer_free(&spec);
}

/* History may hold labels as records of their own, so the join is always on. */
static weir_plan *compile(const weir_options *options, weir_error *error)
{
    weir_options joined = *options;
    char *horizon[] = {(char *)weir_layer_word(options, WEIR_OPTION_horizon)};
    joined.given[WEIR_OPTION_horizon].words = (weir_strings){horizon, 1};
    weir_strings comparisons = {0};
    for (size_t i = 0; i < options->compare.count; i++)
        add_comparison(&comparisons, options->compare.items[i]);
    if (comparisons.count)
        joined.shadows = comparisons;

    weir_plan *plan = NULL;
    if (comparisons.count < WEIR_MAX_LANES)
        plan = weir_plan_compile(&joined, error);
    else
        weir_fail(error, WEIR_BAD_USAGE, "--compare takes at most %d fields", WEIR_MAX_LANES - 1);
    for (size_t lane = 1; plan && lane <= comparisons.count; lane++)
        plan->lanes[lane].compared = true;
    weir_strings_free(&comparisons);
    return plan;
}

/* `path` is NULL for a field that there is no use for. */
static bool add_aside(weir_plan *plan, const char *path, int *slot, weir_error *error)
{
    *slot = WEIR_NO_SLOT;
    return !path ||
           weir_fields_add(&plan->events.shape.fields, weir_text_of(path), false, slot, error);
}

static bool add_asides(const weir_study *study, weir_archive *archive, weir_error *error)
{
    const weir_options *options = study->options;
    weir_shape *shape = &study->plan->events.shape;
    bool sided = options->unlabelled == WEIR_SILENCE_PASSED_NEGATIVE ||
                 options->unlabelled == WEIR_SILENCE_RANDOM;
    if (!add_aside(study->plan, options->fold_field, &archive->fold_slot, error) ||
        !add_aside(study->plan, sided ? options->decision_field : NULL, &archive->side_slot,
                   error) ||
        !add_aside(study->plan, options->labels.count ? NULL : options->labels_time_field,
                   &archive->label_time_slot, error))
        return false;
    if (archive->label_time_slot != WEIR_NO_SLOT && !options->epoch_times)
        shape->time_slots |= UINT64_C(1) << archive->label_time_slot;
    shape->notes = 0;
    return true;
}

static bool read_history(const weir_study *study, const weir_run *run, weir_error *error)
{
    const weir_options *options = study->options;
    weir_told told = {WEIR_GIVEN(options, unlabelled), WEIR_GIVEN(options, horizon)};
    weir_job job = weir_run_job(run);
    weir_archive archive = {
        .events = job.events,
        .labels = job.labels,
        .threads = job.threads,
        .needs_times = options->command == WEIR_COMMAND_replay || options->by_time || told.mode ||
                       told.horizon,
    };
    for (size_t i = 0; i < options->operands.count; i++)
        archive.size += weir_file_size(options->operands.items[i]);
    return add_asides(study, &archive, error) &&
           weir_history_read(study->history, &archive, error) &&
           weir_history_fill_blanks(study->history, told, error);
}

bool weir_study_open(weir_study *study, const weir_options *options, weir_error *error)
{
    *study = (weir_study){.options = options};
    if (!check_names(options, error) || !(study->plan = compile(options, error)))
        return false;
    study->history = weir_history_new(study->plan, weir_logger_progress);
    weir_run run = {.options = options, .plan = study->plan};
    bool good = weir_run_open_sources(&run, error) && read_history(study, &run, error);
    weir_run_close_sources(&run);
    return good;
}

void weir_study_close(weir_study *study)
{
    weir_logger_progress(NULL, 0);
    weir_history_free(study->history);
    weir_plan_free(study->plan);
}

json_t *weir_study_findings(const weir_study *study)
{
    const weir_history *history = study->history;
    return json_pack("{sI sI sI}", "rows", (json_int_t)history->count, "positives",
                     (json_int_t)weir_history_positives(history), "errors",
                     (json_int_t)history->errors);
}

void weir_study_cell(weir_report *table, const json_t *figure, int decimals)
{
    const json_t *mean = json_object_get(figure, "mean"), *sd = json_object_get(figure, "sd");
    if (json_is_number(figure))
        weir_report_cell(table, "%.*f", decimals, json_number_value(figure));
    else if (json_is_number(mean) && json_is_number(sd))
        weir_report_cell(table, "%.*f ± %.*f", decimals, json_number_value(mean), decimals,
                         json_number_value(sd));
    else
        weir_report_cell(table, "-");
}

bool weir_study_print(weir_error *error, const char *format, ...)
{
    weir_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    weir_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    bool good = weir_print(weir_buffer_text(&text), error);
    weir_buffer_free(&text);
    return good;
}

bool weir_study_print_notes(const weir_study *study, weir_error *error)
{
    weir_report lines = {.alignment = "l"};
    weir_report_cell(&lines, "%s", "");
    for (size_t i = 0; i < json_array_size(study->history->notes); i++)
        weir_report_cell(&lines, "%s", json_string_value(json_array_get(study->history->notes, i)));
    return weir_report_print(&lines, error);
}

bool weir_study_verdict(const weir_study *study, weir_error *error)
{
    uint64_t errors = study->history->errors;
    return !errors || weir_fail(error, WEIR_BAD_RECORD, "%" PRIu64 " record%s could not be used",
                                errors, errors == 1 ? "" : "s");
}
