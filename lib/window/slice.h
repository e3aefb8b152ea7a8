/* A slice: what is known of the events that were decided at about the same time. */
#pragma once

#include "policy/event.h"

/* A moment by both clocks: at[0] is the time, and at[1] counts events. Index it by `in_events`. */
typedef struct {
    int64_t at[2];
} weir_moment;

typedef struct {
    int64_t count;
    double cost_if[2]; /* by weir_decision: what each would have cost */
} weir_outcome;

/* The outcomes in hand. */
typedef struct {
    int64_t events[2];        /* by weir_decision */
    weir_outcome known[2][2]; /* by weir_decision, then negative and positive */
} weir_tally;

/* Events that are alike to the learner. Keys are equal when their bytes are. */
typedef struct {
    uint16_t bin;
    uint16_t group;  /* a model, or a model and a segment */
    uint16_t rarity; /* the events' weight is 2^(rarity / 8): the inverse of their propensity */
    uint8_t side;
    uint8_t decision;
} weir_cell_key;

typedef struct {
    weir_cell_key key;
    int64_t events;
    double bases;     /* their sum */
    int64_t silent;   /* events whose outcome is not in hand, */
    weir_costs costs; /* their costs, */
    double squares;   /* and the squares of what their outcomes change in the cost */
    int64_t labels[2];
    double savings[2]; /* what flagging saves, on the negatives and positives in hand */
} weir_cell;

typedef struct {
    weir_moment oldest, newest;
    weir_tally tally;
    int64_t events[2];    /* by side */
    int64_t labels[2][2]; /* by side, then negative and positive; silence is no label */
} weir_slice_sums;

/* A zeroed slice is empty and ready. */
typedef struct {
    weir_slice_sums sums;
    weir_cell *cells; /* in the order of their first use, which keeps sums reproducible */
    uint32_t *index;  /* open addressing, four slots a cell; each is 0, or 1 + a cell's place */
    uint32_t count;
    uint32_t capacity;
} weir_slice;

/* The mean of its events. */
static inline double weir_cell_base(const weir_cell *cell)
{
    return cell->events > 0 ? cell->bases / (double)cell->events : 0;
}

static inline int64_t weir_tally_events(const weir_tally *tally)
{
    return tally->events[WEIR_PASS] + tally->events[WEIR_FLAG];
}

static inline bool weir_slice_is_empty(const weir_slice *slice)
{
    return !slice->count && !weir_tally_events(&slice->sums.tally);
}

/* Counts one outcome if `sign` is 1, and takes it back if `sign` is -1. */
static inline void weir_tally_count(weir_tally *tally, int decision, bool positive,
                                    const weir_costs *costs, int sign)
{
    weir_outcome *outcome = &tally->known[decision][positive];
    outcome->cost_if[WEIR_PASS] += sign * (positive ? costs->fn : costs->tn);
    outcome->cost_if[WEIR_FLAG] += sign * (positive ? costs->tp : costs->fp);
    if ((outcome->count += sign) == 0)
        *outcome = (weir_outcome){0};
}

void weir_tally_add(weir_tally *sum, const weir_tally *more);

static inline void weir_cell_add(weir_cell *restrict sum, const weir_cell *restrict more)
{
    sum->events += more->events;
    sum->bases += more->bases;
    /* An empty sum is exactly 0, whatever the rounding of what went in and out. */
    double keep = (sum->silent += more->silent) != 0;
    sum->costs.fp = keep * (sum->costs.fp + more->costs.fp);
    sum->costs.fn = keep * (sum->costs.fn + more->costs.fn);
    sum->costs.tp = keep * (sum->costs.tp + more->costs.tp);
    sum->costs.tn = keep * (sum->costs.tn + more->costs.tn);
    sum->squares = keep * (sum->squares + more->squares);
    for (int positive = 0; positive < 2; positive++) {
        sum->labels[positive] += more->labels[positive];
        sum->savings[positive] += more->savings[positive];
    }
}

/* Where in the index the search for a key starts. Needs a capacity. */
static inline size_t weir_slice_home(const weir_slice *slice, weir_cell_key key)
{
    uint64_t bits;
    memcpy(&bits, &key, sizeof bits);
    /* Fibonacci hashing, under which neighbouring bins do not collide. */
    return (bits * 0x9e3779b97f4a7c15U >> 32) * slice->capacity >> 30;
}

/* The slot of the index that holds `key`, or else the free one that would. Needs a capacity. */
static inline uint32_t *weir_slice_probe(const weir_slice *slice, weir_cell_key key)
{
    for (size_t at = weir_slice_home(slice, key);; at++) {
        uint32_t *slot = &slice->index[at & (4 * (size_t)slice->capacity - 1)];
        if (!*slot || memcmp(&slice->cells[*slot - 1].key, &key, sizeof key) == 0)
            return slot;
    }
}

/* Adds an empty cell, with a key that the slice does not hold. */
weir_cell *weir_slice_open(weir_slice *slice, weir_cell_key key);

/* Finds or adds a cell. It is valid until another is added. */
static inline weir_cell *weir_slice_cell(weir_slice *slice, weir_cell_key key)
{
    uint32_t place = slice->count ? *weir_slice_probe(slice, key) : 0;
    return place ? &slice->cells[place - 1] : weir_slice_open(slice, key);
}

/* Stretches the slice's span over another. Call it before counting what that holds. */
static inline void weir_slice_reach(weir_slice *slice, weir_moment oldest, weir_moment newest)
{
    weir_slice_sums *sums = &slice->sums;
    bool empty = weir_slice_is_empty(slice);
    for (int unit = 0; unit < 2; unit++) {
        if (empty || oldest.at[unit] < sums->oldest.at[unit])
            sums->oldest.at[unit] = oldest.at[unit];
        if (empty || newest.at[unit] > sums->newest.at[unit])
            sums->newest.at[unit] = newest.at[unit];
    }
}

void weir_slice_add(weir_slice *slice, const weir_slice *from);

/* Adds all of `from` to `slice`, and leaves `from` empty. */
void weir_slice_absorb(weir_slice *slice, weir_slice *from);

/* Moves the cells of the `count` groups from `first` on to as many from `to` on. */
void weir_slice_regroup(weir_slice *slice, unsigned first, unsigned count, unsigned to);

/* Keeps the sums, and the memory. */
void weir_slice_drop_cells(weir_slice *slice);

void weir_slice_free(weir_slice *slice);
