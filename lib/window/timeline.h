/*
 * A timeline serves rolling windows of several lengths from one run of slices, which merge as they
 * age. Each length has a level, whose steps are whole multiples of those of the level before:
 *
 *     archive |  level 2 (30d)  |  level 1 (1d)  | level 0 (1h) | now
 *     ........|_____|_____|_____|__|__|__|__|__|_|||||||||||||||
 *
 * An event is in one slice only, so it and its labels cost one update however many windows there
 * are. A window is the sum of its level and the finer ones: nothing is ever subtracted, so nothing
 * that has left can leave a residue. The price is that a window sheds a whole step at once.
 */
#pragma once

#include "window/slice.h"

#define WEIR_MAX_LEVELS 20

/* Where the clock stands before any record has shown a time. */
#define WEIR_DAWN (-(INT64_C(1) << 61))

typedef struct {
    int64_t length;
    int64_t step;  /* slice n holds the positions in (n * step, (n + 1) * step] */
    int64_t first; /* the oldest slice that lies wholly inside the length */
    size_t mask;
    weir_slice *ring;
} weir_level;

typedef struct {
    weir_level levels[WEIR_MAX_LEVELS];
    size_t level_count; /* 0 if the timeline is not in use */
    bool in_events;
    int64_t calm_until; /* no slice moves until the clock has passed this */
    weir_slice archive; /* all that has left the last level */
} weir_timeline;

/* `lengths` may repeat, in any order. Each level takes at least `steps` steps to cross its own. */
void weir_timeline_start(weir_timeline *timeline, bool in_events, const int64_t *lengths,
                         size_t count, int64_t steps);
void weir_timeline_free(weir_timeline *timeline);

/* The level of one of the lengths. */
size_t weir_timeline_level(const weir_timeline *timeline, int64_t length);

void weir_timeline_move(weir_timeline *timeline, int64_t now);

/* Whether advancing would move a slice. */
static inline bool weir_timeline_is_due(const weir_timeline *timeline, const weir_moment *now)
{
    return now->at[timeline->in_events] > timeline->calm_until;
}

/* `now` never goes back. However far it leaps, each slice moves once. */
static inline void weir_timeline_advance(weir_timeline *timeline, const weir_moment *now)
{
    if (weir_timeline_is_due(timeline, now))
        weir_timeline_move(timeline, now->at[timeline->in_events]);
}

/* The clock has only now found the time, which may be earlier: all that is held happened at it. */
void weir_timeline_restart(weir_timeline *timeline, weir_moment now);

static inline int64_t weir_floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline weir_slice *weir_level_slice(weir_level *level, int64_t position)
{
    return &level->ring[(size_t)weir_floor_divide(position - 1, level->step) & level->mask];
}

/* The slice of a position that is no later than now. */
static inline weir_slice *weir_timeline_slice(weir_timeline *timeline, int64_t position)
{
    for (size_t i = 0; i < timeline->level_count; i++) {
        weir_level *level = &timeline->levels[i];
        if (position > level->first * level->step)
            return weir_level_slice(level, position);
    }
    return &timeline->archive;
}

/* A walk over the slices that hold events, from the newest to the archive. Start it zeroed. */
typedef struct {
    size_t level; /* of the slice last returned; level_count for the archive */
    size_t taken;
} weir_walk;

/* NULL at the end. Like strchr, it leaves the caller to keep a constant timeline constant. */
weir_slice *weir_timeline_next(const weir_timeline *timeline, weir_walk *walk);
