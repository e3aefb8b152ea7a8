#include "history/history.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <math.h>
#include <stdlib.h>

static void lay_out(weir_lane_cells *layout, const weir_lane *lane)
{
    static const size_t cost_offsets[WEIR_COST_COUNT] = {
        [WEIR_COST_FP] = offsetof(weir_event, costs.fp),
        [WEIR_COST_FN] = offsetof(weir_event, costs.fn),
        [WEIR_COST_TP] = offsetof(weir_event, costs.tp),
        [WEIR_COST_TN] = offsetof(weir_event, costs.tn),
    };
    layout->constant = (weir_event){.time = WEIR_NO_TIME, .costs = lane->settings.costs};
    layout->offsets[layout->count++] = offsetof(weir_event, score);
    layout->offsets[layout->count++] = offsetof(weir_event, base);
    for (size_t cell = 0; cell < WEIR_COST_COUNT; cell++)
        if (!weir_expr_constant(lane->costs[cell], &(double){0}))
            layout->offsets[layout->count++] = cost_offsets[cell];
    if (lane->settings.segmented)
        layout->offsets[layout->count++] = offsetof(weir_event, segment);
    if (lane->settings.by_model)
        layout->offsets[layout->count++] = offsetof(weir_event, model);
}

weir_history *weir_history_new(const weir_plan *plan, weir_on_progress *progress)
{
    weir_history *history = weir_alloc(1, sizeof *history);
    *history = (weir_history){
        .plan = plan, .progress = progress, .weights = {1, 1}, .notes = json_array()};
    for (size_t i = 0; i < plan->lane_count; i++) {
        history->lanes[i].first = history->width;
        lay_out(&history->lanes[i], &plan->lanes[i]);
        history->width += history->lanes[i].count;
    }
    return history;
}

void weir_history_free(weir_history *history)
{
    if (!history)
        return;
    free(history->rows);
    free(history->cells);
    json_decref(history->notes);
    free(history);
}

weir_past *weir_history_add(weir_history *history)
{
    if (history->count == history->capacity) {
        history->rows =
            weir_grow(history->rows, &history->capacity, history->count + 1, sizeof *history->rows);
        history->cells =
            weir_resize(history->cells, history->capacity * history->width, sizeof *history->cells);
    }
    return &history->rows[history->count++];
}

static void copy_row(weir_history *to, size_t place, const weir_history *from, size_t row)
{
    to->rows[place] = from->rows[row];
    memcpy(&to->cells[place * to->width], &from->cells[row * to->width],
           to->width * sizeof *to->cells);
}

void weir_history_sweep(weir_history *history, const char *reason)
{
    size_t gone = 0;
    for (size_t i = 0; i < history->count; i++)
        if (history->rows[i].left_out)
            gone++;
        else if (gone)
            copy_row(history, i - gone, history, i);
    history->count -= gone;
    if (gone)
        weir_history_note(history, "Left out %zu of %zu events: %s.", gone, history->count + gone,
                          reason);
}

size_t weir_history_positives(const weir_history *history)
{
    size_t positives = 0;
    for (size_t i = 0; i < history->count; i++)
        positives += history->rows[i].label == WEIR_POSITIVE;
    return positives;
}

weir_time weir_history_end(const weir_history *history)
{
    weir_time event = WEIR_NO_TIME, label = WEIR_NO_TIME;
    for (const weir_past *row = history->rows; row < history->rows + history->count; row++) {
        event = row->time > event ? row->time : event;
        label = row->labelled_at > label ? row->labelled_at : label;
    }
    return event == WEIR_NO_TIME || event > label ? event : label;
}

typedef struct {
    weir_time time;
    size_t row;
} turn;

static int by_time(const void *a, const void *b)
{
    const turn *x = a, *y = b;
    if (x->time != y->time)
        return x->time < y->time ? -1 : 1;
    return (x->row > y->row) - (x->row < y->row);
}

void weir_history_sort(weir_history *history)
{
    bool sorted = true;
    for (size_t i = 1; i < history->count; i++) {
        weir_past *row = &history->rows[i];
        if (row->time == WEIR_NO_TIME)
            row->time = row[-1].time;
        sorted &= row->time >= row[-1].time;
    }
    if (sorted)
        return;
    turn *turns = weir_alloc(history->count, sizeof *turns);
    for (size_t i = 0; i < history->count; i++)
        turns[i] = (turn){history->rows[i].time, i};
    qsort(turns, history->count, sizeof *turns, by_time);

    const weir_history old = *history;
    history->capacity = old.count;
    history->rows = weir_alloc(old.count, sizeof *old.rows);
    history->cells = weir_alloc(old.count * old.width, sizeof *old.cells);
    for (size_t i = 0; i < old.count; i++)
        copy_row(history, i, &old, turns[i].row);
    free(old.rows);
    free(old.cells);
    free(turns);
}

json_t *weir_text_json(const char *text)
{
    weir_buffer mended = {0};
    weir_utf8_mend(weir_text_of(text), SIZE_MAX, &mended);
    json_t *json = json_string(weir_buffer_string(&mended));
    weir_buffer_free(&mended);
    return json;
}

void weir_history_note(weir_history *history, const char *format, ...)
{
    weir_buffer note = {0};
    va_list arguments;
    va_start(arguments, format);
    weir_buffer_vprintf(&note, format, arguments);
    va_end(arguments);
    json_array_append_new(history->notes, weir_text_json(weir_buffer_string(&note)));
    weir_buffer_free(&note);
}

int weir_decimals(double number)
{
    return number == 0 ? 0 : (int)fmin(fmax(3 - floor(log10(fabs(number))), 0), 12);
}
