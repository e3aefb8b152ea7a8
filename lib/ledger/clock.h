/*
 * Event time. It has two hands:
 *
 *   now      the newest time that a record has shown, if it can be believed. Windows end here.
 *   settled  the time up to which every source has been read. Events mature by this hand.
 *
 * They are the same unless a watermark holds `settled` back for a source that is catching up. A
 * watermark of WEIR_END_OF_TIME lets go.
 *
 * A time more than a horizon ahead is in doubt: its record is filed at `now`, and the hands stay.
 * If the records that follow are far ahead too, the clock jumps, and the join moves the doubted
 * events to where it lands. The longer a stream has run without a jump, the more records it takes,
 * so that a producer which gets one time in a hundred wrong never strings enough of them together.
 *
 * The hands never go back, with one exception. Nothing vouches for the very first time, so if the
 * next two are far behind it, the clock jumps back to them.
 */
#pragma once

#include "ledger/entry.h"

typedef struct {
    weir_time now;     /* WEIR_NO_TIME until a record has shown one */
    weir_time settled; /* likewise */
    int64_t events;    /* counted by the caller: the clock of spans in events */
    weir_time watermark;
    weir_time leap;   /* a time further ahead than this needs confirming */
    weir_time stride; /* the last step: a sparse stream may take such a step again */
    weir_time filed;  /* the last event's, which its shadows share */
    int64_t believed; /* records since the last jump */

    weir_time doubted;   /* the earliest of the times that are in doubt */
    uint64_t doubted_id; /* of the last record with one: it cannot vouch for itself */
    int32_t doubts;      /* such records, in a row */
    bool doubts_event;   /* the last of them is an event, which no label can refute */

    bool afresh;       /* the last jump was the start, or went back: no time before it was sound */
    int64_t jumps;     /* the start is the first */
    weir_time landing; /* of the last */
} weir_clock;

weir_clock weir_clock_start(weir_span horizon);

/* Moves the hands by an entry, and returns the time under which to file it: between the two. */
weir_time weir_clock_see(weir_clock *clock, const weir_entry *entry);
