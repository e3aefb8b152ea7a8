/*
 * History: past events and what they turned out to be, all in memory. Of an event it stores only
 * the members that vary, so a row with constant costs takes 48 bytes.
 */
#pragma once

#include "engine/plan.h"

#define WEIR_MAX_ROWS UINT32_MAX
#define WEIR_MAX_FOLDS 100

/* Says what long work is doing, and what share of it is done; NaN if that is not known. */
typedef void weir_on_progress(const char *task, double share);

typedef struct {
    uint64_t id;
    weir_time time;
    weir_time labelled_at; /* when its label became known, or WEIR_NO_TIME */
    uint8_t label;         /* weir_label */
    uint8_t side;          /* weir_decision: what was done with it at the time */
    uint8_t fold;
    bool silent;   /* it is a negative only because no label came */
    bool left_out; /* by the next sweep */
} weir_past;

/* Where a lane's events are in each row of cells. */
typedef struct {
    weir_event constant;
    size_t first, count;
    size_t offsets[sizeof(weir_event) / sizeof(uint64_t)]; /* in a weir_event, of each cell */
} weir_lane_cells;

typedef struct {
    const weir_plan *plan;
    weir_on_progress *progress;
    weir_past *rows;
    uint64_t *cells; /* `width` for each row */
    size_t count, width;
    size_t capacity;
    weir_lane_cells lanes[WEIR_MAX_LANES];
    double weights[2]; /* by side: how many events a row stands for; 1 on average */
    uint64_t errors;   /* records that could not be used */
    json_t *notes;     /* sentences for the user, on what was left out or assumed */
} weir_history;

/* The plan outlives it. */
weir_history *weir_history_new(const weir_plan *plan, weir_on_progress *progress);
void weir_history_free(weir_history *history);

/* Adds a row, whose events the caller then sets, one for each lane. */
weir_past *weir_history_add(weir_history *history);

static inline void weir_history_set(weir_history *history, size_t row, size_t lane,
                                    const weir_event *event)
{
    const weir_lane_cells *layout = &history->lanes[lane];
    uint64_t *cells = &history->cells[row * history->width + layout->first];
    for (size_t i = 0; i < layout->count; i++)
        memcpy(&cells[i], (const char *)event + layout->offsets[i], sizeof *cells);
}

/* The event has no id and no time: the row has them. */
static inline void weir_history_get(const weir_history *history, size_t row, size_t lane,
                                    weir_event *event)
{
    const weir_lane_cells *layout = &history->lanes[lane];
    const uint64_t *cells = &history->cells[row * history->width + layout->first];
    *event = layout->constant;
    for (size_t i = 0; i < layout->count; i++)
        memcpy((char *)event + layout->offsets[i], &cells[i], sizeof *cells);
}

/* Removes the rows that are marked as left out, and notes how many went and why. */
void weir_history_sweep(weir_history *history, const char *reason);

size_t weir_history_positives(const weir_history *history);

/* The newest time of an event or a label, or WEIR_NO_TIME if no event has one. */
weir_time weir_history_end(const weir_history *history);

/* Puts the rows in order of time, and keeps that of equals. One with no time follows its
 * forerunner. */
void weir_history_sort(weir_history *history);

void weir_history_note(weir_history *history, const char *format, ...) WEIR_PRINTF(2);

/* A user's text as a JSON string, mended where it is not UTF-8. The caller frees it. */
json_t *weir_text_json(const char *text);

/* The arguments of "%.*f" for four figures of `number`, or all of its whole part. */
#define WEIR_ROUNDED(number) weir_decimals(number), (double)(number)
int weir_decimals(double number);
