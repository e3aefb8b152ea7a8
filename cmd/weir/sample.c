/* weir sample: writes the made-up stream, at once or at the pace of its own clock. */
#include "commands.h"

#include "io_file/io_file.h"
#include "sample/sample.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define BATCH_SIZE (64 * 1024)
#define LONGEST_STREAM (500 * 365 * WEIR_DAY)

typedef struct {
    weir_sink *sink;
    weir_buffer lines;
} outlet;

typedef struct {
    outlet out;
    outlet labels; /* it has a sink only with --labels-to */
    double speed;  /* or NaN */
    weir_time first;
    weir_time began; /* on the steady clock */
} player;

static bool read_settings(const weir_options *options, weir_sample_settings *settings,
                          weir_error *error)
{
    *settings = (weir_sample_settings){
        .seed = (uint64_t)options->sample_seed,
        .count = options->sample_count,
        .start = weir_wall_clock(),
        .rate = options->sample_rate,
        .drift = options->sample_drift,
        .labels = (weir_sample_labels)options->sample_labels,
        .frauds_only = options->sample_frauds_only,
        .label_delay = options->sample_delay.length,
        .label_outage = options->sample_outage.length,
    };
    if (options->sample_delay.in_events || options->sample_outage.in_events)
        return weir_fail(error, WEIR_BAD_USAGE, "--delay and --outage take a duration, such as 2h");
    if (options->sample_labels_to && settings->labels != WEIR_SAMPLE_LATE)
        return weir_fail(error, WEIR_BAD_USAGE, "--labels-to needs --label-style late");
    if (options->sample_labels_to && weir_file_overlaps(options->sample_labels_to, "-", true))
        return weir_fail(error, WEIR_BAD_USAGE, "--labels-to names the file that stdout goes to");
    double length = (double)settings->count / settings->rate * (double)WEIR_HOUR;
    if (length + (double)settings->label_delay > (double)LONGEST_STREAM)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "the stream would last over 500 years: raise --rate, or lower --count");
    if (strcmp(options->sample_start, "now") == 0 ||
        weir_time_parse(weir_text_of(options->sample_start), &settings->start, error))
        return true;
    error->status = WEIR_BAD_USAGE;
    return weir_fail_in(error, "--start");
}

static bool flush(outlet *to, weir_error *error)
{
    weir_text lines = weir_buffer_text(&to->lines);
    to->lines.size = 0;
    return !to->sink || to->sink->calls->write(to->sink, lines, error);
}

static bool flush_all(player *play, weir_error *error)
{
    return flush(&play->out, error) && flush(&play->labels, error);
}

/* Sleeps until `time` is due, with nothing left unwritten. */
static bool wait_for(player *play, weir_time time, weir_error *error)
{
    double due = (double)(time - play->first) / play->speed;
    double seconds = (due - (double)(weir_steady_clock() - play->began)) / (double)WEIR_SECOND;
    if (seconds <= 0)
        return true;
    if (!flush_all(play, error))
        return false;
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
    return true;
}

static bool play_all(player *play, weir_sample *sample, weir_error *error)
{
    weir_sample_record record;
    while (weir_sample_next(sample, &record)) {
        if (!isnan(play->speed) && !wait_for(play, record.time, error))
            return false;
        outlet *to = record.is_label && play->labels.sink ? &play->labels : &play->out;
        weir_sample_write(sample, &record, &to->lines);
        if (to->lines.size >= BATCH_SIZE && !flush_all(play, error))
            return false;
    }
    return flush_all(play, error);
}

static bool open_outlet(outlet *to, const char *name, weir_error *error)
{
    to->sink = weir_file_sink(name, WEIR_FILE_REPLACE, error);
    return to->sink != NULL;
}

/* The first failure is the one to report. */
static bool close_outlet(outlet *to, bool ok, weir_error *error)
{
    weir_error later;
    weir_buffer_free(&to->lines);
    return (!to->sink || to->sink->calls->close(to->sink, ok ? error : &later)) && ok;
}

bool weir_sample_command(const weir_options *options, weir_error *error)
{
    weir_sample_settings settings;
    if (!read_settings(options, &settings, error))
        return false;

    weir_sample *sample = weir_sample_new(&settings);
    player play = {
        .speed = options->sample_speed, .first = settings.start, .began = weir_steady_clock()};
    const char *labels_to = options->sample_labels_to;
    bool ok = open_outlet(&play.out, "-", error) &&
              (!labels_to || open_outlet(&play.labels, labels_to, error)) &&
              play_all(&play, sample, error);
    ok = close_outlet(&play.out, ok, error);
    ok = close_outlet(&play.labels, ok, error);
    free(sample);
    return ok;
}
