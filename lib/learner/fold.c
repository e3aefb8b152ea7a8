/* The fold: how events and labels become counts. This is the learner's hot path. */
#include "learner/survey.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* Closing the archives takes a survey, which this many events pay for. */
#define EVENTS_PER_CLOSING 65536

/* Raw scores are counted as no larger than this, so that their sums stay finite. */
#define WILDEST_BASE 1e280

typedef enum {
    ADD,     /* a silent event */
    REMOVE,  /* and the reverse */
    LABEL,   /* a silent event takes its label */
    UNLABEL, /* and the reverse */
    ACQUIT,  /* a silent event is taken for a negative */
    PRESUME  /* likewise, but its label may have been lost, so to estimates it stays silent */
} change;

static inline weir_moment moment_of(const weir_pending *event)
{
    return (weir_moment){{event->time > WEIR_DAWN ? event->time : WEIR_DAWN, event->sequence + 1}};
}

static inline uint16_t rarity_of(float propensity)
{
    return propensity > 0.96F || propensity <= 0 ? 0 : (uint16_t)lroundf(-8 * log2f(propensity));
}

/* What a change adds to the event's cell. */
static inline __attribute__((always_inline)) void
describe(weir_addition *added, const weir_pending *event, double base, change what)
{
    const weir_costs *costs = &event->costs;
    int events = (what == ADD) - (what == REMOVE), labels = (what == LABEL) - (what == UNLABEL);
    int outcomes = labels + (what == ACQUIT), silent = events - outcomes;
    double stakes[] = {costs->fn - costs->tn, costs->tp - costs->fp};
    double savings[] = {costs->tn - costs->fp, costs->fn - costs->tp};
    bool positive = event->label == WEIR_POSITIVE;
    weir_cell *cell = &added->cell;
    cell->events = events;
    cell->bases = events ? events * base : 0;
    cell->labels[0] = cell->labels[1] = 0;
    added->stakes = (weir_stakes){
        .silent = silent,
        .squares = silent * stakes[event->decision] * stakes[event->decision],
        .costs = {silent * costs->fp, silent * costs->fn, silent * costs->tp, silent * costs->tn}};
    if (outcomes) {
        cell->labels[positive] = labels;
        added->stakes.savings[positive] = outcomes * savings[positive];
    }
}

static inline void count_in_tally(weir_tally *tally, const weir_pending *event, change what)
{
    bool positive = event->label == WEIR_POSITIVE;
    if (what == ADD || what == REMOVE)
        tally->events[event->decision] += what == ADD ? 1 : -1;
    else if (what == PRESUME)
        weir_outcome_count(&tally->unheard[event->decision], false, &event->costs, 1);
    else
        weir_outcome_count(&tally->known[event->decision][positive], positive, &event->costs,
                           what == UNLABEL ? -1 : 1);
}

static inline __attribute__((always_inline)) void
count_in_timeline(weir_learner_lane *lane, weir_timeline *timeline, weir_cell_key key,
                  const weir_pending *event, change what)
{
    weir_moment moment = moment_of(event);
    weir_slice *slice =
        weir_timeline_slice(timeline, timeline->in_events ? moment.at[1] : moment.at[0]);
    if (what == REMOVE) {
        weir_backlog_clear(&lane->backlog);
        lane->base = weir_cell_base(weir_slice_cell(slice, key));
    }
    bool empty = weir_slice_is_empty(slice);
    if (what == ADD || empty)
        weir_slice_reach(slice, moment, moment);
    if (empty) /* so that it is not empty while its change waits */
        weir_slice_cell(slice, key);
    describe(weir_backlog_add(&lane->backlog, slice, key), event, lane->base, what);
    int sign = what == REMOVE || what == UNLABEL ? -1 : 1;
    if (what == ADD || what == REMOVE)
        slice->sums.events[event->side] += sign;
    else if (what == LABEL || what == UNLABEL)
        slice->sums.labels[event->side][event->label == WEIR_POSITIVE] += sign;
    count_in_tally(&slice->sums.tally, event, what);
}

static inline __attribute__((always_inline)) void count(weir_learner_lane *lane,
                                                        const weir_pending *event, change what)
{
    unsigned model = event->stratum / WEIR_SEGMENT_SLOTS;
    unsigned segment = event->stratum % WEIR_SEGMENT_SLOTS;
    if (event->sequence < lane->state.strata.models[model].since)
        model = WEIR_MAX_MODELS;
    weir_cell_key key = {.bin = event->bin,
                         .group = (uint16_t)model,
                         .rarity = rarity_of(event->propensity),
                         .side = event->side,
                         .decision = event->decision};
    if (lane->segments) {
        weir_cell_key coarse = key;
        coarse.group = (uint16_t)(model * WEIR_SEGMENT_SLOTS + segment);
        coarse.bin = (uint16_t)(key.bin - key.bin % WEIR_COARSE);
        count_in_timeline(lane, &lane->timelines[WEIR_BY_STRATUM], coarse, event, what);
        count_in_tally(&lane->segments[segment].tally, event, what);
    }
    for (size_t i = WEIR_BY_TIME; i <= WEIR_BY_EVENTS; i++)
        if (lane->timelines[i].level_count)
            count_in_timeline(lane, &lane->timelines[i], key, event, what);
}

/* For what is too rare to deserve its own copy of the code. */
static void recount(weir_learner_lane *lane, const weir_pending *event, change what)
{
    count(lane, event, what);
}

static inline void advance_timelines(weir_learner_lane *lane, size_t first)
{
    for (weir_timeline *at = &lane->timelines[first]; at < lane->timelines + WEIR_TIMELINES; at++)
        if (weir_timeline_is_due(at, &lane->state.now)) {
            weir_backlog_clear(&lane->backlog);
            weir_timeline_advance(at, &lane->state.now);
        }
}

static void on_added(void *context, const weir_pending *event)
{
    weir_learner_lane *lane = context;
    weir_lane_state *state = &lane->state;
    state->now.at[1] = event->sequence + 1;
    if (lane->settings.horizon.in_events)
        state->settled = state->now.at[1];
    advance_timelines(lane, WEIR_BY_EVENTS);
    count(lane, event, ADD);
}

static __attribute__((cold)) void take_back(weir_learner_lane *lane, weir_pending event,
                                            weir_label label)
{
    event.label = (uint8_t)label;
    recount(lane, &event, UNLABEL);
}

static void on_labelled(void *context, const weir_pending *event, weir_label before)
{
    weir_learner_lane *lane = context;
    if (before == WEIR_NO_LABEL)
        weir_feed_label(&lane->state.feeds[event->side], event, lane->state.settled);
    else
        take_back(lane, *event, before);
    count(lane, event, LABEL);
    lane->state.labels++;
    if (event->label == WEIR_POSITIVE && event->decision == WEIR_PASS && event->costs.fn > 0)
        lane->state.reported_loss += event->costs.fn;
}

static void on_matured(void *context, const weir_pending *event)
{
    weir_learner_lane *lane = context;
    weir_feed *feed = &lane->state.feeds[event->side];
    int64_t position =
        lane->settings.horizon.in_events ? event->sequence + 1 : moment_of(event).at[0];
    weir_feed_mature(feed, event, position);
    if (event->label != WEIR_NO_LABEL || !weir_lane_silence_is_negative(lane, event->side))
        return;
    if (weir_feed_went_unheard(feed, position))
        recount(lane, event, PRESUME);
    else
        count(lane, event, ACQUIT);
}

static void on_moved(void *context, const weir_pending *event, weir_time time)
{
    weir_learner_lane *lane = context;
    if (lane->restarting)
        return;
    bool labelled = event->label != WEIR_NO_LABEL;
    if (labelled)
        recount(lane, event, UNLABEL);
    recount(lane, event, REMOVE);
    weir_pending moved = *event;
    moved.time = time;
    recount(lane, &moved, ADD);
    if (labelled)
        recount(lane, &moved, LABEL);
}

/*
 * Without the join no label can come later, so an event matures at once. One whose time is in doubt
 * waits until the clock has made up its mind.
 */
static void count_unjoined(weir_learner_lane *lane, const weir_pending *event)
{
    weir_lane_state *state = &lane->state;
    on_added(lane, event);
    if (event->label != WEIR_NO_LABEL)
        on_labelled(lane, event, WEIR_NO_LABEL);
    if (lane->clock->doubts && state->doubted_count < WEIR_COUNT(state->doubted))
        state->doubted[state->doubted_count++] = *event;
    else
        on_matured(lane, event);
}

static __attribute__((cold)) void release_doubted(weir_learner_lane *lane, bool jumped)
{
    for (size_t i = 0; i < lane->state.doubted_count; i++) {
        weir_pending event = lane->state.doubted[i];
        if (jumped) {
            on_moved(lane, &event, lane->clock->landing);
            event.time = lane->clock->landing;
        }
        on_matured(lane, &event);
    }
    lane->state.doubted_count = 0;
}

/* Hands the counts of a slot's last holder to the slot that is never learned from. */
static __attribute__((cold)) void vacate(weir_learner_lane *lane, unsigned model)
{
    weir_backlog_clear(&lane->backlog);
    for (size_t i = 0; i < WEIR_TIMELINES; i++) {
        unsigned width = i == WEIR_BY_STRATUM ? WEIR_SEGMENT_SLOTS : 1;
        weir_slice *slice;
        for (weir_walk walk = {0}; (slice = weir_timeline_next(&lane->timelines[i], &walk));)
            weir_slice_regroup(slice, model * width, width, WEIR_MAX_MODELS * width);
    }
    free(lane->ranks[model]);
    lane->ranks[model] = NULL;
}

static unsigned model_slot(weir_learner_lane *lane, uint64_t id)
{
    weir_strata *strata = &lane->state.strata;
    unsigned slot = weir_strata_find_model(strata, id);
    if (slot < WEIR_MAX_MODELS)
        return slot;
    bool full = strata->model_count == WEIR_MAX_MODELS;
    slot = weir_strata_add_model(strata, id, lane->state.now.at[1], lane->state.now.at[0]);
    if (slot < WEIR_MAX_MODELS && full)
        vacate(lane, slot);
    return slot;
}

static inline uint16_t bin_of(weir_learner_lane *lane, unsigned model, double base)
{
    if (lane->settings.score_kind != WEIR_SCORE_RAW)
        return (uint16_t)weir_probability_bin(base);
    if (model == WEIR_MAX_MODELS)
        return 0;
    if (!lane->ranks[model])
        lane->ranks[model] = weir_alloc(1, sizeof(weir_ranks));
    return weir_ranks_count(lane->ranks[model], base);
}

void weir_lane_event(weir_learner_lane *lane, const weir_entry *entry, weir_time time)
{
    weir_lane_state *state = &lane->state;
    if (lane->model == WEIR_MAX_MODELS || state->strata.models[lane->model].id != entry->model)
        lane->model = model_slot(lane, entry->model);
    state->strata.models[lane->model].last_event = state->now.at[1];
    state->strata.models[lane->model].last_time = time > WEIR_DAWN ? time : WEIR_DAWN;
    unsigned segment = lane->segments ? weir_strata_segment(&state->strata, entry->segment) : 0;
    state->unknown_labels += entry->label == WEIR_UNKNOWN_LABEL;
    lane->base =
        fabs(entry->base) < WILDEST_BASE ? entry->base : copysign(WILDEST_BASE, entry->base);
    weir_pending event = {
        .time = time,
        .sequence = state->now.at[1],
        .costs = entry->costs,
        .propensity = entry->propensity,
        .bin = bin_of(lane, lane->model, lane->base),
        .stratum = (uint16_t)(lane->model * WEIR_SEGMENT_SLOTS + segment),
        .decision = entry->decision == WEIR_FLAG,
        .side = entry->side == WEIR_FLAG,
        .label = entry->label == WEIR_UNKNOWN_LABEL ? WEIR_NO_LABEL : entry->label,
    };
    if (!lane->join) {
        count_unjoined(lane, &event);
        return;
    }
    weir_join_event(lane->join, entry->id, &event);
    if (lane->settings.horizon.in_events)
        weir_join_advance(lane->join);
}

void weir_lane_name(weir_learner_lane *lane, const weir_entry *entry)
{
    weir_strata *strata = &lane->state.strata;
    if (entry->kind == WEIR_ENTRY_MODEL)
        weir_strata_name_model(strata, entry->id, entry->name);
    else
        memcpy(strata->segments[weir_strata_segment(strata, entry->id)].name, entry->name,
               WEIR_NAME_SIZE - 1);
}

/* The clock has its first time, or has taken a wild first time back. */
static __attribute__((cold)) void restart(weir_learner_lane *lane, weir_moment landing)
{
    weir_lane_state *state = &lane->state;
    weir_backlog_clear(&lane->backlog);
    for (size_t i = 0; i < WEIR_TIMELINES; i++)
        if (lane->timelines[i].level_count)
            weir_timeline_restart(&lane->timelines[i], landing);
    for (size_t i = 0; i < state->strata.model_count; i++)
        state->strata.models[i].last_time = landing.at[0];
    if (!lane->settings.horizon.in_events) {
        state->next_tidy = state->next_inspection = WEIR_DAWN;
        for (weir_feed *feed = state->feeds; feed < state->feeds + 2; feed++) {
            feed->slot = feed->slot_end = WEIR_DAWN;
            feed->newest = feed->newest == WEIR_DAWN ? WEIR_DAWN : state->settled;
        }
    }
    if (lane->settings.retune.length && !lane->settings.retune.in_events)
        state->next_retune = WEIR_DAWN;
}

static __attribute__((cold)) void tidy(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    state->next_tidy = state->settled + lane->settings.horizon.length;
    weir_feed_fade(&state->feeds[WEIR_PASS]);
    weir_feed_fade(&state->feeds[WEIR_FLAG]);
    if (state->now.at[1] - state->archived_at >= EVENTS_PER_CLOSING) {
        state->archived_at = state->now.at[1];
        weir_backlog_clear(&lane->backlog);
        weir_lane_close_archives(lane);
    }
}

static bool is_starved(const weir_lane_state *state)
{
    return state->feeds[WEIR_PASS].starved || state->feeds[WEIR_FLAG].starved;
}

/*
 * A retune asks the guards, but estimates need them in any lane: the silence of a dead feed would
 * else pass for good news.
 */
static __attribute__((cold)) void inspect_feeds(weir_learner_lane *lane)
{
    weir_lane_state *state = &lane->state;
    state->next_inspection = state->settled + lane->settings.horizon.length / 32 + 1;
    weir_feed_follow_clock(&state->feeds[WEIR_PASS], state->settled);
    weir_feed_follow_clock(&state->feeds[WEIR_FLAG], state->settled);
    if (!lane->join || !state->labels || (lane->settings.retune.length && !state->frozen))
        return;
    char reason[WEIR_REASON_SIZE];
    weir_cohorts cohorts;
    weir_backlog_clear(&lane->backlog);
    weir_cohorts_judge(&cohorts, lane, lane->cohorts);
    bool told = is_starved(state) || lane->shadow;
    if (!weir_guard(lane, &cohorts, reason, sizeof reason) && is_starved(state) && !told)
        weir_lane_log(lane, WEIR_LOG_WARNING, reason);
    free(cohorts.cohorts);
}

void weir_lane_advance(weir_learner_lane *lane)
{
    const weir_clock *clock = lane->clock;
    weir_lane_state *state = &lane->state;
    weir_time before = state->now.at[0];
    state->now.at[0] = clock->now > WEIR_DAWN ? clock->now : WEIR_DAWN;
    if (!lane->settings.horizon.in_events)
        state->settled = clock->settled > WEIR_DAWN ? clock->settled : WEIR_DAWN;
    bool jumped = state->jumps != clock->jumps;
    state->jumps = clock->jumps;
    lane->restarting = jumped && (before == WEIR_DAWN || clock->landing < before);
    if (lane->restarting)
        restart(lane, (weir_moment){{clock->landing, state->now.at[1]}});
    advance_timelines(lane, WEIR_BY_TIME);
    if (lane->join)
        weir_join_advance(lane->join);
    else if (state->doubted_count && (jumped || !clock->doubts))
        release_doubted(lane, jumped);
    lane->restarting = false;
    if (state->settled >= state->next_tidy)
        tidy(lane);
    if (state->settled >= state->next_inspection)
        inspect_feeds(lane);
}

weir_join_observer weir_lane_observer(weir_learner_lane *lane)
{
    return (weir_join_observer){.context = lane,
                                .added = on_added,
                                .labelled = on_labelled,
                                .matured = on_matured,
                                .moved = on_moved};
}
