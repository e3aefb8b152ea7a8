/* The inside of a join, which join.c fills and empties and shelves.c keeps within its memory. */
#pragma once

#include "ledger/index.h"
#include "ledger/row.h"

#define PAST_MEMORY "pending events are being forgotten: they need more than --max-memory"

enum {
    EVENTS,
    EARLY,
    TIMELESS,
    SHELVES
};

typedef struct {
    weir_queue queue;
    weir_index index;
    int64_t front; /* nothing at the head is due before the cutoff passes this */
} shelf;

/* What a snapshot holds besides the shelves. */
typedef struct {
    uint64_t key;
    uint64_t labels[WEIR_MATCH_KINDS];
    uint64_t early;
    int64_t jumps;          /* of the clock, that have been followed */
    int64_t sure[TIMELESS]; /* rows from this number on were filed while the clock was in doubt */
    weir_time origin;       /* where the clock started */
    weir_time newest;       /* of the events */
    int64_t disordered_to;  /* events below this number may be stuck */
    weir_time next_sweep;   /* a cutoff */
    int64_t troubled_to;    /* a position: until then, something that was forgotten may be missed */
    char trouble[sizeof(weir_error)];
} join_state;

struct weir_join {
    weir_span horizon;
    const weir_clock *clock;
    weir_join_observer observer;
    weir_join_counts counts;
    join_state state;
    uint64_t hints[WEIR_HINT_BURST]; /* the hashes of the last */
    uint64_t failures;               /* of the spill, that have been reported */
    weir_pool pool;
    shelf shelves[SHELVES];
};

/* Sets the counts' trouble, and adds why the spill failed if it has. */
void weir_join_report(weir_join *join, const char *trouble);

/* Spills, or else forgets, until the join is within its limits. */
void weir_join_make_room(weir_join *join, shelf *grown);

static inline bool is_empty(const shelf *from)
{
    return from->queue.head == from->queue.tail;
}

/* The present, in the horizon's unit. */
static inline int64_t position(const weir_join *join)
{
    return join->horizon.in_events ? join->shelves[EVENTS].queue.tail : join->clock->now;
}

static inline void tell_matured(void *context, int64_t number, const weir_row *row)
{
    const weir_join *join = context;
    weir_pending event;
    weir_row_event(row, number, &event);
    join->observer.matured(join->observer.context, &event);
}

/* Lets go of the row that weir_queue_front has just found. */
static inline void take_front(weir_join *join, shelf *from)
{
    weir_row row;
    weir_queue_pop(&from->queue, &row);
    if (from == &join->shelves[EVENTS])
        tell_matured(join, from->queue.head - 1, &row);
}

/* Room is kept for a rebuild; but one that needs a quarter of it all may pass the limit instead. */
static inline bool is_short_of_memory(const weir_join *join)
{
    size_t most = join->pool.limit / 4;
    return join->pool.used + (join->pool.reserve < most ? join->pool.reserve : most) >
           join->pool.limit;
}

/* Follows each push. */
static inline void keep_in_bounds(weir_join *join, shelf *grown)
{
    if (is_short_of_memory(join) || grown->queue.tail - grown->queue.head > WEIR_MOST_ROWS)
        weir_join_make_room(join, grown);
}

/* Ends each call that changes the join. */
static inline void tidy(weir_join *join)
{
    if (join->pool.failures != join->failures)
        weir_join_report(join, PAST_MEMORY);
}
