/* A slice: what is known of the events that were decided at about the same time. */
#pragma once

#include "base/memory.h"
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
    weir_outcome unheard[2];  /* negatives by a silence that estimates do not believe */
} weir_tally;

/* Events that are alike to the learner. Keys are equal when their bytes are. */
typedef struct {
    uint16_t bin;
    uint16_t group;  /* a model, or a model and a segment */
    uint16_t rarity; /* the events' weight is 2^(rarity / 8): the inverse of their propensity */
    uint8_t side;
    uint8_t decision;
} weir_cell_key;

/* What a refit needs of them. It reads every cell, so their money is kept apart. */
typedef struct {
    weir_cell_key key;
    double events;
    double bases; /* their sum */
    double labels[2];
} weir_cell;

/* A cell's money: one cache line. */
typedef struct {
    double silent;     /* events whose outcome is not in hand, */
    double squares;    /* the squares of what their outcomes change in the cost, */
    weir_costs costs;  /* and their costs */
    double savings[2]; /* what flagging saves, on the negatives and positives in hand */
} weir_stakes;

typedef struct {
    weir_moment oldest, newest;
    weir_tally tally;
    int64_t events[2];    /* by side */
    int64_t labels[2][2]; /* by side, then negative and positive; silence is no label */
} weir_slice_sums;

/* A zeroed slice is empty and ready. */
typedef struct {
    weir_slice_sums sums;
    weir_stakes *stakes; /* of each cell; the start of one block that has the next two as well */
    weir_cell *cells;    /* in the order of their first use, which keeps sums reproducible */
    uint32_t *index;     /* open addressing, four slots a cell; each is 0, or 1 + a cell's place */
    uint32_t count;
    uint32_t capacity;
} weir_slice;

/* The mean of its events. */
static inline double weir_cell_base(const weir_cell *cell)
{
    return cell->events > 0 ? cell->bases / cell->events : 0;
}

static inline weir_stakes *weir_stakes_of(const weir_slice *slice, const weir_cell *cell)
{
    return &slice->stakes[cell - slice->cells];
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
static inline void weir_outcome_count(weir_outcome *outcome, bool positive, const weir_costs *costs,
                                      int sign)
{
    outcome->cost_if[WEIR_PASS] += sign * (positive ? costs->fn : costs->tn);
    outcome->cost_if[WEIR_FLAG] += sign * (positive ? costs->tp : costs->fp);
    if ((outcome->count += sign) == 0)
        *outcome = (weir_outcome){0};
}

void weir_tally_add(weir_tally *sum, const weir_tally *more);

/* The same, with the unheard among the known. */
weir_tally weir_tally_at_face_value(const weir_tally *tally);

static inline void weir_cell_add(weir_cell *restrict sum, const weir_cell *restrict more)
{
    sum->events += more->events;
    sum->bases += more->bases;
    sum->labels[0] += more->labels[0];
    sum->labels[1] += more->labels[1];
}

static inline void weir_stakes_add(weir_stakes *restrict sum, const weir_stakes *restrict more)
{
    /* An empty sum is exactly 0, whatever the rounding of what went in and out. */
    double keep = sum->silent + more->silent != 0;
    sum->silent = keep * (sum->silent + more->silent);
    sum->squares = keep * (sum->squares + more->squares);
    sum->costs.fp = keep * (sum->costs.fp + more->costs.fp);
    sum->costs.fn = keep * (sum->costs.fn + more->costs.fn);
    sum->costs.tp = keep * (sum->costs.tp + more->costs.tp);
    sum->costs.tn = keep * (sum->costs.tn + more->costs.tn);
    sum->savings[0] += more->savings[0];
    sum->savings[1] += more->savings[1];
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

/* Two hints that a key is about to be counted. The second needs what the first has fetched. */
static inline void weir_slice_expect_slot(const weir_slice *slice, weir_cell_key key)
{
    if (slice->count)
        weir_prefetch(&slice->index[weir_slice_home(slice, key)]);
}

static inline void weir_slice_expect_cell(const weir_slice *slice, weir_cell_key key)
{
    if (!slice->count)
        return;
    uint32_t slot = slice->index[weir_slice_home(slice, key)];
    uint32_t place = slot ? slot - 1 : slice->count;
    weir_prefetch(&slice->cells[place]);
    weir_prefetch((const char *)&slice->cells[place] + sizeof(weir_cell) - 1);
    weir_prefetch(&slice->stakes[place]);
}

/* Makes room for another cell. */
void weir_slice_grow(weir_slice *slice);

/* Adds to the cell that has the same key, which it makes if there is none. */
static inline void weir_slice_count(weir_slice *slice, const weir_cell *cell,
                                    const weir_stakes *stakes)
{
    if (slice->count == slice->capacity)
        weir_slice_grow(slice);
    uint32_t *slot = weir_slice_probe(slice, cell->key);
    if (*slot) {
        weir_cell_add(&slice->cells[*slot - 1], cell);
        weir_stakes_add(&slice->stakes[*slot - 1], stakes);
    } else {
        slice->cells[slice->count] = *cell;
        slice->stakes[slice->count] = *stakes;
        *slot = ++slice->count;
    }
}

/* Finds or adds a cell. It is valid until another is added. */
const weir_cell *weir_slice_cell(weir_slice *slice, weir_cell_key key);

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
