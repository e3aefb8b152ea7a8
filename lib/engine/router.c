#include "engine/router.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "engine/sniff.h"

#include <math.h>
#include <stdlib.h>

#define NOWHERE WEIR_MAX_SINKS
#define SHORT_RAW 1024 /* what is kept of a record that is too big */
#define WIDEST_NOTE 32 /* bytes of a note beside its key */

/* One message among an outlet's bytes. */
typedef struct {
    size_t end;
    const weir_message *origin;
    bool untouched;
} letter;

/* What a batch has for one sink. */
typedef struct {
    weir_buffer bytes;
    letter *letters;
    size_t count;
    size_t capacity;
} parcel;

typedef struct {
    size_t row;
    char *line;
} report;

typedef struct {
    parcel parcels[WEIR_MAX_SINKS];
    report *reports;
    size_t report_count;
    size_t report_capacity;
    weir_buffer raw;
} rendering;

static size_t outlet_of(weir_router *router, weir_sink *sink)
{
    if (!sink)
        return NOWHERE;
    size_t at = 0;
    while (at < router->sink_count && router->sinks[at] != sink)
        at++;
    if (at == router->sink_count)
        router->sinks[router->sink_count++] = sink;
    return at;
}

weir_router weir_router_of(const weir_plan *plan, weir_routes routes)
{
    weir_router router = {.plan = plan, .routes = routes};
    for (size_t decision = 0; decision < WEIR_COUNT(router.outlet); decision++)
        router.outlet[decision] = outlet_of(&router, routes.by_decision[decision]);
    size_t for_records = router.sink_count;
    router.stats_outlet = outlet_of(&router, routes.stats);
    for (size_t i = 0; i < router.sink_count; i++)
        router.headed[i] = i >= for_records || router.sinks[i]->calls->send;
    return router;
}

size_t weir_router_most_bytes(const weir_router *router)
{
    const weir_shape *shape = &router->plan->events.shape;
    size_t notes = 0;
    for (unsigned note = 0; note < WEIR_NOTE_COUNT; note++)
        if (shape->notes & 1U << note)
            notes += strlen(shape->note_keys[note]) + WIDEST_NOTE;

    size_t most = SIZE_MAX;
    for (weir_decision decision = WEIR_PASS; decision <= WEIR_FLAG; decision++) {
        const weir_sink *sink = router->routes.by_decision[decision];
        if (sink && sink->limit < most)
            most = sink->limit;
    }
    return most > notes ? most - notes : 0;
}

static rendering *rendering_of(weir_batch *batch)
{
    if (!batch->extra)
        batch->extra = weir_alloc(1, sizeof(rendering));
    return batch->extra;
}

void weir_router_free_extra(void *extra)
{
    rendering *all = extra;
    for (size_t i = 0; i < WEIR_MAX_SINKS; i++) {
        weir_buffer_free(&all->parcels[i].bytes);
        free(all->parcels[i].letters);
    }
    for (size_t i = 0; i < all->report_count; i++)
        free(all->reports[i].line);
    free(all->reports);
    weir_buffer_free(&all->raw);
    free(all);
}

void weir_router_report(weir_batch *batch, size_t row, json_t *stats)
{
    if (!stats)
        return;
    rendering *all = rendering_of(batch);
    all->reports =
        weir_grow(all->reports, &all->report_capacity, all->report_count + 1, sizeof(report));
    all->reports[all->report_count++] =
        (report){row, weir_must(json_dumps(stats, JSON_COMPACT | JSON_REAL_PRECISION(15)))};
    json_decref(stats);
}

/* Rendering */

static void end_letter(parcel *out, const weir_message *origin, bool untouched)
{
    out->letters = weir_grow(out->letters, &out->capacity, out->count + 1, sizeof(letter));
    out->letters[out->count++] = (letter){out->bytes.size, origin, untouched};
}

static const weir_message *origin_of(const weir_batch *batch, const weir_row *row)
{
    return batch->messages ? &batch->messages->items[row->message] : NULL;
}

static void set_number(weir_value *note, double number)
{
    note->type = isfinite(number) ? WEIR_NUMBER : WEIR_NULL;
    note->number = number;
}

static void set_text(weir_value *note, weir_text text)
{
    note->type = WEIR_STRING;
    note->text = text;
}

static void explain(const weir_plan *plan, const weir_row *row, weir_value *notes)
{
    const weir_verdict *verdict = &row->verdict;
    static const weir_costs unpriced = {NAN, NAN, NAN, NAN};
    const weir_costs *costs = plan->lanes[0].settings.priced ? &row->event.costs : &unpriced;
    double p = verdict->probability;
    set_text(&notes[WEIR_NOTE_DECISION], weir_text_of(weir_decision_names[verdict->decision]));
    set_number(&notes[WEIR_NOTE_PROBABILITY], verdict->probability);
    set_number(&notes[WEIR_NOTE_THRESHOLD], verdict->threshold);
    set_number(&notes[WEIR_NOTE_COST_FLAG], weir_expected_cost(costs, WEIR_FLAG, p));
    set_number(&notes[WEIR_NOTE_COST_PASS], weir_expected_cost(costs, WEIR_PASS, p));
    set_number(&notes[WEIR_NOTE_POLICY], row->version);
    set_text(&notes[WEIR_NOTE_REASON], weir_text_of(weir_reason_name(verdict->reason)));
    set_number(&notes[WEIR_NOTE_PROPENSITY], verdict->propensity);
    unsigned unasked = ~plan->events.shape.notes & ((1U << WEIR_NOTE_ERROR) - 1);
    for (; unasked; unasked &= unasked - 1)
        notes[__builtin_ctz(unasked)].type = WEIR_ABSENT;
}

/* Writes the record with its cause, or, if it is broken, at most `raw` bytes of it as text. */
static void write_error(weir_batch *batch, const weir_row *row, weir_writing how, size_t raw,
                        weir_buffer *out)
{
    rendering *all = batch->extra;
    weir_value notes[WEIR_NOTE_COUNT] = {0};
    set_text(&notes[WEIR_NOTE_DECISION], weir_text_of(weir_decision_names[how.decision]));
    set_text(&notes[WEIR_NOTE_ERROR], weir_text_of(weir_batch_text(batch, row->cause)));
    if (how.broken) {
        weir_utf8_mend(row->record.bytes, raw, &all->raw);
        set_text(&notes[WEIR_NOTE_RAW], weir_buffer_text(&all->raw));
    }
    how.notes = notes;
    batch->format->write(batch->scanner, &row->record, &how, out);
    weir_buffer_clear(&all->raw);
}

__attribute__((cold)) static void render_error(const weir_router *router, weir_batch *batch,
                                               const weir_row *row, size_t outlet, bool untouched)
{
    const weir_sink *sink = router->sinks[outlet];
    const weir_message *origin = origin_of(batch, row);
    parcel *out = &rendering_of(batch)->parcels[outlet];
    size_t start = out->bytes.size;
    size_t overhead = origin ? origin->overhead : 0;
    bool too_big = row->fault == WEIR_FAULT_SIZE || row->record.bytes.size >= WEIR_MAX_RECORD;
    weir_writing how = {.broken = row->kind == WEIR_ROW_BROKEN,
                        .as_message = sink->calls->send,
                        .decision = row->verdict.decision};
    /* Under a heading that has no notes, even a broken row can take none. */
    how.untouched = untouched && (!how.broken || (batch->format->write_heading && !how.as_message));
    write_error(batch, row, how, too_big ? SHORT_RAW : SIZE_MAX, &out->bytes);

    size_t raw = out->bytes.size - start < sink->limit ? out->bytes.size - start : sink->limit;
    while (out->bytes.size - start + overhead > sink->limit && raw > 0) {
        out->bytes.size = start;
        how.broken = true;
        how.untouched = false;
        write_error(batch, row, how, raw /= 2, &out->bytes);
    }
    if (how.as_message)
        end_letter(out, origin, how.untouched);
}

static void render_rows(const weir_router *router, weir_batch *batch, size_t from, size_t to)
{
    const weir_plan *plan = router->plan;
    parcel *parcels = rendering_of(batch)->parcels;
    weir_value notes[WEIR_NOTE_COUNT] = {0};
    bool noted = plan->events.shape.notes & ~(1U << WEIR_NOTE_DECISION);
    weir_writing ways[WEIR_COUNT(router->outlet)];
    for (weir_decision decision = WEIR_PASS; decision <= WEIR_UNDECIDED; decision++) {
        const weir_sink *sink = router->routes.by_decision[decision];
        bool untouched = router->routes.only == (int)decision;
        ways[decision] = (weir_writing){.untouched = untouched,
                                        .as_message = sink && sink->calls->send,
                                        .decision = decision,
                                        .notes = noted && !untouched ? notes : NULL};
    }

    size_t errors = router->outlet[WEIR_UNDECIDED];
    for (size_t i = from; i < to; i++) {
        const weir_row *row = &batch->rows[i];
        if (row->kind == WEIR_ROW_LABEL || row->kind == WEIR_ROW_BAD_LABEL)
            continue;
        const weir_writing *how = &ways[row->verdict.decision];
        size_t outlet = router->outlet[row->verdict.decision];
        if (row->kind != WEIR_ROW_EVENT) {
            if (outlet != NOWHERE)
                render_error(router, batch, row, outlet, how->untouched);
            if (router->routes.errors_diverted && outlet != errors)
                render_error(router, batch, row, errors, false);
        } else if (outlet != NOWHERE) {
            if (how->notes)
                explain(plan, row, notes);
            batch->format->write(batch->scanner, &row->record, how, &parcels[outlet].bytes);
            if (how->as_message)
                end_letter(&parcels[outlet], origin_of(batch, row), how->untouched);
        }
    }
}

void weir_router_render(const weir_router *router, weir_batch *batch)
{
    rendering *all = rendering_of(batch);
    size_t done = 0;
    for (size_t i = 0; i < all->report_count; i++) {
        report *next = &all->reports[i];
        parcel *out = &all->parcels[router->stats_outlet];
        render_rows(router, batch, done, next->row);
        done = next->row;
        weir_buffer_add(&out->bytes, weir_text_of(next->line));
        if (router->routes.stats->calls->send)
            end_letter(out, NULL, false);
        else
            weir_buffer_add_byte(&out->bytes, '\n');
        free(next->line);
    }
    all->report_count = 0;
    render_rows(router, batch, done, batch->count);
}

/* Writing */

static bool opens_alike(weir_text opening, weir_text heading, const weir_router *router,
                        const weir_format *format)
{
    const weir_shape *shape = &router->plan->events.shape;
    if (!format->write_heading)
        return strcmp(weir_sniff_format(opening, true, shape->fields.items[shape->key_slot].name),
                      format->name) == 0;
    size_t size = opening.size < heading.size ? opening.size : heading.size;
    return size == 0 || memcmp(opening.data, heading.data, size) == 0;
}

/* Records go only under their own heading, and not onto half a line that a crash has left. */
static bool go_on(const weir_router *router, weir_sink *sink, const weir_format *format,
                  weir_text heading, weir_error *error)
{
    if (sink->opening.size && !opens_alike(sink->opening, heading, router, format))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "cannot add to %s: it has %s than this run writes; name another output",
                         sink->name, format->write_heading ? "another header" : "another format");
    if (!sink->ragged || !format->has_lines)
        return true;
    weir_log(WEIR_LOG_WARNING, "%s ends in half a line; going on below it", sink->name);
    return sink->calls->write(sink, WEIR_TEXT("\n"), error);
}

static bool write_heading(weir_router *router, size_t outlet, weir_batch *batch, weir_error *error)
{
    const weir_format *format = batch->format;
    if (router->headed[outlet] || (batch->cut != WEIR_CUT_HEADING && batch->count == 0))
        return true;
    int only = router->routes.only;
    weir_buffer heading = {0};
    if (format->write_heading)
        format->write_heading(batch->scanner, only >= 0 && router->outlet[only] == outlet,
                              &heading);
    router->headed[outlet] = heading.size > 0 || !format->write_heading;
    weir_sink *sink = router->sinks[outlet];
    weir_text text = weir_buffer_text(&heading);
    bool fine = !router->headed[outlet] || (sink->begun ? go_on(router, sink, format, text, error)
                                                        : sink->calls->write(sink, text, error));
    weir_buffer_free(&heading);
    return fine;
}

static bool write_parcel(weir_sink *sink, parcel *out, weir_error *error)
{
    bool fine = true;
    if (sink->calls->write && out->bytes.size)
        fine = sink->calls->write(sink, weir_buffer_text(&out->bytes), error);
    for (size_t i = 0, start = 0; fine && i < out->count; start = out->letters[i++].end) {
        const letter *next = &out->letters[i];
        weir_text value = {out->bytes.data + start, next->end - start};
        fine = sink->calls->send(sink, value, next->origin, next->untouched, error);
    }
    weir_buffer_clear(&out->bytes);
    out->count = 0;
    return fine;
}

bool weir_router_write(weir_router *router, weir_batch *batch, weir_error *error)
{
    parcel *parcels = rendering_of(batch)->parcels;
    for (size_t i = 0; i < router->sink_count; i++)
        if (!write_heading(router, i, batch, error) ||
            !write_parcel(router->sinks[i], &parcels[i], error))
            return false;
    return true;
}

bool weir_router_sync(const weir_router *router, weir_error *error)
{
    for (size_t i = 0; i < router->sink_count; i++)
        if (!router->sinks[i]->calls->sync(router->sinks[i], error))
            return false;
    return true;
}
