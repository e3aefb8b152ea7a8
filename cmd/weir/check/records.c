/* Tries the options on a sample of each source. */
#include "base/log.h"
#include "base/memory.h"
#include "check/steps.h"
#include "engine/faults.h"
#include "io_file/io_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENOUGH 1000 /* records */
#define PIPE_PATIENCE WEIR_SECOND
#define TOPIC_PATIENCE (10 * WEIR_SECOND)

/* A run does without these fields, so a misspelt one would spoil it in silence. */
enum {
    TIME,
    SEGMENT,
    MODEL,
    OPTIONAL_FIELDS
};

/* What the sources of events showed together. One of them may hold nothing but labels. */
typedef struct {
    const weir_format *format;
    size_t events;
    weir_error no_events;
} findings;

typedef struct {
    const weir_run *run;
    findings *all;
    weir_reading reading;
    weir_source *source;

    size_t wanted; /* records of the kind that the source is for */
    size_t others; /* labels among events */
    size_t faulty; /* of the wanted */
    size_t errors;
    size_t having[OPTIONAL_FIELDS];
    weir_buffer fields; /* those of the first record that could be read */
    weir_faults faults;
    uint64_t lines;
} sample;

static bool names_a_group(const weir_batch *batch, int slot, uint32_t name)
{
    return slot != WEIR_NO_SLOT && weir_names_a_group(batch, name);
}

static void count_row(sample *self, const weir_batch *batch, size_t at)
{
    const weir_plan *plan = self->reading.plan;
    const weir_row *row = &batch->rows[at];
    bool is_label = row->kind == WEIR_ROW_LABEL || row->kind == WEIR_ROW_BAD_LABEL;
    self->errors += weir_is_error(row);
    if (!self->fields.size && (row->kind == WEIR_ROW_EVENT || row->kind == WEIR_ROW_LABEL))
        batch->format->list_fields(batch->scanner, &row->record, &self->fields);
    if (is_label != self->reading.labels) {
        self->others++;
        return;
    }
    self->wanted++;
    self->faulty += row->fault != WEIR_FAULT_NONE;
    self->having[TIME] += row->event.time != WEIR_NO_TIME;
    if (row->kind == WEIR_ROW_EVENT && weir_has_lane_rows(plan)) {
        const weir_lane *lane = &plan->lanes[0];
        const weir_lane_row *groups = &batch->lane_rows[at * plan->lane_count];
        self->having[SEGMENT] += names_a_group(batch, lane->segment_slot, groups->segment_name);
        self->having[MODEL] += names_a_group(batch, lane->model_slot, groups->model_name);
    }
}

/* Only the first fault of each kind is worth a line. */
static void review(sample *self, weir_batch *batch)
{
    bool seen[WEIR_FAULT_COUNT] = {0};
    for (size_t i = 0; i < batch->count; i++) {
        weir_fault fault = batch->rows[i].fault;
        count_row(self, batch, i);
        if (seen[fault] || self->faults.counts[fault])
            batch->rows[i].fault = WEIR_FAULT_NONE;
        seen[fault] = true;
    }
    weir_faults_report(&self->faults, batch, self->lines);
    self->lines += batch->lines;
}

static bool draw(sample *self, weir_sources like, weir_error *error)
{
    const weir_plan *plan = self->reading.plan;
    weir_sources one = {&self->source, 1, like.format, like.formats};
    weir_input *input =
        weir_input_new(one, self->reading.labels ? &plan->labels.shape : &plan->events.shape);
    weir_time deadline =
        weir_steady_clock() + (self->source->calls->poll ? TOPIC_PATIENCE : PIPE_PATIENCE);
    weir_batch batch = {0};
    bool fine = true;
    while (!batch.last && self->wanted < ENOUGH &&
           (!self->source->live || weir_steady_clock() < deadline) &&
           (fine = weir_input_next(input, &batch, false, error))) {
        weir_batch_scan(&batch, &self->reading);
        review(self, &batch);
    }
    if (fine && batch.format && !self->reading.labels) {
        if (!self->all->format)
            self->all->format = batch.format;
        fine = weir_format_follows(batch.format, self->all->format, error) ||
               weir_fail_in(error, "%s", self->source->name);
    }
    weir_batch_free(&batch, &self->reading);
    weir_input_free(input);
    return fine;
}

static bool refuse_field(const sample *self, const char *field, const char *option,
                         weir_error *error)
{
    return weir_fail(error, WEIR_BAD_USAGE,
                     "%s: no record has %s; the first has: %.*s; name the right field with %s",
                     self->source->name, field, WEIR_TEXT_ARGS(self->fields), option);
}

static bool judge_times(const sample *self, weir_error *error)
{
    const weir_options *options = self->run->options;
    bool labels = self->reading.labels;
    const weir_schema *schema = labels ? &self->reading.plan->labels : &self->reading.plan->events;
    if (self->having[TIME] || schema->time_slot == WEIR_NO_SLOT)
        return true;
    const char *field = schema->shape.fields.items[schema->time_slot].name;
    const char *option = labels ? "--labels-time-field" : "--time-field";
    const weir_given *given =
        &options->given[labels ? WEIR_OPTION_labels_time_field : WEIR_OPTION_time_field];
    if (given->words.count && !given->saved)
        return refuse_field(self, field, option, error);
    weir_log(WEIR_LOG_WARNING, "%s: no record has %s, so %s; if they have a time, name it with %s",
             self->source->name, field,
             labels ? "weir cannot tell how late each label was" : "the clock is time of arrival",
             option);
    return true;
}

static bool judge_groups(const sample *self, weir_error *error)
{
    const weir_options *options = self->run->options;
    if (options->segment && !self->having[SEGMENT])
        return refuse_field(self, options->segment, "--segment", error);
    return !options->model_field || self->having[MODEL] ||
           refuse_field(self, options->model_field, "--model-field", error);
}

static bool judge(const sample *self, weir_error *error)
{
    const char *name = self->source->name;
    const char *kind = self->reading.labels ? "label" : "event";
    self->all->events += self->wanted;
    if (!self->wanted && self->others) {
        refuse_field(self, self->run->options->score_field, "--score-field", &self->all->no_events);
        return true;
    }
    if (!self->wanted) {
        weir_log(WEIR_LOG_WARNING, "%s has no %s yet, so its fields were not checked", name, kind);
        return true;
    }
    if (self->faulty == self->wanted)
        return weir_fail(error, WEIR_BAD_USAGE, "%s: these options suit no %s, of %zu tried", name,
                         kind, self->wanted);
    if (!judge_times(self, error) || !(self->reading.labels || judge_groups(self, error)))
        return false;
    size_t all = self->wanted + self->others;
    if (self->errors)
        return weir_fail(error, WEIR_BAD_RECORD, "%s: %zu of %zu records tried could not be used",
                         name, self->errors, all);
    weir_log(WEIR_LOG_INFO, "%s: %zu %s%s tried", name, self->wanted, kind,
             self->wanted == 1 ? "" : "s");
    return true;
}

/* What is read from a named pipe is lost to the run that it was meant for. */
static bool is_named_pipe(const char *name)
{
    struct stat status;
    char *path = strcmp(name, "-") == 0 ? NULL : weir_try(realpath(name, NULL));
    bool is = path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode) && !access(path, R_OK);
    free(path);
    return is;
}

static bool check_source(const weir_run *run, const char *name, bool labels, findings *all,
                         weir_error *error)
{
    const char *topic = weir_topic_of(name);
    if (topic && !run->kafka)
        return true; /* an earlier step has said why */
    if (!topic && (is_named_pipe(name) || (strcmp(name, "-") == 0 && isatty(STDIN_FILENO)))) {
        weir_log(WEIR_LOG_WARNING, "%s was not read, so its fields were not checked",
                 strcmp(name, "-") == 0 ? "the terminal" : name);
        return true;
    }
    sample self = {
        .run = run,
        .all = all,
        .reading = {.plan = run->plan, .labels = labels, .most_bytes = SIZE_MAX},
        .source =
            topic ? weir_kafka_preview(run->kafka, topic, error) : weir_file_source(name, error),
    };
    if (!self.source)
        return false;
    weir_job job = weir_run_job(run);
    bool fine = draw(&self, labels ? job.labels : job.events, error) && judge(&self, error);
    self.source->calls->close(self.source);
    weir_buffer_free(&self.fields);
    return fine;
}

static bool check_sources(const weir_run *run, weir_strings names, bool labels, weir_error *error)
{
    findings all = {0};
    for (size_t i = 0; i < names.count; i++)
        if (!check_source(run, names.items[i], labels, &all, error))
            return false;
    *error = all.no_events;
    return all.events || error->status == WEIR_OK;
}

bool weir_check_events(weir_run *run, weir_error *error)
{
    return check_sources(run, weir_source_names(run->options), false, error);
}

bool weir_check_labels(weir_run *run, weir_error *error)
{
    return check_sources(run, run->options->labels, true, error);
}
