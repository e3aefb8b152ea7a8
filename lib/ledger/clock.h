/*
 * Event time, which never goes back. It has two hands:
 *
 *   now      the newest time that a record has shown, if it can be believed. Windows end here.
 *   settled  the time up to which every source has been read. Events mature by this hand.
 *
 * They are the same unless a watermark holds `settled` back for a source that is catching up. A
 * watermark of WEIR_END_OF_TIME lets go.
 */
#pragma once

#include "ledger/entry.h"

typedef struct {
    weir_time now;     /* WEIR_NO_TIME until a record has shown one */
    weir_time settled; /* likewise */
    int64_t events;    /* counted by the caller: the clock of spans in events */
    weir_time watermark;
    weir_time leap; /* a time further ahead than this needs confirming */
} weir_clock;

weir_clock weir_clock_start(weir_span horizon);

/* Moves the hands by an entry, and returns the time under which to file it: between the two. */
weir_time weir_clock_see(weir_clock *clock, const weir_entry *entry);
