/*
 * The join is three shelves, each a queue of rows with an index by id:
 *
 *   events    every event of the last horizon, with its label once it has one
 *   early     labels that found no event, for a horizon
 *   timeless  labels that were read ahead of the stream, until their events come
 *
 * Rows leave by the head of their queue, at the instant they are due. An event that was filed out
 * of order can be stuck behind a younger one; a sweep finds it, at most 1/256 of a horizon late.
 *
 * Ids are scrambled with a secret key before they reach an index, so nobody can choose ids that
 * crowd one bucket. The scramble is one-to-one, and no result depends on the key.
 */
#include "ledger/join.h"

#include "base/random.h"
#include "ledger/shelves.h"

#define SWEEPS_PER_HORIZON 256

/*
 * The row of a waiting label has the time at which it came, in the horizon's unit. Its first word
 * is its own time, and its tags count the labels for the same id that it stands for.
 */
enum {
    DUPLICATES,
    CHANGES
};

static inline uint64_t hash_of(const weir_join *join, uint64_t id)
{
    return weir_mix(id ^ join->state.key);
}

/* What stands before this has passed the horizon. */
static inline int64_t cutoff(const weir_join *join)
{
    int64_t from = join->horizon.in_events ? position(join) : join->clock->settled;
    return from > INT64_MIN + join->horizon.length ? from - join->horizon.length : INT64_MIN;
}

/* Time. */

static void refile(weir_join *join, size_t which, int64_t first)
{
    shelf *on = &join->shelves[which];
    for (int64_t i = first > on->queue.head ? first : on->queue.head; i < on->queue.tail; i++) {
        weir_row row;
        weir_queue_get(&on->queue, i, &row);
        weir_pending event;
        weir_row_event(&row, i, &event);
        row.time = join->clock->landing;
        if (row.label != WEIR_ROW_GONE && weir_queue_set(&on->queue, i, &row, row.label) &&
            which == EVENTS)
            join->observer.moved(join->observer.context, &event, row.time);
    }
    on->front = INT64_MIN;
}

/* Rows that were filed while the clock was in doubt, or had no good start, go where it landed. */
static __attribute__((cold)) void follow_jump(weir_join *join)
{
    join_state *state = &join->state;
    refile(join, EVENTS, join->clock->afresh ? 0 : state->sure[EVENTS]);
    if (!join->horizon.in_events)
        refile(join, EARLY, join->clock->afresh ? 0 : state->sure[EARLY]);
    if (join->clock->afresh)
        state->origin = join->clock->landing;
    state->newest = join->clock->landing;
    state->next_sweep = WEIR_NO_TIME;
    state->jumps = join->clock->jumps;
    for (size_t i = 0; i < TIMELESS; i++)
        state->sure[i] = join->shelves[i].queue.tail;
}

static inline void follow_clock(weir_join *join)
{
    if (join->clock->jumps != join->state.jumps)
        follow_jump(join);
}

static inline void mark_sure(weir_join *join, size_t which)
{
    if (!join->clock->doubts)
        join->state.sure[which] = join->shelves[which].queue.tail;
}

static void mature_events(weir_join *join, int64_t before)
{
    shelf *events = &join->shelves[EVENTS];
    for (weir_time time; weir_queue_front(&events->queue, &time); take_front(join, events)) {
        events->front = join->horizon.in_events ? events->queue.head : time;
        /* A horizon in events waits for a label source too. */
        if (events->front >= before || time > join->clock->settled)
            return;
    }
}

static void expire_labels(weir_join *join, shelf *labels, int64_t before)
{
    for (; weir_queue_front(&labels->queue, &labels->front); take_front(join, labels))
        if ((labels->front == WEIR_NO_TIME ? join->state.origin : labels->front) >= before)
            return;
}

void weir_join_advance(weir_join *join)
{
    follow_clock(join);
    mark_sure(join, EVENTS);
    mark_sure(join, EARLY);
    join_state *state = &join->state;
    shelf *events = &join->shelves[EVENTS];
    int64_t before = cutoff(join);
    if (events->front < before)
        mature_events(join, before);
    if (join->shelves[EARLY].front < before && !is_empty(&join->shelves[EARLY]))
        expire_labels(join, &join->shelves[EARLY], before);
    if (events->queue.head < state->disordered_to && before > state->next_sweep) {
        weir_queue_sweep(&events->queue, before, tell_matured, join);
        state->next_sweep = before + join->horizon.length / SWEEPS_PER_HORIZON;
    }
    if (join->counts.trouble && before > state->troubled_to) {
        join->counts.trouble = NULL;
        state->trouble[0] = '\0';
    }
    tidy(join);
}

/* Labels. */

/* A label cannot be newer than the clock, or one wild time would outrank every correction. */
static inline weir_time label_time(const weir_join *join, weir_time time)
{
    return time == WEIR_NO_TIME || time > join->clock->now ? join->clock->now : time;
}

static inline void apply_label(weir_join *join, int64_t number, weir_row *row, weir_time time,
                               weir_label label)
{
    const uint8_t before = row->label;
    const uint32_t report = row->report;
    uint32_t moment = weir_row_moment(row->time, time);
    weir_match match = WEIR_MATCHED;
    if (before != WEIR_NO_LABEL)
        match = before == label ? WEIR_DUPLICATE : WEIR_CHANGED;
    if (match == WEIR_MATCHED || moment >= weir_row_label_moment(row)) {
        int64_t delay =
            join->horizon.in_events ? position(join) - 1 - number : weir_row_age(row->time, time);
        if (match != WEIR_DUPLICATE)
            weir_row_set_label(row, label,
                               delay < join->horizon.length ? delay : join->horizon.length);
        weir_row_set_label_moment(row, moment);
        if (!weir_queue_set(&join->shelves[EVENTS].queue, number, row, before)) {
            match = WEIR_ORPHAN;
            row->label = before;
            row->report = report;
        } else if (match != WEIR_DUPLICATE) {
            weir_pending event;
            weir_row_event(row, number, &event);
            join->observer.labelled(join->observer.context, &event, (weir_label)before);
        }
    }
    join->counts.labels[match]++;
}

static void keep_waiting(weir_join *join, shelf *labels, uint64_t hash, weir_time time,
                         weir_label label)
{
    weir_row row = {.time = position(join), .label = (uint8_t)label, .words = {(uint64_t)time}};
    weir_row old;
    int64_t number = weir_index_find(&labels->index, hash, &old);
    if (number >= 0) {
        memcpy(row.tags, old.tags, sizeof row.tags);
        uint16_t *repeats = &row.tags[old.label == label ? DUPLICATES : CHANGES];
        if (*repeats < UINT16_MAX)
            ++*repeats;
        if (time < (weir_time)old.words[0]) {
            row.label = old.label;
            row.words[0] = old.words[0];
        }
        if (!weir_queue_drop(&labels->queue, number, old))
            return;
        weir_index_renew(&labels->index, hash, number, &row);
    } else {
        weir_index_push(&labels->index, hash, &row);
    }
    keep_in_bounds(join, labels);
}

/* Gives a new event the label that waits for it on this shelf, if one does. */
static void claim_waiting(weir_join *join, shelf *labels, uint64_t hash, weir_row *event)
{
    weir_row row;
    int64_t number = weir_index_find(&labels->index, hash, &row);
    if (number < 0)
        return;
    weir_queue_drop(&labels->queue, number, row);

    uint64_t *counts = join->counts.labels;
    uint64_t claimed = 1U + row.tags[DUPLICATES] + row.tags[CHANGES];
    join->counts.early += claimed;
    counts[WEIR_ORPHAN] -= claimed;
    counts[WEIR_DUPLICATE] += row.tags[DUPLICATES];
    counts[WEIR_CHANGED] += row.tags[CHANGES];
    weir_time time = (weir_time)row.words[0];
    apply_label(join, join->shelves[EVENTS].queue.tail - 1, event,
                time == WEIR_NO_TIME ? event->time : time, (weir_label)row.label);

    if (number == labels->queue.head && !weir_queue_front(&labels->queue, &time) &&
        labels == &join->shelves[TIMELESS])
        weir_index_free(&labels->index);
}

void weir_join_label(weir_join *join, uint64_t id, weir_time time, weir_label label)
{
    follow_clock(join);
    bool timeless = time == WEIR_WITH_ITS_EVENT || (time == WEIR_NO_TIME && !join->clock->jumps &&
                                                    !join->shelves[EVENTS].queue.tail);
    time = label_time(join, timeless ? WEIR_NO_TIME : time);
    uint64_t hash = hash_of(join, id);
    weir_row row;
    int64_t number = weir_index_find(&join->shelves[EVENTS].index, hash, &row);
    if (number >= 0)
        apply_label(join, number, &row, time, label);
    else
        join->counts.labels[WEIR_ORPHAN]++;
    if (number < 0 && id != WEIR_NO_ID) {
        if (timeless)
            expire_labels(join, &join->shelves[TIMELESS], cutoff(join));
        keep_waiting(join, &join->shelves[timeless ? TIMELESS : EARLY], hash,
                     timeless ? WEIR_NO_TIME : time, label);
        mark_sure(join, EARLY);
    }
    tidy(join);
}

/* Events. */

static inline void add_event(weir_join *join, uint64_t id, uint64_t hash, weir_row *row)
{
    shelf *events = &join->shelves[EVENTS];
    int64_t number = events->queue.tail;
    if (id == WEIR_NO_ID)
        weir_queue_push(&events->queue, row);
    else
        weir_index_push(&events->index, hash, row);
    if (row->time >= join->state.newest) {
        join->state.newest = row->time;
    } else if (!join->horizon.in_events) {
        join->state.disordered_to = number + 1;
        events->front = INT64_MIN;
    }
    weir_pending added;
    weir_row_event(row, number, &added);
    join->observer.added(join->observer.context, &added);
}

bool weir_join_event(weir_join *join, uint64_t id, const weir_pending *event)
{
    follow_clock(join);
    shelf *shelves = join->shelves;
    uint64_t hash = hash_of(join, id);
    weir_row row;
    int64_t number = id == WEIR_NO_ID ? -1 : weir_index_find(&shelves[EVENTS].index, hash, &row);
    bool is_new = number < 0;
    if (is_new) {
        number = shelves[EVENTS].queue.tail;
        weir_row_of(event, &row);
        add_event(join, id, hash, &row);
        if (!is_empty(&shelves[EARLY]))
            claim_waiting(join, &shelves[EARLY], hash, &row);
    }
    if (event->label == WEIR_NEGATIVE || event->label == WEIR_POSITIVE)
        apply_label(join, number, &row, event->time, (weir_label)event->label);
    if (is_new && !is_empty(&shelves[TIMELESS]))
        claim_waiting(join, &shelves[TIMELESS], hash, &row);
    keep_in_bounds(join, &shelves[EVENTS]);
    mark_sure(join, EVENTS);
    tidy(join);
    return is_new;
}

void weir_join_expect(weir_join *join, const uint64_t ids[WEIR_HINT_BURST])
{
    uint64_t newer[WEIR_HINT_BURST];
    for (size_t i = 0; i < WEIR_HINT_BURST; i++)
        newer[i] = hash_of(join, ids[i]);
    for (size_t i = 0; i < SHELVES; i++)
        if (!is_empty(&join->shelves[i]))
            weir_index_expect(&join->shelves[i].index, newer, join->hints);
    memcpy(join->hints, newer, sizeof newer);
}
