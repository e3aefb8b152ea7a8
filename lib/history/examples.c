/*
 * The sort is by radix, from the leading digit. Each level spreads a range over buckets between its
 * own least and greatest rank, so scores that crowd near 0 or tie cost no wasted passes, and after
 * a level or two a range fits the cache. Time is linear in the rows.
 */
#include "history/examples.h"

#include "base/memory.h"
#include "base/number.h"
#include "history/outcomes.h"

#include <math.h>
#include <stdlib.h>

#define MOST_BITS 11
#define SHORT_RANGE 24

static void insertion_sort(weir_example *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        weir_example item = items[i];
        size_t at = i;
        for (; at && items[at - 1].rank > item.rank; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static int width_of(uint64_t number)
{
    return 64 - __builtin_clzll(number);
}

static void sort(weir_example *items, weir_example *spare, size_t count)
{
    if (count <= SHORT_RANGE) {
        insertion_sort(items, count);
        return;
    }
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = items[i].rank < least ? items[i].rank : least;
        most = items[i].rank > most ? items[i].rank : most;
    }
    if (least == most)
        return;
    int bits = width_of(count) - 1 < MOST_BITS ? width_of(count) - 1 : MOST_BITS;
    int shift = width_of(most - least) > bits ? width_of(most - least) - bits : 0;
    size_t buckets = ((most - least) >> shift) + 1;

    uint32_t ends[(1 << MOST_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[((items[i].rank - least) >> shift) + 1]++;
    for (size_t i = 1; i < buckets; i++)
        ends[i] += ends[i - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(items[i].rank - least) >> shift]++] = items[i];
    for (size_t i = 0, start = 0; i < buckets; start = ends[i++]) {
        memcpy(items + start, spare + start, (ends[i] - start) * sizeof *items);
        sort(items + start, spare + start, ends[i] - start);
    }
}

static double score_of(const weir_settings *settings, const weir_event *event)
{
    return isnan(settings->class_weight) ? event->base : event->score;
}

static unsigned model_slot(weir_strata *strata, uint64_t id)
{
    unsigned slot = weir_strata_find_model(strata, id);
    if (slot == WEIR_MAX_MODELS && strata->model_count < WEIR_MAX_MODELS)
        strata->models[slot = (unsigned)strata->model_count++].id = id;
    strata->models_overflowed |= slot == WEIR_MAX_MODELS;
    return slot;
}

static weir_example example_of(weir_examples *examples, size_t at)
{
    const weir_settings *settings = examples->settings;
    const weir_past *row = &examples->history->rows[at];
    weir_event event;
    weir_history_get(examples->history, at, examples->lane, &event);
    bool positive = row->label == WEIR_POSITIVE;
    unsigned segment =
        settings->segmented ? weir_strata_segment(&examples->strata, event.segment) : 0;
    unsigned model = settings->by_model ? model_slot(&examples->strata, event.model) : 0;
    return (weir_example){
        .rank = weir_number_rank(score_of(settings, &event) + 0.0), /* -0 becomes 0 */
        .base = event.base,
        .saving = weir_true_cost(&event.costs, WEIR_PASS, positive) -
                  weir_true_cost(&event.costs, WEIR_FLAG, positive),
        .row = (uint32_t)at,
        .fold = row->fold,
        .segment = segment & 0x7ff,
        .model = model & 0x3f,
        .side = row->side & 1U,
        .positive = positive,
    };
}

_Static_assert(WEIR_SEGMENT_SLOTS <= 0x800 && WEIR_MODEL_SLOTS <= 0x40, "slots fit an example");

weir_examples *weir_examples_new(const weir_history *history, size_t lane)
{
    history->progress("sorting", NAN);
    weir_examples *examples = weir_alloc(1, sizeof *examples);
    examples->history = history;
    examples->lane = lane;
    examples->settings = &history->plan->lanes[lane].settings;
    examples->count = history->count;
    examples->items = weir_alloc(history->count, sizeof(weir_example));
    examples->strata.model_count = !examples->settings->by_model;
    for (size_t i = 0; i < history->count; i++)
        examples->items[i] = example_of(examples, i);

    weir_example *spare = weir_alloc(history->count, sizeof *spare);
    sort(examples->items, spare, history->count);
    free(spare);
    return examples;
}

void weir_examples_free(weir_examples *examples)
{
    free(examples->items);
    free(examples);
}

double weir_example_score(const weir_examples *examples, const weir_example *item)
{
    weir_event event;
    weir_history_get(examples->history, item->row, examples->lane, &event);
    return score_of(examples->settings, &event);
}
