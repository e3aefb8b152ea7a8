#include "ledger/shelves.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAST_MEMORY ((size_t)8 << 20)

weir_join *weir_join_new(weir_span horizon, const weir_clock *clock, weir_join_observer observer,
                         weir_join_limits limits)
{
    weir_join *join = weir_alloc(1, sizeof *join);
    join->horizon = horizon;
    join->clock = clock;
    join->observer = observer;
    join->state.jumps = clock->jumps;
    join->state.origin = clock->now;
    join->state.newest = join->state.next_sweep = join->state.troubled_to = WEIR_NO_TIME;
    if (getentropy(&join->state.key, sizeof join->state.key) != 0)
        join->state.key = (uintptr_t)join;

    size_t memory = limits.max_memory ? limits.max_memory : SIZE_MAX;
    size_t pages = (memory > LEAST_MEMORY ? memory : LEAST_MEMORY) / WEIR_PAGE_SIZE;
    join->pool.limit = pages - pages / 32; /* the rest is for the lists of pages */
    join->pool.spill = limits.spill;
    for (size_t i = 0; i < SHELVES; i++) {
        shelf *each = &join->shelves[i];
        each->queue.pool = &join->pool;
        each->index.queue = &each->queue;
        each->index.filter_pages = pages / WEIR_SHARDS / (i == EVENTS ? 4 : 8);
        each->front = INT64_MIN;
    }
    return join;
}

void weir_join_free(weir_join *join)
{
    if (!join)
        return;
    for (size_t i = 0; i < SHELVES; i++) {
        weir_index_free(&join->shelves[i].index);
        weir_queue_free(&join->shelves[i].queue);
    }
    weir_pool_free(&join->pool);
    free(join);
}

void weir_join_report(weir_join *join, const char *trouble)
{
    join_state *state = &join->state;
    bool spill_failed = join->failures != join->pool.failures;
    (void)snprintf(state->trouble, sizeof state->trouble, "%s%s%.900s", trouble,
                   spill_failed ? ", and spilling to disk failed: " : "",
                   spill_failed ? join->pool.error.message : "");
    if (state->troubled_to < position(join))
        state->troubled_to = position(join);
    join->failures = join->pool.failures;
    join->counts.trouble = state->trouble;
}

/* Rows go first, as only a label needs one, while every event needs the index. */
static bool spill_some(weir_join *join)
{
    weir_queue *queue = &join->shelves[0].queue;
    weir_index *index = &join->shelves[0].index;
    for (size_t i = 1; i < SHELVES; i++) {
        if (join->shelves[i].queue.resident > queue->resident)
            queue = &join->shelves[i].queue;
        if (weir_index_resident(&join->shelves[i].index) > weir_index_resident(index))
            index = &join->shelves[i].index;
    }
    if (queue->resident > join->pool.limit / 8 || queue->resident > weir_index_resident(index))
        return weir_queue_spill(queue);
    return weir_index_spill(index);
}

static void spill_enough(void *context)
{
    weir_join *join = context;
    while (join->pool.spill && is_short_of_memory(join) && spill_some(join))
        continue;
}

/* Forgets a page of rows. False if that was the last. */
static bool forget_page(weir_join *join, shelf *from)
{
    if (from == &join->shelves[TIMELESS])
        join->state.troubled_to = INT64_MAX;
    int64_t page = from->queue.head_page;
    for (weir_time time; weir_queue_front(&from->queue, &time);) {
        if (from->queue.head_page != page)
            return true;
        take_front(join, from);
    }
    weir_index_free(&from->index);
    return false;
}

/* A flood of orphans may push out events only until it has a small share of the memory. */
static shelf *least_needed(weir_join *join)
{
    shelf *shelves = join->shelves;
    bool flooded = shelves[EARLY].queue.resident > join->pool.limit / 16;
    if (!flooded && !is_empty(&shelves[EVENTS]))
        return &shelves[EVENTS];
    return &shelves[flooded || is_empty(&shelves[TIMELESS]) ? EARLY : TIMELESS];
}

void weir_join_make_room(weir_join *join, shelf *grown)
{
    if (grown->queue.tail - grown->queue.head > WEIR_MOST_ROWS) {
        weir_join_report(join, "the --horizon holds over 2 billion events, the most that weir can");
        forget_page(join, grown);
    }
    spill_enough(join);
    if (!is_short_of_memory(join))
        return;
    weir_join_report(join, PAST_MEMORY);
    while (is_short_of_memory(join) && forget_page(join, least_needed(join)))
        continue;
}

const weir_join_counts *weir_join_count(weir_join *join)
{
    join->counts.held = 0;
    for (const shelf *each = join->shelves; each < join->shelves + SHELVES; each++)
        join->counts.held += (uint64_t)(each->queue.tail - each->queue.head);
    join->counts.unlabelled = (uint64_t)join->shelves[EVENTS].queue.unlabelled;
    return &join->counts;
}

void weir_join_save(const weir_join *join, weir_writer *writer)
{
    join_state state = join->state;
    memcpy(state.labels, join->counts.labels, sizeof state.labels);
    state.early = join->counts.early;
    weir_put(writer, &state, sizeof state);
    for (size_t i = 0; i < SHELVES; i++) {
        weir_queue_save(&join->shelves[i].queue, writer);
        weir_index_save(&join->shelves[i].index, writer);
    }
}

bool weir_join_load(weir_join *join, weir_reader *reader)
{
    if (!weir_get(reader, &join->state, sizeof join->state))
        return false;
    memcpy(join->counts.labels, join->state.labels, sizeof join->counts.labels);
    join->counts.early = join->state.early;
    join->counts.trouble = join->state.trouble[0] ? join->state.trouble : NULL;
    for (size_t i = 0; i < SHELVES; i++)
        if (!weir_queue_load(&join->shelves[i].queue, reader) ||
            !weir_index_load(&join->shelves[i].index, reader, spill_enough, join))
            return false;
    tidy(join);
    return true;
}
