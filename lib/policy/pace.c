#include "policy/pace.h"

#include "policy/saved.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#define SLOTS WEIR_PACE_SLOTS
#define LEVEL_MEMORY 0.125    /* in periods */
#define FEWEST_ARRIVALS 60    /* that the level rests on, however long they took */
#define SHAPE_MEMORY 0.9      /* what is kept of the shape as each period ends */
#define FLAT_ARRIVALS 32      /* spread over each period's own, lest chance be taken for shape */
#define FIRST_EXPOSURE 0x1p-8 /* keeps the level finite while no time has passed */
#define OUTAGE 12             /* a silence in which this many were due says nothing of the level */
#define MOST_STRAGGLERS 16    /* after which it is the clock that is wrong */
#define FARTHEST 0x1p62

static int64_t slot_number(double slots)
{
    int64_t whole = (int64_t)slots;
    return whole - ((double)whole > slots);
}

static size_t slot_of(int64_t number)
{
    return (size_t)((uint64_t)number % SLOTS);
}

static double shape_at(const weir_pace *pace, size_t slot)
{
    return pace->ahead[slot] - pace->ahead[slot + 1];
}

static void derive_shape(weir_pace *pace)
{
    pace->ahead[SLOTS] = 0;
    for (size_t slot = SLOTS; slot--;)
        pace->ahead[slot] = pace->ahead[slot + 1] +
                            (pace->periods > 0 ? pace->usual[slot] / pace->periods : 1.0 / SLOTS);
}

void weir_pace_start(weir_pace *pace)
{
    *pace = (weir_pace){0};
    derive_shape(pace);
}

static void count_from(weir_pace *pace, double slots)
{
    pace->clock = pace->since = pace->recent[0] = pace->recent[1] = slots;
    pace->stragglers = 0;
    pace->exposure += FIRST_EXPOSURE;
    memset(pace->counts, 0, sizeof pace->counts);
}

/* Learns the shape of the period that ends before slot number `end`. */
static void close_period(weir_pace *pace, int64_t end)
{
    double total = 0;
    for (size_t slot = 0; slot < SLOTS; slot++)
        total += pace->counts[slot];
    /* Slots from before counting began are taken to have been average. */
    double counted = fmin((double)(end - slot_number(pace->since)), SLOTS);
    double average = total / counted;
    double weight = counted / SLOTS * total / (total + FLAT_ARRIVALS);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        double count = (double)slot < SLOTS - counted ? average : pace->counts[slot];
        double share = (count + (double)FLAT_ARRIVALS / SLOTS) / (average * SLOTS + FLAT_ARRIVALS);
        pace->usual[slot] = pace->usual[slot] * SHAPE_MEMORY + weight * share;
        pace->counts[slot] = 0;
    }
    /* So far the level was set against a flat shape, and so took night or noon for the whole day.
     */
    if (pace->periods == 0 && counted >= SLOTS / 2.0)
        pace->exposure = pace->arrivals / (average * SLOTS);
    pace->periods = pace->periods * SHAPE_MEMORY + weight;
    derive_shape(pace);
}

static void add_to_level(weir_pace *pace, double arrivals, double exposure)
{
    double kept = pace->arrivals > FEWEST_ARRIVALS ? 1 / (1 + exposure / LEVEL_MEMORY) : 1;
    pace->arrivals = pace->arrivals * kept + arrivals;
    pace->exposure = pace->exposure * kept + exposure;
}

/* The part of slot number `number` that had been counted at a place in it. */
static double part_counted(const weir_pace *pace, int64_t number, double slots)
{
    return slots - (pace->since > (double)number ? pace->since : (double)number);
}

/* Closes the slots from number `from` to before `to`, of which only the first had arrivals. */
static void close_slots(weir_pace *pace, int64_t from, int64_t to)
{
    size_t slot = slot_of(from);
    add_to_level(pace, pace->counts[slot],
                 shape_at(pace, slot) * part_counted(pace, from, (double)(from + 1)));
    double silence = 0;
    for (int64_t number = from + 1; number < to && number <= from + SLOTS; number++)
        silence += shape_at(pace, slot_of(number));
    if (silence * pace->arrivals < OUTAGE * pace->exposure)
        add_to_level(pace, 0, silence);

    int64_t end = from + (int64_t)(SLOTS - slot);
    if (to >= end)
        close_period(pace, end);
}

double weir_pace_see(weir_pace *pace, double place)
{
    double slots = place * SLOTS;
    pace->stragglers = slots < pace->clock - SLOTS ? pace->stragglers + 1 : 0;
    if (pace->exposure == 0 || pace->stragglers > MOST_STRAGGLERS)
        count_from(pace, slots);

    double reached = pace->recent[0] < pace->recent[1] ? pace->recent[0] : pace->recent[1];
    reached = slots < reached ? slots : reached;
    pace->recent[1] = pace->recent[0];
    pace->recent[0] = slots;

    int64_t from = slot_number(pace->clock);
    pace->clock = reached > pace->clock ? reached : pace->clock;
    int64_t to = slot_number(pace->clock);
    if (to > from)
        close_slots(pace, from, to);
    pace->counts[slot_of(to)]++;
    return to - from < SLOTS ? (double)(to - from) / SLOTS : 1;
}

/* In arrivals a period. The open slot counts only while there is little else to go by. */
static double level_of(const weir_pace *pace)
{
    if (pace->periods > 0)
        return pace->arrivals / pace->exposure;
    int64_t number = slot_number(pace->clock);
    return (pace->arrivals + pace->counts[slot_of(number)]) /
           (pace->exposure + part_counted(pace, number, pace->clock) / SLOTS);
}

double weir_pace_ahead(const weir_pace *pace, double place)
{
    double level = level_of(pace);
    int64_t number = slot_number(place * SLOTS);
    size_t slot = slot_of(number);
    double rest = level * shape_at(pace, slot) * ((double)(number + 1) - place * SLOTS);
    return rest + level * pace->ahead[slot + 1];
}

json_t *weir_pace_save(const weir_pace *pace)
{
    return weir_must(json_pack("{so so}", "places",
                               weir_numbers_save(pace->places, WEIR_COUNT(pace->places)), "sums",
                               weir_numbers_save(pace->sums, WEIR_COUNT(pace->sums))));
}

bool weir_pace_load(weir_pace *pace, const json_t *saved)
{
    if (!weir_numbers_load(json_object_get(saved, "places"), -FARTHEST, pace->places,
                           WEIR_COUNT(pace->places)) ||
        !weir_numbers_load(json_object_get(saved, "sums"), 0, pace->sums, WEIR_COUNT(pace->sums)))
        return false;
    derive_shape(pace);
    return pace->since <= pace->clock && pace->clock < FARTHEST;
}
