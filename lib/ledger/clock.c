#include "ledger/clock.h"

/* A horizon in events says nothing of times, but windows by time still need the guard. */
#define DEFAULT_LEAP (30 * WEIR_DAY)

weir_clock weir_clock_start(weir_span horizon)
{
    return (weir_clock){
        .now = WEIR_NO_TIME,
        .settled = WEIR_NO_TIME,
        .watermark = WEIR_END_OF_TIME,
        .leap = horizon.in_events || !horizon.length ? DEFAULT_LEAP : horizon.length,
        .filed = WEIR_NO_TIME,
    };
}

static weir_time earlier(weir_time a, weir_time b)
{
    return a < b ? a : b;
}

static weir_time later(weir_time a, weir_time b)
{
    return a > b ? a : b;
}

/* Unsigned, so that no pair of times overflows. */
static uint64_t gap(weir_time from, weir_time to)
{
    return to > from ? (uint64_t)to - (uint64_t)from : 0;
}

static void move_to(weir_clock *clock, weir_time time)
{
    clock->now = later(clock->now, time);
    clock->settled = later(clock->settled, earlier(clock->now, clock->watermark));
}

static void jump(weir_clock *clock, weir_time time)
{
    clock->stride = clock->jumps ? (weir_time)(gap(clock->now, time) & INT64_MAX) : 0;
    clock->afresh = !clock->jumps || time < clock->now;
    clock->now = clock->landing = time;
    clock->settled = earlier(clock->settled, time);
    clock->believed = clock->doubts = 0;
    clock->jumps++;
    move_to(clock, time);
}

static bool is_far(const weir_clock *clock, weir_time time)
{
    uint64_t ahead = gap(clock->now, time);
    if (ahead > (uint64_t)clock->leap)
        return ahead / 2 > (uint64_t)clock->stride;
    return clock->jumps == 1 && clock->believed == 1 &&
           gap(time, clock->now) > (uint64_t)clock->leap;
}

/* Two records, and one more for each digit past the second in the count of those believed. */
static int64_t witnesses_needed(const weir_clock *clock)
{
    int64_t needed = 2;
    for (int64_t believed = clock->believed; believed >= 100; believed /= 10)
        needed++;
    return needed;
}

static void doubt(weir_clock *clock, const weir_entry *record)
{
    const weir_time time = record->time;
    const uint64_t id = record->id;
    if (clock->doubts && (clock->doubted > clock->now) != (time > clock->now))
        clock->doubts = 0;
    clock->doubted = clock->doubts ? earlier(clock->doubted, time) : time;
    if (!clock->doubts || id == WEIR_NO_ID || id != clock->doubted_id)
        clock->doubts++;
    clock->doubted_id = id;
    clock->doubts_event = record->kind == WEIR_ENTRY_EVENT;
}

static weir_time see_record(weir_clock *clock, const weir_entry *record)
{
    const weir_time time = record->time;
    if (time == WEIR_NO_TIME || time == WEIR_WITH_ITS_EVENT)
        return clock->now;
    if (clock->now == WEIR_NO_TIME)
        jump(clock, time);
    if (is_far(clock, time)) {
        doubt(clock, record);
        if (clock->doubts < witnesses_needed(clock))
            return clock->now;
        jump(clock, clock->doubted);
        if (is_far(clock, time)) {
            doubt(clock, record);
            return clock->now;
        }
    }
    /* Labels from before a long pause are merged in after the events that end it. */
    if (record->kind == WEIR_ENTRY_EVENT || !clock->doubts_event)
        clock->doubts = 0;
    clock->believed++;
    clock->stride = (weir_time)(gap(clock->now, time) & INT64_MAX);
    move_to(clock, time);
    return later(time, clock->settled);
}

weir_time weir_clock_see(weir_clock *clock, const weir_entry *entry)
{
    switch (entry->kind) {
    case WEIR_ENTRY_EVENT:
        if (entry->lane == 0)
            clock->filed = see_record(clock, entry);
        return clock->filed;
    case WEIR_ENTRY_LABEL:
        return see_record(clock, entry);
    case WEIR_ENTRY_WATERMARK:
        clock->watermark = entry->time;
        move_to(clock, clock->now);
        break;
    case WEIR_ENTRY_TICK:
        /* Until a record has come, nobody knows whether the stream has times of its own. */
        if (clock->now != WEIR_NO_TIME) {
            move_to(clock, entry->time);
            clock->believed += clock->believed == 1; /* a tick vouches for the first time */
        }
        break;
    default:
        break;
    }
    return clock->now;
}
