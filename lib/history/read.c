#include "history/read.h"

#include "base/memory.h"
#include "engine/faults.h"
#include "engine/pipeline.h"

#include <math.h>
#include <stdlib.h>

#define NO_ROW SIZE_MAX
#define MOST_COSTS 1e150 /* in sum: beyond it, a variance would overflow */

/* A label that came apart from its event. */
typedef struct {
    uint64_t id;
    weir_time time;
    uint8_t label;
    bool taken;
} late_label;

typedef struct {
    weir_history *history;
    const weir_archive *archive;
    weir_faults faults;
    const weir_source *source; /* of the last batch */
    uint64_t lines;            /* of that source, before the batch in hand */
    uint64_t bytes;
    double costs; /* the sum of their sizes */

    late_label *labels;
    size_t label_count, label_capacity;

    weir_plan *asides; /* see read_asides; NULL if there are none */
    size_t *places;    /* in the history, of each row of the batch in hand */
    size_t place_capacity;
    uint64_t folds[WEIR_MAX_FOLDS];
    size_t fold_count;
    size_t strange_sides;
} reader;

static bool is_usable(const weir_batch *batch, size_t at, const weir_plan *plan)
{
    bool usable = batch->rows[at].kind == WEIR_ROW_EVENT;
    for (size_t lane = 1; usable && lane < plan->lane_count; lane++)
        usable = batch->lane_rows[at * plan->lane_count + lane].usable;
    return usable;
}

static size_t add_event(reader *in, const weir_batch *batch, size_t at)
{
    const weir_row *row = &batch->rows[at];
    weir_history *history = in->history;
    size_t place = history->count, lane_count = history->plan->lane_count;
    *weir_history_add(history) = (weir_past){.id = row->event.id,
                                             .time = row->event.time,
                                             .labelled_at = WEIR_NO_TIME,
                                             .label = row->label};
    for (size_t lane = 0; lane < lane_count; lane++) {
        const weir_event *event =
            lane ? &batch->lane_rows[at * lane_count + lane].event : &row->event;
        weir_costs costs = event->costs;
        weir_history_set(history, place, lane, event);
        in->costs += fabs(costs.fp) + fabs(costs.fn) + fabs(costs.tp) + fabs(costs.tn);
    }
    return place;
}

static void add_label(reader *in, const weir_row *row)
{
    in->labels =
        weir_grow(in->labels, &in->label_capacity, in->label_count + 1, sizeof *in->labels);
    in->labels[in->label_count++] =
        (late_label){.id = row->event.id, .time = row->event.time, .label = row->label};
}

static bool take_fold(reader *in, weir_past *row, uint64_t value, weir_error *error)
{
    if (value == WEIR_NO_ID)
        return weir_fail(error, WEIR_BAD_USAGE, "--fold-field %s is missing or blank in a row",
                         in->asides->events.shape.fields.items[in->archive->fold_slot].name);
    size_t fold = 0;
    while (fold < in->fold_count && in->folds[fold] != value)
        fold++;
    if (fold == WEIR_MAX_FOLDS)
        return weir_fail(error, WEIR_BAD_USAGE, "--fold-field has more than %d values",
                         WEIR_MAX_FOLDS);
    in->folds[fold] = value;
    in->fold_count += fold == in->fold_count;
    row->fold = (uint8_t)fold;
    return true;
}

/*
 * Rows have no room for the fields that only history has. So the batch is scanned again under a
 * plan whose id is the fold, whose time is that of the label, and whose label is the decision.
 */
static bool read_asides(reader *in, weir_batch *batch, weir_error *error)
{
    weir_batch_scan(batch, &(weir_reading){.plan = in->asides, .most_bytes = SIZE_MAX});
    for (size_t i = 0; i < batch->count; i++) {
        weir_row *aside = &batch->rows[i];
        if (aside->fault != WEIR_FAULT_TIME || in->places[i] == NO_ROW)
            aside->fault = WEIR_FAULT_NONE;
        if (in->places[i] == NO_ROW)
            continue;
        weir_past *row = &in->history->rows[in->places[i]];
        row->labelled_at = aside->event.time;
        row->side = aside->label == WEIR_POSITIVE || aside->label == WEIR_UNKNOWN_LABEL;
        in->strange_sides += aside->label == WEIR_UNKNOWN_LABEL;
        if (in->archive->fold_slot != WEIR_NO_SLOT && !take_fold(in, row, aside->event.id, error))
            return false;
    }
    weir_faults_report(&in->faults, batch, in->lines);
    return true;
}

static weir_plan *plan_asides(const weir_plan *plan, const weir_archive *archive)
{
    if (archive->fold_slot == WEIR_NO_SLOT && archive->side_slot == WEIR_NO_SLOT &&
        archive->label_time_slot == WEIR_NO_SLOT)
        return NULL;
    weir_plan *asides = weir_alloc(1, sizeof *asides);
    *asides = *plan;
    asides->lane_count = 1;
    asides->lanes[0].settings.join = false;
    asides->events.id_slot = archive->fold_slot;
    asides->events.time_slot = archive->label_time_slot;
    asides->events.label_slot = archive->side_slot;
    asides->words = weir_label_words_new("flag,1,true,yes", "pass,0,false,no", &(weir_error){0});
    return asides;
}

static bool take_batch(void *context, weir_batch *batch, weir_error *error)
{
    reader *in = context;
    weir_history *history = in->history;
    if (history->count + batch->count > WEIR_MAX_ROWS)
        return weir_fail(error, WEIR_BAD_USAGE, "history can have at most %u rows", WEIR_MAX_ROWS);
    if (batch->source != in->source)
        in->lines = 0;
    in->source = batch->source;
    in->places = weir_grow(in->places, &in->place_capacity, batch->count, sizeof *in->places);

    size_t before = history->count;
    for (size_t i = 0; i < batch->count; i++) {
        weir_row *row = &batch->rows[i];
        bool usable = is_usable(batch, i, history->plan);
        in->places[i] = usable ? add_event(in, batch, i) : NO_ROW;
        if (row->kind == WEIR_ROW_LABEL)
            add_label(in, row);
        /* An event that no label can find shows as one without a label. */
        if (usable && (row->fault == WEIR_FAULT_ID ||
                       (row->fault == WEIR_FAULT_TIME && !in->archive->needs_times)))
            row->fault = WEIR_FAULT_NONE;
    }
    weir_faults_report(&in->faults, batch, in->lines);
    if (in->asides && history->count > before && !read_asides(in, batch, error))
        return false;
    in->lines += batch->lines;
    in->bytes += batch->cut == WEIR_CUT_MORE ? 0 : batch->piece.bytes.size;
    history->progress("reading",
                      in->archive->size ? (double)in->bytes / (double)in->archive->size : NAN);
    return true;
}

static bool read_sources(reader *in, bool labels, weir_error *error)
{
    const weir_plan *plan = in->history->plan;
    weir_sources sources = labels ? in->archive->labels : in->archive->events;
    if (!sources.count)
        return true;
    weir_pipeline pipeline = {
        .input = weir_input_new(sources, labels ? &plan->labels.shape : &plan->events.shape),
        .reading = {.plan = plan, .labels = labels, .most_bytes = SIZE_MAX},
        .stages = {.context = in, .decide = take_batch},
        .threads = in->archive->threads,
    };
    bool good = weir_pipeline_run(&pipeline, error);
    weir_input_free(pipeline.input);
    return good;
}

/* The join */

typedef struct {
    late_label *slots; /* an empty one has no id */
    size_t mask;
} label_table;

static late_label *slot_of(const label_table *table, uint64_t id)
{
    late_label *slot = &table->slots[id & table->mask];
    for (uint64_t at = id; slot->id != id && slot->id != WEIR_NO_ID;)
        slot = &table->slots[++at & table->mask];
    return slot;
}

/* The latest label of an id wins. One that only repeats it does not make it later. */
static size_t tabulate(const label_table *table, const late_label *labels, size_t count)
{
    size_t distinct = 0;
    for (const late_label *label = labels; label < labels + count; label++) {
        late_label *slot = slot_of(table, label->id);
        bool first = slot->id == WEIR_NO_ID;
        bool changes = label->label != slot->label && label->label != WEIR_UNKNOWN_LABEL &&
                       (label->time >= slot->time || slot->label == WEIR_UNKNOWN_LABEL);
        distinct += first;
        if (first || changes)
            *slot = *label;
    }
    return distinct;
}

/* Every event takes a slot, so that one seen again counts once, whether it has a label or not. */
static void join(weir_history *history, const late_label *labels, size_t count)
{
    size_t size = 2;
    while (size <= count + history->count + history->count / 4)
        size *= 2;
    label_table table = {weir_alloc(size, sizeof(late_label)), size - 1};
    size_t orphans = tabulate(&table, labels, count);
    for (weir_past *row = history->rows; row < history->rows + history->count; row++) {
        if (row->id == WEIR_NO_ID)
            continue;
        late_label *slot = slot_of(&table, row->id);
        row->left_out = slot->taken;
        if (slot->id != WEIR_NO_ID && !slot->taken) {
            orphans--;
            if (slot->label != WEIR_UNKNOWN_LABEL || row->label == WEIR_NO_LABEL) {
                row->label = slot->label;
                row->labelled_at = slot->time;
            }
        }
        *slot = (late_label){.id = row->id, .taken = true};
    }
    free(table.slots);
    weir_history_sweep(history, "their ids had been seen");
    if (orphans)
        weir_history_note(history, "Labels that found no event: %zu.", orphans);
}

bool weir_history_read(weir_history *history, const weir_archive *archive, weir_error *error)
{
    reader in = {
        .history = history, .archive = archive, .asides = plan_asides(history->plan, archive)};
    bool good = read_sources(&in, false, error) && read_sources(&in, true, error);
    history->errors = in.faults.errors;
    if (good && !history->count)
        good = weir_fail(error, WEIR_BAD_USAGE, "%s",
                         in.label_count || history->errors
                             ? "no record is an event that can be used; see --score-field"
                             : "the history is empty");
    if (good && in.costs > MOST_COSTS)
        good = weir_fail(error, WEIR_BAD_USAGE, "the costs add up to more than %g", MOST_COSTS);
    if (good && in.label_count)
        join(history, in.labels, in.label_count);
    if (in.strange_sides)
        weir_history_note(history,
                          "Taken as flagged, as --decision-field says neither flag nor pass: %zu "
                          "events.",
                          in.strange_sides);
    if (in.asides)
        weir_label_words_free(in.asides->words);
    free(in.asides);
    free(in.places);
    free(in.labels);
    return good;
}
