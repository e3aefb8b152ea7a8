#include "window/timeline.h"

#include "base/memory.h"

#include <stdlib.h>

/* Longer than any history, and short enough that sums of positions and lengths cannot overflow. */
#define LONGEST (INT64_C(1) << 60)

static int64_t bounded(int64_t length)
{
    return length < LONGEST ? length : LONGEST;
}

static int64_t first_inside(const weir_level *level, int64_t now)
{
    return weir_floor_divide(now - level->length - 1, level->step) + 1;
}

static void add_level(weir_timeline *timeline, int64_t length, int64_t steps)
{
    weir_level *level = &timeline->levels[timeline->level_count];
    int64_t finer = timeline->level_count++ ? level[-1].step : 1;
    int64_t multiple = length / steps / finer;
    *level = (weir_level){.length = length, .step = multiple ? multiple * finer : finer};
    level->first = first_inside(level, WEIR_DAWN);
    while ((int64_t)level->mask <= length / level->step)
        level->mask = 2 * level->mask + 1;
    level->ring = weir_alloc(level->mask + 1, sizeof *level->ring);
}

void weir_timeline_start(weir_timeline *timeline, bool in_events, const int64_t *lengths,
                         size_t count, int64_t steps)
{
    *timeline =
        (weir_timeline){.in_events = in_events, .calm_until = count ? WEIR_DAWN : INT64_MAX};
    for (int64_t last = 0;;) {
        int64_t next = INT64_MAX;
        for (size_t i = 0; i < count; i++)
            if (bounded(lengths[i]) > last && bounded(lengths[i]) < next)
                next = bounded(lengths[i]);
        if (next == INT64_MAX)
            return;
        add_level(timeline, next, steps);
        last = next;
    }
}

void weir_timeline_free(weir_timeline *timeline)
{
    for (size_t i = 0; i < timeline->level_count; i++) {
        for (size_t j = 0; j <= timeline->levels[i].mask; j++)
            weir_slice_free(&timeline->levels[i].ring[j]);
        free(timeline->levels[i].ring);
    }
    weir_slice_free(&timeline->archive);
}

size_t weir_timeline_level(const weir_timeline *timeline, int64_t length)
{
    size_t level = 0;
    while (timeline->levels[level].length < bounded(length))
        level++;
    return level;
}

static void shed(weir_timeline *timeline, weir_level *level, int64_t now)
{
    int64_t from = level->first;
    level->first = first_inside(level, now);
    for (int64_t n = from; n < level->first && n <= from + (int64_t)level->mask; n++) {
        weir_slice *slice = &level->ring[(size_t)n & level->mask];
        if (weir_slice_is_empty(slice))
            continue;
        int64_t end = (n + 1) * level->step;
        weir_level *coarser = level + 1, *last = timeline->levels + timeline->level_count;
        while (coarser < last && end <= coarser->first * coarser->step)
            coarser++;
        weir_slice_absorb(coarser < last ? weir_level_slice(coarser, end) : &timeline->archive,
                          slice);
    }
}

/* The coarsest level goes first, to make room for what the finer ones hand down. */
void weir_timeline_move(weir_timeline *timeline, int64_t now)
{
    timeline->calm_until = INT64_MAX;
    for (size_t i = timeline->level_count; i-- > 0;) {
        weir_level *level = &timeline->levels[i];
        if (now > level->first * level->step + level->length)
            shed(timeline, level, now);
        int64_t calm_until = level->first * level->step + level->length;
        if (calm_until < timeline->calm_until)
            timeline->calm_until = calm_until;
    }
}

void weir_timeline_restart(weir_timeline *timeline, weir_moment now)
{
    weir_slice all = {0}, *slice;
    for (weir_walk walk = {0}; (slice = weir_timeline_next(timeline, &walk));) {
        slice->sums.oldest.at[0] = slice->sums.newest.at[0] = now.at[0];
        if (!timeline->in_events)
            weir_slice_absorb(&all, slice);
    }
    if (timeline->in_events)
        return;
    for (size_t i = 0; i < timeline->level_count; i++)
        timeline->levels[i].first = first_inside(&timeline->levels[i], now.at[0]);
    weir_timeline_move(timeline, now.at[0]);
    if (!weir_slice_is_empty(&all))
        weir_slice_absorb(weir_timeline_slice(timeline, now.at[0]), &all);
    weir_slice_free(&all);
}

weir_slice *weir_timeline_next(const weir_timeline *timeline, weir_walk *walk)
{
    for (; walk->level < timeline->level_count; walk->level++, walk->taken = 0) {
        const weir_level *level = &timeline->levels[walk->level];
        while (walk->taken <= level->mask) {
            weir_slice *slice = &level->ring[((size_t)level->first - ++walk->taken) & level->mask];
            if (!weir_slice_is_empty(slice))
                return slice;
        }
    }
    if (walk->taken++ || weir_slice_is_empty(&timeline->archive))
        return NULL;
    return (weir_slice *)&timeline->archive;
}
