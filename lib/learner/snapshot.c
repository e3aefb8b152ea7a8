/*
 * Saving and loading. Most of a lane is plain data, and goes as it is. Slices are filed anew as
 * they are loaded, which puts each back where it was, or else where changed windows need it.
 */
#include "learner/lanes.h"

#include "base/memory.h"

#include <stdlib.h>

/* Raise it with any change to what is written, the structs included. */
#define VERSION 1

typedef struct {
    uint64_t version;
    uint64_t sizes; /* of the structs, which tell another processor's layout from this one's */
    weir_clock clock;
    uint64_t errors;
    weir_time last_label;
    uint64_t lane_count;
} header;

#define SIZES (sizeof(weir_lane_state) << 32 | sizeof(weir_settings) << 16 | sizeof(weir_cell))

static void put_count(weir_writer *writer, uint64_t count)
{
    weir_put(writer, &count, sizeof count);
}

static void put_policy(weir_writer *writer, const weir_policy *policy)
{
    if (!policy) {
        put_count(writer, 0);
        return;
    }
    json_t *json = weir_policy_to_json(policy);
    char *text = weir_must(json_dumps(json, JSON_COMPACT));
    put_count(writer, strlen(text));
    weir_put(writer, text, strlen(text));
    free(text);
    json_decref(json);
}

static void put_timeline(weir_writer *writer, const weir_timeline *timeline)
{
    const weir_slice *slice;
    uint64_t count = 0;
    for (weir_walk walk = {0}; weir_timeline_next(timeline, &walk);)
        count++;
    put_count(writer, count);
    for (weir_walk walk = {0}; (slice = weir_timeline_next(timeline, &walk));) {
        weir_put(writer, &slice->sums, sizeof slice->sums);
        put_count(writer, slice == &timeline->archive);
        put_count(writer, slice->count);
        for (uint32_t i = 0; i < slice->count; i++) {
            weir_put(writer, &slice->cells[i], sizeof(weir_cell));
            weir_put(writer, &slice->stakes[i], sizeof(weir_stakes));
        }
    }
}

static void put_lane(weir_writer *writer, const weir_learner_lane *lane)
{
    weir_put(writer, &lane->settings, sizeof lane->settings);
    weir_put(writer, &lane->state, sizeof lane->state);
    if (lane->segments)
        weir_put(writer, lane->segments, WEIR_SEGMENT_SLOTS * sizeof *lane->segments);
    for (size_t i = 0; i < WEIR_COUNT(lane->ranks); i++) {
        put_count(writer, lane->ranks[i] != NULL);
        if (lane->ranks[i])
            weir_put(writer, lane->ranks[i], sizeof(weir_ranks));
    }
    put_policy(writer, lane->policy);
    for (size_t i = 0; i < WEIR_COUNT(lane->past); i++)
        put_policy(writer, lane->past[i]);
    for (size_t i = 0; i < WEIR_TIMELINES; i++)
        put_timeline(writer, &lane->timelines[i]);
    if (lane->join)
        weir_join_save(lane->join, writer);
}

void weir_learner_save(const weir_learner *learner, weir_writer *writer)
{
    header head = {
        VERSION, SIZES, learner->clock, learner->errors, learner->last_label, learner->lane_count};
    weir_put(writer, &head, sizeof head);
    for (size_t i = 0; i < learner->lane_count; i++)
        put_lane(writer, weir_learner_read_lane(learner, i));
}

static bool get_count(weir_reader *reader, uint64_t *count, uint64_t most)
{
    return weir_get(reader, count, sizeof *count) && *count <= most;
}

static bool get_policy(weir_reader *reader, weir_policy **policy)
{
    uint64_t size;
    if (!get_count(reader, &size, UINT64_C(1) << 30))
        return false;
    if (!size)
        return true;
    char *text = weir_alloc(size, 1);
    json_t *json = weir_get(reader, text, size) ? json_loadb(text, size, 0, NULL) : NULL;
    weir_error error;
    weir_policy *loaded = json ? weir_policy_from_json(json, &error) : NULL;
    json_decref(json);
    free(text);
    if (loaded) {
        weir_policy_free(*policy);
        *policy = loaded;
    }
    return loaded != NULL;
}

static void file_slice(weir_timeline *timeline, const weir_slice *slice, bool archived)
{
    if (timeline->level_count)
        weir_slice_add(
            archived ? &timeline->archive
                     : weir_timeline_slice(timeline, slice->sums.newest.at[timeline->in_events]),
            slice);
}

/* `spare` is a timeline that was not in use when the lane was saved, to be filled too; or NULL. */
static bool get_timeline(weir_reader *reader, weir_timeline *timeline, weir_timeline *spare,
                         unsigned groups)
{
    uint64_t count, archived, cells;
    bool whole = get_count(reader, &count, UINT32_MAX);
    for (uint64_t i = 0; whole && i < count; i++) {
        weir_slice slice = {0};
        whole = weir_get(reader, &slice.sums, sizeof slice.sums) &&
                get_count(reader, &archived, 1) && get_count(reader, &cells, INT32_MAX);
        for (uint64_t j = 0; whole && j < cells; j++) {
            weir_cell cell;
            weir_stakes stakes;
            whole = weir_get(reader, &cell, sizeof cell) &&
                    weir_get(reader, &stakes, sizeof stakes) && cell.key.group < groups &&
                    cell.key.side < 2 && cell.key.decision < 2;
            if (whole)
                weir_slice_count(&slice, &cell, &stakes);
        }
        if (whole)
            file_slice(timeline, &slice, archived);
        if (whole && spare)
            file_slice(spare, &slice, archived);
        weir_slice_free(&slice);
    }
    return whole;
}

static bool uses_unit(const weir_settings *settings, bool in_events)
{
    bool used = settings->horizon.in_events == in_events ||
                (in_events && settings->retune_window.in_events);
    for (size_t i = 0; i < settings->window_count && i < WEIR_MAX_WINDOWS; i++)
        used |= settings->windows[i].span.in_events == in_events;
    return used;
}

static bool get_timelines(weir_reader *reader, weir_learner_lane *lane, const weir_settings *saved)
{
    for (size_t i = 0; i < WEIR_TIMELINES; i++)
        weir_timeline_advance(&lane->timelines[i], &lane->state.now);
    for (int unit = 0; unit < 2; unit++)
        if (!get_timeline(reader, &lane->timelines[unit],
                          uses_unit(saved, !unit) ? NULL : &lane->timelines[!unit],
                          WEIR_MODEL_SLOTS))
            return false;
    return get_timeline(reader, &lane->timelines[WEIR_BY_STRATUM], NULL,
                        WEIR_MODEL_SLOTS * WEIR_SEGMENT_SLOTS);
}

/* Delays are measured against the horizon, so a new one must measure them afresh. */
static void follow_settings(weir_learner_lane *lane, const weir_settings *saved)
{
    weir_lane_state *state = &lane->state;
    if (!weir_span_same(saved->retune, lane->settings.retune))
        state->next_retune = lane->settings.retune.length ? WEIR_DAWN : INT64_MAX;
    if (weir_span_same(saved->horizon, lane->settings.horizon))
        return;
    state->next_tidy = state->next_inspection = state->settled;
    for (weir_feed *feed = state->feeds; feed < state->feeds + 2; feed++) {
        int64_t newest = feed->newest;
        *feed = weir_feed_start(lane->settings.horizon);
        feed->newest = newest;
    }
}

static bool get_lane(weir_reader *reader, weir_learner_lane *lane, const weir_settings *saved)
{
    bool whole = weir_get(reader, &lane->state, sizeof lane->state);
    if (whole && lane->segments)
        whole = weir_get(reader, lane->segments, WEIR_SEGMENT_SLOTS * sizeof *lane->segments);
    for (size_t i = 0; whole && i < WEIR_COUNT(lane->ranks); i++) {
        uint64_t present;
        if ((whole = get_count(reader, &present, 1)) && present) {
            lane->ranks[i] = weir_alloc(1, sizeof(weir_ranks));
            whole = weir_get(reader, lane->ranks[i], sizeof(weir_ranks));
        }
    }
    whole = whole && get_policy(reader, &lane->policy);
    for (size_t i = 0; whole && i < WEIR_COUNT(lane->past); i++)
        whole = get_policy(reader, &lane->past[i]);
    if (!whole)
        return false;
    follow_settings(lane, saved);
    return get_timelines(reader, lane, saved) &&
           (!lane->join || weir_join_load(lane->join, reader));
}

/* A shadow that is gone or has changed is read into a lane of its own, and dropped. */
static bool get_shadow(weir_reader *reader, weir_learner *learner, const weir_settings *saved)
{
    for (size_t i = 1; i < learner->lane_count; i++) {
        const weir_settings *now = &learner->lanes[i]->settings;
        if (strncmp(saved->name, now->name, sizeof now->name) == 0 &&
            !weir_lane_conflict(saved, now))
            return get_lane(reader, learner->lanes[i], saved);
    }
    weir_policy *none = weir_policy_new();
    weir_learner_lane *gone = weir_lane_new(saved, none, &learner->clock, learner->limits);
    bool whole = get_lane(reader, gone, saved);
    weir_lane_free(gone);
    weir_policy_free(none);
    return whole;
}

bool weir_learner_load(weir_learner *learner, weir_reader *reader, weir_error *error)
{
    header head;
    bool whole = weir_get(reader, &head, sizeof head);
    if (whole && (head.version != VERSION || head.sizes != SIZES))
        return weir_fail(error, WEIR_IO_FAILED,
                         "the learner's state was saved by another version of weir, or on another "
                         "kind of processor");
    if (whole) {
        head.clock.leap = learner->clock.leap;
        learner->clock = head.clock;
        learner->errors = head.errors;
        learner->last_label = head.last_label;
    }
    for (uint64_t i = 0; whole && i < head.lane_count; i++) {
        weir_settings saved;
        if (!(whole = weir_get(reader, &saved, sizeof saved)))
            break;
        const char *option = i ? NULL : weir_lane_conflict(&saved, &learner->lanes[0]->settings);
        if (option)
            return weir_fail(error, WEIR_BAD_USAGE,
                             "%s is not as it was when the state was saved; set it back, or start "
                             "a new state",
                             option);
        whole =
            i ? get_shadow(reader, learner, &saved) : get_lane(reader, learner->lanes[0], &saved);
    }
    return whole ||
           weir_fail(error, WEIR_IO_FAILED, "the learner's saved state is cut short or damaged");
}
