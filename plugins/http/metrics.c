#include "http/metrics.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>

typedef enum {
    COUNTER,
    GAUGE,
    HISTOGRAM
} metric_type;

static const char *const type_names[] = {
    [COUNTER] = "counter", [GAUGE] = "gauge", [HISTOGRAM] = "histogram"};

typedef struct {
    const char *name;
    metric_type type;
    const char *label; /* may be NULL */
    const char *help;
} metric;

typedef struct {
    metric metric;
    size_t offset; /* in weir_meter */
    size_t cells;
    const char *const *words;
} meter_metric;

typedef struct {
    metric metric;
    const char *rows; /* a key of the stats, or NULL for the stats themselves */
    const char *path;
} figure_metric;

static const meter_metric meters[] = {
#define METER(member, cells, name, type, label, words, help)                                       \
    {{name, type, label, help}, offsetof(weir_meter, member), cells, words},
#include "engine/metrics.def"
};

static const figure_metric figures[] = {
#define FIGURE(name, type, rows, label, path, help) {{name, type, label, help}, rows, path},
#include "engine/metrics.def"
};

static const char *const kinds[] = {"known", "estimated"};

/* A metric's heading is written with its first sample, so one without samples leaves no trace. */
typedef struct {
    weir_buffer *out;
    const metric *begun;
} page;

typedef struct {
    const char *suffix; /* of the name; each may be NULL */
    const char *word;   /* the value of the metric's label */
    const char *kind;
    double value;
} sample;

static void add(weir_buffer *out, const char *text)
{
    weir_buffer_add(out, weir_text_of(text));
}

static const char *format_value(double value, char out[WEIR_NUMBER_SIZE])
{
    if (!isfinite(value))
        return isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
    weir_number_format(value, out);
    return out;
}

/* The format has three escapes, and takes all other UTF-8 as it is. */
static void add_label(weir_buffer *out, char before, const char *name, const char *value)
{
    weir_buffer_add_byte(out, before);
    add(out, name);
    add(out, "=\"");
    for (; *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            weir_buffer_add_byte(out, '\\');
        weir_buffer_add_byte(out, (char)(*value == '\n' ? 'n' : *value));
    }
    weir_buffer_add_byte(out, '"');
}

static void add_sample(page *page, const metric *metric, sample sample)
{
    weir_buffer *out = page->out;
    if (page->begun != metric)
        weir_buffer_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", metric->name, metric->help,
                           metric->name, type_names[metric->type]);
    page->begun = metric;
    add(out, metric->name);
    add(out, sample.suffix ? sample.suffix : "");
    if (sample.word)
        add_label(out, '{', metric->label, sample.word);
    if (sample.kind)
        add_label(out, sample.word ? ',' : '{', "kind", sample.kind);
    add(out, sample.word || sample.kind ? "} " : " ");
    char number[WEIR_NUMBER_SIZE];
    add(out, format_value(sample.value, number));
    weir_buffer_add_byte(out, '\n');
}

static void add_histogram(page *page, const metric *metric, const double *cells,
                          const double *bounds)
{
    double count = 0;
    for (size_t i = 0; i < WEIR_SCORE_BUCKETS; i++) {
        char bound[WEIR_NUMBER_SIZE];
        count += cells[i];
        add_sample(page, metric, (sample){"_bucket", format_value(bounds[i], bound), NULL, count});
    }
    add_sample(page, metric, (sample){.suffix = "_sum", .value = cells[WEIR_SCORE_BUCKETS]});
    add_sample(page, metric, (sample){.suffix = "_count", .value = count});
}

static void add_meter(page *page, const meter_metric *meter, const weir_meter *values,
                      weir_score_kind score_kind)
{
    double cells[sizeof *values / sizeof(double)];
    memcpy(cells, (const char *)values + meter->offset, meter->cells * sizeof *cells);
    if (meter->metric.type == HISTOGRAM) {
        add_histogram(page, &meter->metric, cells, weir_score_bounds(score_kind));
        return;
    }
    for (size_t i = 0; i < meter->cells; i++) {
        const char *word = meter->words ? meter->words[i] : NULL;
        if (!isnan(cells[i]) && (word || !meter->words))
            add_sample(page, &meter->metric, (sample){.word = word, .value = cells[i]});
    }
}

/* The figure at `path`, with `kind` for its "*"; NaN if there is none. */
static double look_up(const json_t *json, const char *path, const char *kind)
{
    while (json && *path && *path != '=') {
        size_t size = strcspn(path, ".=");
        json = *path == '*' ? json_object_get(json, kind) : json_object_getn(json, path, size);
        path += size + (path[size] == '.');
    }
    if (*path == '=' && json_is_string(json))
        return strcmp(json_string_value(json), path + 1) == 0;
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static bool has_kinds(const figure_metric *figure)
{
    return strchr(figure->path, '*');
}

static void add_row(page *page, const figure_metric *figure, const char *word, const json_t *row)
{
    bool by_kind = has_kinds(figure);
    for (size_t i = 0; i < (by_kind ? WEIR_COUNT(kinds) : 1); i++) {
        double value = look_up(row, figure->path, kinds[i]);
        if (!isnan(value))
            add_sample(page, &figure->metric,
                       (sample){.word = word, .kind = by_kind ? kinds[i] : NULL, .value = value});
    }
}

static void add_figure(page *page, const figure_metric *figure, const json_t *stats)
{
    if (!figure->rows) {
        add_row(page, figure, NULL, stats);
        return;
    }
    json_t *rows = json_object_get(stats, figure->rows);
    const char *word;
    json_t *row;
    json_object_foreach(rows, word, row)
    {
        if (strcmp(figure->rows, "labels") != 0 || strcmp(word, "orphan") != 0) {
            add_row(page, figure, word, row);
            continue;
        }
        /* A counter must not fall, as orphans do when an early label's event comes. */
        json_t *ever = json_integer(json_integer_value(row) +
                                    json_integer_value(json_object_get(stats, "early_labels")));
        add_row(page, figure, word, ever);
        json_decref(ever);
    }
}

void weir_metrics_write(const weir_pulse *pulse, const json_t *stats, weir_score_kind score_kind,
                        weir_buffer *out)
{
    page page = {.out = out};
    for (size_t i = 0; i < WEIR_COUNT(meters); i++)
        add_meter(&page, &meters[i], &pulse->meter, score_kind);
    for (size_t i = 0; stats && !pulse->follows && i < WEIR_COUNT(figures); i++)
        add_figure(&page, &figures[i], stats);
}

/* A row of the manual, as far as the end of its labels. */
static void begin_row(weir_buffer *out, const metric *metric)
{
    weir_buffer_printf(out, "| `%s` | %s | ", metric->name, type_names[metric->type]);
    if (metric->label)
        weir_buffer_printf(out, "`%s`", metric->label);
}

void weir_metrics_describe(bool of_learner, weir_buffer *out)
{
    add(out, "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; !of_learner && i < WEIR_COUNT(meters); i++) {
        begin_row(out, &meters[i].metric);
        const char *before = ": ";
        for (size_t cell = 0; meters[i].words && cell < meters[i].cells; cell++)
            if (meters[i].words[cell]) {
                weir_buffer_printf(out, "%s%s", before, meters[i].words[cell]);
                before = ", ";
            }
        weir_buffer_printf(out, " | %s. |\n", meters[i].metric.help);
    }
    for (size_t i = 0; of_learner && i < WEIR_COUNT(figures); i++) {
        begin_row(out, &figures[i].metric);
        if (has_kinds(&figures[i]))
            add(out, figures[i].metric.label ? ", `kind`" : "`kind`");
        weir_buffer_printf(out, " | %s. |\n", figures[i].metric.help);
    }
}
