/* The join: remembers each event for a horizon, so that its labels can find it. */
#pragma once

#include "ledger/clock.h"
#include "ledger/snapshot.h"
#include "ledger/spill.h"

/* What is remembered of an event. The join stores it in less room than this. */
typedef struct {
    weir_time time;   /* as the clock filed it */
    int64_t sequence; /* how many events the join took before it */
    weir_costs costs;
    float propensity; /* the join rounds it to 12 bits */
    uint16_t bin;     /* the learner's: of the score */
    uint16_t stratum; /* the learner's: of the model and segment */
    uint8_t decision;
    uint8_t side;
    uint8_t label; /* none, negative or positive */
    /* From the event to its label, to about 1%, in the horizon's unit. The join sets it. */
    int64_t delay;
} weir_pending;

typedef enum {
    WEIR_MATCHED,
    WEIR_DUPLICATE,
    WEIR_CHANGED,
    WEIR_ORPHAN,
    WEIR_MATCH_KINDS
} weir_match;

/* How the join tells of its work. */
typedef struct {
    void *context;
    /* An event that was not there. It has no label yet. */
    void (*added)(void *context, const weir_pending *event);
    /* It has a new label, in place of `before`, which may be none. */
    void (*labelled)(void *context, const weir_pending *event, weir_label before);
    /* It has reached the horizon, with or without a label, and is forgotten. */
    void (*matured)(void *context, const weir_pending *event);
    /* Its time was in doubt and is now known: it moves from its own to `time`. */
    void (*moved)(void *context, const weir_pending *event, weir_time time);
} weir_join_observer;

typedef struct {
    size_t max_memory; /* 0 is no limit; it takes 8 MiB if it is given less */
    weir_spill *spill; /* may be NULL; joins may share one */
} weir_join_limits;

typedef struct {
    uint64_t labels[WEIR_MATCH_KINDS]; /* a label that waits for its event counts as an orphan */
    uint64_t early;                    /* labels that did, until it came */
    uint64_t unlabelled;               /* events inside the horizon that have no label */
    uint64_t held;                     /* events and waiting labels that take up room */
    const char *trouble;               /* NULL, or why events are being forgotten early */
} weir_join_counts;

typedef struct weir_join weir_join;

/* Reads `clock`, which the caller moves, and which must outlive it. */
weir_join *weir_join_new(weir_span horizon, const weir_clock *clock, weir_join_observer observer,
                         weir_join_limits limits);
void weir_join_free(weir_join *join);

/* Hints come in bursts, so that the processor walks its page tables for several at once. */
#define WEIR_HINT_BURST 8

/* A hint that these ids are used soon after the next hint. */
void weir_join_expect(weir_join *join, const uint64_t ids[WEIR_HINT_BURST]);

/*
 * Adds an event, applies any label that came before it, then its own `label`. Returns false if the
 * id is there already: then only the label counts. An event with no id matures like any other.
 */
bool weir_join_event(weir_join *join, uint64_t id, const weir_pending *event);

/*
 * A negative or a positive, with its own time or WEIR_NO_TIME. The latest wins: by time, and then
 * by arrival. One that finds no event waits for a horizon. One whose time is WEIR_WITH_ITS_EVENT,
 * or that has none and comes before the clock has started, waits until more of its kind come over
 * a horizon later: that is, at least until the next file of them.
 */
void weir_join_label(weir_join *join, uint64_t id, weir_time time, weir_label label);

/* Matures what the clock has left behind. Cheap when there is nothing to do. */
void weir_join_advance(weir_join *join);

/* As they stand at the call. */
const weir_join_counts *weir_join_count(weir_join *join);

void weir_join_save(const weir_join *join, weir_writer *writer);

/*
 * Into a new join whose horizon has the same unit, and whose clock is as it was. The observer hears
 * nothing. If it fails, the join can only be freed.
 */
bool weir_join_load(weir_join *join, weir_reader *reader);
