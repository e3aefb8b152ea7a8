/*
 * What the clerk's files share: clerk.c decides, clerk_timing.c chooses the clock, clerk_labels.c
 * merges and clerk_save.c saves.
 */
#pragma once

#include "engine/clerk.h"

#define NAMES_KEPT 32768 /* keys whose names the ledger is known to have */

typedef enum {
    TIMING_UNKNOWN,
    TIMING_OWN,    /* events have times */
    TIMING_ARRIVAL /* none has shown one */
} timing;

struct weir_clerk {
    weir_desk desk;
    weir_decider *deciders[WEIR_MAX_LANES];
    weir_clerk_counts counts;

    timing timing;
    weir_time waiting_since; /* for that to be known, by the wall clock; or 0 */
    weir_label_queue held;   /* labels that came among the events, before the first */

    weir_time arrival;     /* of this batch */
    weir_time ticked;      /* the last arrival that the keeper was told of */
    weir_clock clock;      /* of the events alone, which labels are merged by */
    weir_time origin;      /* the clock's first time in this run */
    weir_time next_report; /* a time, or a count of events */

    weir_label_queue *queue;
    weir_time labels_until; /* all labels up to this time have left the queue */
    weir_time used_ahead;   /* the newest that left it ahead of idle events, or WEIR_NO_TIME */
    weir_label_news news;
    bool events_ended;
    weir_time watermark; /* the last that the keeper was told of */

    weir_batch *batch; /* the one in hand, and the row before which a report belongs */
    size_t row;
    size_t judged; /* rows before this have a verdict, if perhaps by an earlier policy */
    uint64_t named[NAMES_KEPT];
};

/* `reached` is a time, or a count of events, as --stats-every is. */
void weir_clerk_report_if_due(weir_clerk *clerk, int64_t reached);

/* Settles `timing`, if the batch in hand lets it. False if the held labels are to go on waiting. */
bool weir_clerk_settle_timing(weir_clerk *clerk);

/* Makes a row of the next held label, if there is one. */
bool weir_clerk_release_label(weir_clerk *clerk, weir_row *row);

void weir_clerk_note_label(weir_clerk *clerk, uint64_t id, weir_time time, weir_label label);

/* Notes the queued labels with times up to `until`. */
void weir_clerk_take_labels(weir_clerk *clerk, weir_time until);

/* Collects labels, and notes those due before the batch in hand, whose last event is at `last`. */
bool weir_clerk_gather_labels(weir_clerk *clerk, weir_time last, weir_error *error);

static inline void note(weir_clerk *clerk, const weir_entry *entry)
{
    weir_keeper *keeper = clerk->desk.keeper;
    if (keeper)
        keeper->calls->note(keeper, entry);
}

static inline void expect(weir_clerk *clerk, uint64_t id)
{
    weir_keeper *keeper = clerk->desk.keeper;
    if (keeper && keeper->calls->expect)
        keeper->calls->expect(keeper, id);
}

static inline void note_moment(weir_clerk *clerk, weir_entry_kind kind, weir_time time)
{
    note(clerk, &(weir_entry){.kind = (uint8_t)kind, .time = time});
}

static inline void pass_time(weir_clerk *clerk, weir_time time)
{
    if (time >= clerk->next_report && !clerk->desk.stats_every.in_events)
        weir_clerk_report_if_due(clerk, time);
}

static inline bool is_vouched_for(const weir_clock *clock)
{
    return clock->jumps > 1 || clock->believed > 1;
}
