/*
 * Where the engine leaves its figures for other threads. The engine never waits for a viewer, and
 * builds a view only when one has asked, at most twice a second however many ask.
 */
#pragma once

#include "engine/meter.h"

typedef enum {
    WEIR_VIEW_STATS,   /* what --stats writes */
    WEIR_VIEW_DETAILS, /* that, and what the dashboard shows beyond it */
    WEIR_VIEW_COUNT
} weir_view;

typedef struct {
    weir_meter meter;
    bool follows;   /* another instance is the learner */
    weir_time beat; /* when a batch, even an empty one, was last written, by the steady clock */
} weir_pulse;

typedef struct weir_watch weir_watch;

weir_watch *weir_watch_new(void);
void weir_watch_free(weir_watch *watch);

/* For the engine. */

void weir_watch_beat(weir_watch *watch, const weir_meter *meter);
void weir_watch_policy(weir_watch *watch, uint32_t version, bool follows);
bool weir_watch_is_wanted(const weir_watch *watch, weir_view view);
/* Takes over `json`, which may be NULL. */
void weir_watch_show(weir_watch *watch, weir_view view, json_t *json);

/* For viewers. */

weir_pulse weir_watch_pulse(weir_watch *watch);
/* Waits briefly for a fresh one. It is a copy, which the caller frees. May be NULL. */
json_t *weir_watch_view(weir_watch *watch, weir_view view);
