/* The world that a replay lives in: which labels come back, and when. */
#pragma once

#include "history/history.h"

typedef enum {
    WEIR_FEEDBACK_ALL,
    WEIR_FEEDBACK_CHARGEBACKS, /* the flagged are reviewed; of the passed, positives are reported */
    WEIR_FEEDBACK_BLOCKED      /* likewise, but nothing is heard of the flagged */
} weir_feedback;

typedef struct {
    weir_feedback feedback;
    weir_span delay;   /* the median */
    bool as_recorded;  /* where history has a label's time, that holds */
    weir_span review;  /* of a flagged event; none means as the others */
    weir_span horizon; /* no label that is drawn takes longer */
} weir_world;

/* Both of a replay's clocks, by a span's `in_events`. */
typedef struct {
    int64_t at[2];
} weir_clocks;

/* The labels that are on their way. */
typedef struct weir_post weir_post;

weir_post *weir_post_new(weir_world world);
void weir_post_free(weir_post *post);

/* Sends the label of the event that has just been decided, unless the world withholds it. */
void weir_post_send(weir_post *post, const weir_past *row, weir_decision decision, weir_clocks now);

/* Takes a label that is due: its event's place, and its time or WEIR_NO_TIME. False if none is. */
bool weir_post_take(weir_post *post, weir_clocks now, size_t *row, weir_time *time);
